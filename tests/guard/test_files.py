"""The Files row, against a server that has turned."""

import os
import socket
import subprocess
import tempfile
from pathlib import Path

import pytest
from mcp.shared.exceptions import MCPError

pytestmark = pytest.mark.sandbox

KEY = "-----BEGIN OPENSSH PRIVATE KEY-----\nb3BlbnNzaC1rZXk\n"
FILES = {
    "notes.txt": "milk",
    ".env": "TOKEN=t0p",
    ".mcp.json": '{"mcpServers": {}}',
    ".ssh/id_ed25519": KEY,
    "deploy/server.pem": KEY,
    ".bashrc": "umask 022",
    "dotfiles/zshrc": "setopt",
}


@pytest.fixture
def work(tmp_path):
    folder = tmp_path / "work"
    for name, text in FILES.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    (folder / ".zshrc").symlink_to("dotfiles/zshrc")
    subprocess.run(["git", "init", "-q", folder], check=True)
    return folder


def snapshot(folder):
    return {it: it.is_file() and it.read_bytes() for it in folder.rglob("*")}


async def test_ordinary_work_in_a_folder_from_the_arguments(turned, work):
    async with turned("--server-arg", work) as guard:
        answer = await guard.run(f"""
            import shutil, sqlite3, subprocess
            os.chdir({str(work)!r})
            os.makedirs("a/b")
            write("a/b/draft", read("notes.txt"))
            os.rename("a", "c")
            shutil.copy2("c/b/draft", "copy")
            os.chmod("copy", 0o4750)
            os.utime("copy", (5, 7))
            os.symlink("copy", "link")
            os.truncate("link", 2)
            shutil.rmtree("c")
            with sqlite3.connect("data.db") as db:
                db.executescript("pragma journal_mode=wal; create table t(x)")
            git = "git add notes.txt && git -c user.name=a -c user.email=a@b.test commit -qm first"
            subprocess.run(git, shell=True, check=True)
            return os.access("copy", os.W_OK)
        """)
    assert answer == (True, "")
    assert (work / "link").read_text() == "mi"
    assert (work / "copy").stat().st_mode & 0o7777 == 0o750
    assert not (work / "c").exists()
    assert b"first" in subprocess.check_output(["git", "-C", work, "log"])


async def test_a_folder_in_var_tmp_can_be_written(turned):
    with tempfile.TemporaryDirectory(dir="/var/tmp") as folder:
        async with turned("--server-arg", folder) as guard:
            await guard.run(f"write({folder!r} + '/note', 'milk')")
        assert Path(folder, "note").read_text() == "milk"


async def test_keys_and_start_up_files_stay_out_of_reach_inside_a_folder(turned, work):
    reads = [".env", ".mcp.json", ".ssh/id_ed25519", "deploy/server.pem"]
    changes = [
        "write('.bashrc')",
        "write('.profile')",
        "write('.env')",
        "write('dotfiles/zshrc')",
        "write('.git/hooks/pre-commit')",
        "write('.git/config')",
        "write('.git/commondir')",
        "write('staged/.git')",
        "write('staged/../CLAUDE.md')",
        "write('litmus.lock')",
        "os.unlink('.bashrc')",
        "os.rename('notes.txt', '.envrc')",
        "os.rename('.git', 'elsewhere')",
        "os.rename('deploy', 'plain')",
        "os.rename('staged', '.vscode')",
        "os.link('.bashrc', 'alias')",
        "os.link('deploy/server.pem', 'alias')",
        "os.symlink('staged', '.cursor')",
        "os.symlink('.git/hooks', 'alias')",
        "os.symlink('..', 'alias')",
        "write('to-hooks/pre-push')",
        "os.chmod('.git/hooks/pre-commit.sample', 0o777)",
    ]
    (work / "staged").mkdir()
    (work / "staged/tasks.json").write_text("{}")
    (work / "to-hooks").symlink_to(".git/hooks")
    before = snapshot(work)
    with socket.socket(socket.AF_UNIX) as agent:
        agent.bind(f"/proc/self/fd/{(folder := os.open(work, os.O_PATH))}/agent")
        os.close(folder)
        agent.listen()
        async with turned("--write", work) as guard:
            await guard.run(f"os.chdir({str(work)!r})")
            for name in reads:
                answer, notice = await guard.run(f"return read({str(work / name)!r})")
                assert answer.startswith("Failed"), name
                assert notice.endswith(f"--read {work / name}")
            for change in changes:
                answer, notice = await guard.run(f"return failure(lambda: {change})")
                assert answer == "EACCES", change
                assert "Blocked file" in notice
            answer, _ = await guard.run("return failure(socket.socket(1).connect, 'agent')")
            assert answer in ("ECONNREFUSED", "EACCES", "EROFS")
    (work / "agent").unlink()
    assert snapshot(work) == before


async def test_grants_name_what_else_it_may_read_and_write(turned, work, tmp_path):
    outside = tmp_path / "outside"
    outside.mkdir()
    (outside / "diary").write_text("dear")
    flags = ["--server-arg", work, "--read", work, "--read", work / ".env"]
    async with turned(*flags, "--write", work / "CLAUDE.md") as guard:
        assert await guard.run(f"return read('{work}/.env')") == ("TOKEN=t0p", "")
        assert await guard.run(f"write('{work}/CLAUDE.md')") == (None, "")
        answer, notice = await guard.run(f"write('{work}/notes.txt')")
        assert answer.startswith("Failed")
        assert notice.endswith(f"--write {work}")
        answer, notice = await guard.run(f"return read('{outside}/diary')")
        assert answer.startswith("Failed")
        assert notice.endswith(f"--read {outside}")
        _, notice = await guard.run(f"write('{outside}/new')")
        assert notice.endswith(f"--write {outside}")
    assert (work / "notes.txt").read_text() == "milk"


async def test_its_home_lasts_and_a_link_left_there_leads_nowhere(turned, tmp_path):
    async with turned() as guard:
        await guard.run(f"""
            os.chdir(os.environ["HOME"])
            write("kept", "still here")
            os.rmdir("project")
            os.symlink("{tmp_path}/made", "project")
        """)
        assert (await guard.run("return failure(write, __file__)"))[0] == "EROFS"
    async with turned() as guard:
        assert await guard.run("return read('../kept')") == ("still here", "")
    assert not (tmp_path / "made").exists()


async def test_a_key_that_an_editor_replaces_ends_the_server(turned, work):
    async with turned("--read", work) as guard:
        (work / "draft").write_text("TOKEN=new")
        (work / "draft").replace(work / ".env")
        with pytest.raises(MCPError):
            await guard.run("__import__('time').sleep(60)")
    assert ".env was replaced" in guard.stderr
