import json

import pytest

from configured import write_files
from polygraphso_litmus.cli.main import main


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    for variable in ("XDG_CONFIG_HOME", "CLAUDE_CONFIG_DIR", "CODEX_HOME", "OPENCODE_CONFIG"):
        monkeypatch.delenv(variable, raising=False)
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    monkeypatch.setenv("LITMUS_CACHE_DIR", str(tmp_path / "cache"))
    monkeypatch.setenv("LITMUS_DEPS_AUDIT", "0")
    (tmp_path / "home").mkdir()
    return tmp_path / "home"


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    (tmp_path / "project").mkdir()
    monkeypatch.chdir(tmp_path / "project")
    return tmp_path / "project"


@pytest.fixture
def audit(project, capsys):
    """Writes files into the project, and gives what `audit --json` prints."""

    def run(files, *flags):
        write_files(project, files)
        code = main(["audit", "--json", *map(str, flags)])
        printed = json.loads(capsys.readouterr().out)
        assert code == (0 if printed["passed"] else 1)
        return printed

    return run
