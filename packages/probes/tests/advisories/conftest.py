import pytest

from polygraphso_litmus.probes.advisories import service


@pytest.fixture(autouse=True)
def short_pauses(monkeypatch):
    monkeypatch.setattr(service, "FIRST_PAUSE", 0.001)
