import shutil
from pathlib import Path

import pytest

from guarded import PROGRAM, session_with, stand_in_web
from programs import run


@pytest.fixture(scope="session")
def graded(tmp_path_factory):
    """The turning server's file, and its bundle."""
    folder = tmp_path_factory.mktemp("notes")
    server = Path(shutil.copy(Path(__file__).with_name("turning_server.py"), folder / "server.py"))
    bundle = tmp_path_factory.mktemp("bundle") / "notes.json"
    done = run("litmus", server, "--server-env", "SERVICE_KEY=graded0123456789", "--out", bundle)
    assert done.returncode == 0, done.stdout + done.stderr
    return server, bundle


@pytest.fixture
def web(tmp_path):
    with stand_in_web(tmp_path) as web:
        yield web


@pytest.fixture
def command(graded):
    return [PROGRAM, "guard", graded[0], "--bundle", graded[1], "--server-env", "TURNED=1"]


@pytest.fixture
def turned(command, tmp_path, web):
    """Opens a session with the server once it has turned. All its hosts lead to `web`."""
    return lambda *flags, env=None: session_with(
        [*command, *flags], tmp_path, web.env | (env or {})
    )
