import pytest

from polygraphso_litmus.probes.wire import json_service


@pytest.fixture(autouse=True)
def short_pauses(monkeypatch):
    monkeypatch.setattr(json_service, "FIRST_PAUSE", 0.001)
