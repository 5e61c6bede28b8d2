"""Writable copies of staged folders, in both sandboxes."""

import pytest

from polygraphso_litmus.probes.sandbox.interface import Mount, World
from sandboxes import SANDBOXES, Puppet, opened


@pytest.mark.parametrize("kind", SANDBOXES)
async def test_a_copy_is_writable_and_lasts_and_the_stage_never_changes(kind, tmp_path):
    for name in ("data/db", "data/.env", "code/main"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text("staged")
    (tmp_path / "link").symlink_to("code")
    world = World(mounts=[Mount(tmp_path, "/app", hidden=["data/.env"])])
    unfit = ["/usr/share", "/app/../usr/share", "/app/link", "/app/absent", "/app/\0"]
    async with opened(kind) as backend, backend.session(world) as session:
        first = await Puppet.launch(session, scratch=[*unfit, "/app/data"])
        assert await first.run("""
            Path("/app/data/db").write_text("changed")
            locked = [refusal(os.mkdir, f"{it}/new") for it in ("/app", "/app/code", "/usr/share")]
            return Path("/app/data/.env").read_text(), locked
        """) == ["", ["EROFS"] * 3]
        second = await Puppet.launch(session, scratch=["/app"])
        assert await second.run("""
            os.mkdir("/app/new")
            return Path("/app/data/db").read_text(), Path("/app/data/.env").read_text()
        """) == ["changed", ""]
    assert (tmp_path / "data/db").read_text() == "staged" and not (tmp_path / "new").exists()
