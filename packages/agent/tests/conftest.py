import pytest

from grade_services import serving
from polygraphso_litmus.core.settings import Settings
from polygraphso_litmus.probes.wire import json_service


@pytest.fixture(autouse=True)
def short_pauses(monkeypatch):
    monkeypatch.setattr(json_service, "FIRST_PAUSE", 0.001)


@pytest.fixture
def service():
    with serving() as running:
        yield running


@pytest.fixture
def online(service):
    """Settings that lead to the stand-in service and node."""
    return Settings.from_env(service.env())


@pytest.fixture
def offline(tmp_path):
    """Settings whose index is the test's own folder."""
    return Settings.from_env({"LITMUS_INDEX": str(tmp_path), "POLYGRAPH_API_URL": "unused"})
