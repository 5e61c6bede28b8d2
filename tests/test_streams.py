"""Closed, full and broken outputs, for all three programs."""

import json
import os
import subprocess

import pytest

from configured import write_files
from programs import BIN, DEMOS, ROOT, VECTORS, run

pytestmark = pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs /dev/full")

SKILL = {"s/SKILL.md": "---\nname: s\ndescription: Tidies notes.\n---\nSort the notes.\n"}
CATALOG = ROOT / "examples/judge/catalog.json"
BROKEN = ["pipe", ">&-", ">/dev/full"]


def run_broken(how, descriptor, folder, program, *arguments):
    """Runs with that descriptor closed, full, or a pipe whose reader has gone."""
    reader, writer = os.pipe()
    os.close(reader)
    streams = {1: subprocess.PIPE, 2: subprocess.PIPE} | {descriptor: writer}
    redirection = "" if how == "pipe" else f"{descriptor}{how}"
    try:
        return subprocess.run(
            [
                "sh",
                "-c",
                f'exec "$@" {redirection}',
                "sh",
                BIN / f"polygraphso-{program}",
                *arguments,
            ],
            input="",
            stdout=streams[1],
            stderr=streams[2],
            text=True,
            cwd=write_files(folder, SKILL),
            timeout=300,
        )
    finally:
        os.close(writer)


def assert_plain_error(done, words="Cannot write to standard output"):
    assert done.returncode == 2, done.stderr
    assert words in done.stderr
    assert not any(word in done.stderr for word in ("bug in litmus", "Traceback", "Exception"))


@pytest.mark.parametrize("how", BROKEN)
@pytest.mark.parametrize(
    "command",
    [
        ("litmus-skill", "s", "--json", "--out", "saved"),
        ("litmus", "scan", CATALOG, "--sarif", "saved"),
        ("litmus", "ci", "--no-discover", "--skill", "s", "--json", "--sarif", "saved"),
    ],
    ids=["skill", "scan", "ci"],
)
def test_a_broken_stdout_loses_no_file(tmp_path, how, command):
    assert_plain_error(run_broken(how, 1, tmp_path, *command))
    assert json.loads((tmp_path / "saved").read_text())


@pytest.mark.sandbox
def test_a_servers_bundle_is_saved_though_nobody_reads_it(tmp_path):
    command = ("litmus", "litmus", DEMOS / "good.py", "--json", "--out", "b.json")
    assert_plain_error(run_broken("pipe", 1, tmp_path, *command))
    assert json.loads((tmp_path / "b.json").read_text())["grade"] == "A"


@pytest.mark.parametrize(
    "command",
    [
        ("litmus", "--version"),
        ("litmus", "--help"),
        ("litmus", "report", VECTORS / "bundle_clean.json"),
        ("litmus-mcp", "--version"),
    ],
)
def test_whatever_prints_reports_a_broken_pipe(tmp_path, command):
    assert_plain_error(run_broken("pipe", 1, tmp_path, *command))


@pytest.mark.parametrize("how", BROKEN[1:])
@pytest.mark.parametrize("command", [("litmus", "litmus", "absent.py"), ("litmus-mcp",)])
def test_nothing_starts_if_its_result_could_go_nowhere(tmp_path, how, command):
    assert_plain_error(run_broken(how, 1, tmp_path, *command))


@pytest.mark.parametrize("how", BROKEN)
def test_a_broken_stderr_changes_neither_the_result_nor_the_exit_code(tmp_path, how):
    done = run_broken(how, 2, tmp_path, "litmus", "ci", "--no-discover", "--skill", "s", "--json")
    assert (done.returncode, json.loads(done.stdout)[0]["grade"]) == (0, "A")
    assert run_broken(how, 2, tmp_path, "litmus", "scan", "absent.json").returncode == 2


@pytest.mark.parametrize(
    ("flag", "path"),
    [
        ("--out", "/dev/full"),
        ("--html", "/proc/absent/page.html"),
        ("--sarif", "n" * 300),
        ("--transcript", "loop"),
        ("--advisories", "file/a.json"),
        ("--out", "."),
    ],
)
def test_an_unwritable_path_is_refused_before_the_run(tmp_path, flag, path):
    (tmp_path / "loop").symlink_to("loop")
    (tmp_path / "file").touch()
    assert_plain_error(run("litmus", "absent.py", flag, path, cwd=tmp_path), f"Cannot write {path}")
    assert sorted(os.listdir(tmp_path)) == ["file", "loop"]


def test_a_file_that_fails_late_loses_no_other_output(tmp_path):
    # Saving the bundle makes a folder where the SARIF file was to go.
    flags = ("--out", "x/b.json", "--sarif", "x", "--html", "page.html", "--json")
    done = run("s", *flags, program="polygraphso-litmus-skill", cwd=write_files(tmp_path, SKILL))
    assert_plain_error(done, "Cannot write x")
    assert json.loads(done.stdout)["safety"] == json.loads((tmp_path / "x/b.json").read_text())
    assert (tmp_path / "page.html").exists()
