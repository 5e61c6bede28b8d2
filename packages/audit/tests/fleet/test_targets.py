import pytest
from hypothesis import given
from hypothesis import strategies as st

from polygraphso_litmus.audit.fleet.targets import read_targets
from polygraphso_litmus.core.blocking import run_blocking
from polygraphso_litmus.core.errors import UsageError
from polygraphso_litmus.core.options import RunOptions
from polygraphso_litmus.core.settings import Settings

LIST = """\
# Bob's servers
npm/@acme/notes@1.2.0

  pypi/clock   # it's the time server
https://mcp.example.test/mcp#top
npm/@acme/notes@1.2.0\u00a0
"pypi/clock",,
"""


def read(folder, content):
    path = folder / "targets.txt"
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return run_blocking(read_targets(str(path), RunOptions(timeout=7), Settings.from_env({})))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be"])
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_comments_blanks_and_repeats_in_any_encoding(tmp_path, encoding, newline):
    lines = read(tmp_path, LIST.replace("\n", newline).encode(encoding))
    assert [(line.number, line.job.target) for line in lines] == [
        (2, "npm/@acme/notes@1.2.0"),
        (4, "pypi/clock"),
        (5, "https://mcp.example.test/mcp#top"),
    ]


def test_a_line_has_its_own_flags(tmp_path):
    flagged, plain = read(
        tmp_path,
        "pypi/a --server-arg --root --server-arg='C:\\my #1' --server-env K=a=b --with 'mcp<2' "
        "--entry main.py\npypi/a",
    )
    assert flagged.job.options == RunOptions(
        timeout=7,
        server_args=["--root", "C:\\my #1"],
        server_env={"K": "a=b"},
        requirements=["mcp<2"],
        entry="main.py",
    )
    assert not plain.job.options.server_args


def test_a_path_is_found_here_and_then_beside_the_file(tmp_path, monkeypatch):
    for name in ("here/both.py", "both.py", "my server.py"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    monkeypatch.chdir(tmp_path / "here")
    lines = read(tmp_path, "both.py\nmy server.py\n")
    assert [(line.name, line.job.folder) for line in lines] == [
        ("both.py", str(tmp_path / "here")),
        ("my server.py", str(tmp_path)),
    ]


@pytest.mark.parametrize(
    ("text", "why"),
    [
        ("notes", "not a server ref"),
        ("missing.py", "no file or folder"),
        ("npm/a npm/b", "exactly one target"),
        ("npm/a TOKEN=hunter2", "exactly one target"),
        ("--server-env=TOKEN=hunter2", "exactly one target"),
        ("npm/a --unsafe-host-exec", "--unsafe-host-exec on this line"),
        ("npm/a --server-env TOKEN=a hunter2", "A word on this line"),
        ("npm/a --server-arg", "has no value"),
        ("https://me:hunter2@mcp.example.test --bearer=hunter2", "--bearer on this line"),
    ],
)
def test_a_bad_line_fails_alone_and_shows_no_secret(tmp_path, text, why):
    bad, good = read(tmp_path, f"{text}\nnpm/good")
    assert (bad.number, bad.job, good.job.target) == (1, None, "npm/good")
    assert why in bad.failure.message
    assert "hunter2" not in repr(bad)


@pytest.mark.parametrize(
    ("content", "why"),
    [("# nothing\n", "lists no targets"), ('["npm/a"]', "Line 1"), (b"\xff\xd8\xff", "not UTF-8")],
)
def test_a_file_with_nothing_to_grade_is_wrong_usage(tmp_path, content, why):
    with pytest.raises(UsageError, match=why):
        read(tmp_path, content)


PIECES = st.sampled_from(["npm/a", " ", "'", '"', "#", "=", "\0", "https://", "--with", "--entry"])


@given(st.lists(PIECES | st.text(max_size=3)).map("".join))
def test_no_text_costs_a_good_line_its_job(tmp_path_factory, text):
    lines = read(tmp_path_factory.mktemp("list"), f"npm/first\n{text}\nnpm/last")
    assert all(bool(line.job) != bool(line.failure) for line in lines)
    assert (lines[0].job.target, lines[-1].job.target) == ("npm/first", "npm/last")


def test_a_saved_listing_may_be_pages_one_after_another(tmp_path):
    page = '{"servers": [{"server": {"packages": [{"registryType": "%s", "identifier": "a"}]}}]}\n'
    lines = read(tmp_path, (page % "npm" + page % "cargo" + page % "npm").encode())

    assert [line.job and line.job.target for line in lines] == ["npm/a@latest", None]
    assert "a cargo package" in lines[1].failure.message


def test_a_line_takes_a_config_from_beside_the_list(tmp_path):
    (tmp_path / "notes.toml").write_text('[launch]\nentry = "cli.js"\nargs = ["serve"]')
    plain, configured = read(tmp_path, b"npm/notes\nnpm/notes --config notes.toml")

    assert plain.job.options.fixtures is None
    assert configured.job.options.entry == "cli.js"
    assert configured.job.options.fixtures.preset.args == ["serve"]
