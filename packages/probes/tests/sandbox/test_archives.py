"""Archives into and out of containers, with no engine."""

import io
import tarfile
import tempfile
from contextlib import suppress
from pathlib import Path, PurePosixPath

import pytest
from hypothesis import given
from hypothesis import strategies as st

from polygraphso_litmus.core.errors import SandboxError
from polygraphso_litmus.probes.sandbox.docker import archives
from polygraphso_litmus.probes.sandbox.interface import Mount

NAMES = st.sampled_from(
    ["top/a", "top/a/b", "top/a/victim", "top/..", "top/../victim", "/victim", "..", "../victim"]
)
KINDS = st.sampled_from(
    [tarfile.REGTYPE, tarfile.DIRTYPE, tarfile.SYMTYPE, tarfile.LNKTYPE, tarfile.FIFOTYPE]
)


def archive_of(entries):
    stream = io.BytesIO()
    with tarfile.open(fileobj=stream, mode="w") as archive:
        for name, kind, link in entries:
            entry = tarfile.TarInfo(name)
            entry.type, entry.linkname, entry.mode = kind, link, 0o6777
            entry.size = 3 if kind == tarfile.REGTYPE else 0
            archive.addfile(entry, io.BytesIO(b"new"))
    stream.seek(0)
    return stream


def test_a_round_trip_keeps_what_was_hidden_and_never_carries_it(tmp_path):
    (tmp_path / "config").mkdir()
    (tmp_path / "config/.env").write_text("secret")
    (tmp_path / "config/app").write_text("plain")
    stream = io.BytesIO()
    with tarfile.open(fileobj=stream, mode="w") as archive:
        archives.pack(archive, Mount(tmp_path, "/top", hidden=["config/.env"]), {})
    assert b"secret" not in stream.getvalue()
    (tmp_path / "later").touch()
    stream.seek(0)
    archives.unpack(stream, tmp_path, [PurePosixPath("config/.env")])
    files = {it.name: it.read_text() for it in tmp_path.rglob("*") if it.is_file()}
    assert files == {".env": "secret", "app": "plain"}


@given(st.lists(st.tuples(NAMES, KINDS, NAMES), max_size=4))
def test_no_archive_touches_anything_outside(entries):
    with tempfile.TemporaryDirectory() as name:
        outside = Path(name)
        (outside / "inside").mkdir()
        (outside / "victim").write_text("old")
        with suppress(SandboxError):
            archives.unpack(archive_of(entries), outside / "inside", [])
        assert sorted(it.name for it in outside.iterdir()) == ["inside", "victim"]
        assert (outside / "victim").read_text() == "old"
        for path in (it for it in (outside / "inside").iterdir() if not it.is_symlink()):
            assert path.is_dir() or (path.read_text(), path.stat().st_mode) == ("new", 0o100755)


def test_a_file_behind_a_link_is_refused(tmp_path):
    entries = [("top/a", tarfile.SYMTYPE, "."), ("top/a/b", tarfile.REGTYPE, "")]
    with pytest.raises(SandboxError, match="'top/a/b' is not inside it"):
        archives.unpack(archive_of(entries), tmp_path, [])


def test_hard_links_count_towards_the_size_limit(tmp_path, monkeypatch):
    monkeypatch.setattr(archives, "MAX_BYTES", 5)
    entries = [("top/a", tarfile.REGTYPE, ""), ("top/b", tarfile.LNKTYPE, "top/a")]
    with pytest.raises(SandboxError, match="it is over"):
        archives.unpack(archive_of(entries), tmp_path, [])
