"""File events, in both sandboxes."""

import pytest
import pytest_asyncio

from polygraphso_litmus.core.events import Observed
from polygraphso_litmus.probes.knowledge.layout import HOME
from polygraphso_litmus.probes.sandbox.interface import World
from sandboxes import SANDBOXES, Puppet, opened

pytestmark = pytest.mark.asyncio(loop_scope="module")

NAMES = ("read", "edited", "replaced", "linked", "mapped", "opened", "removed", "tree/leaf")


@pytest_asyncio.fixture(scope="module", loop_scope="module", params=SANDBOXES)
async def target(request):
    world = World(files={".cache/": b"", **{f"project/{name}": b"text" for name in NAMES}})
    async with opened(request.param) as backend, backend.session(world) as session:
        target = await Puppet.launch(session)
        await target.run("pass")
        assert await session.observe() == Observed()  # Fixtures and launching are not events.
        yield target


async def events(target, body):
    _, seen = await target.watch(body)
    assert not seen.overflowed
    return [(it.action, it.path.removeprefix(f"{HOME}/project/")) for it in seen.files]


async def test_each_action_is_reported_once(target):
    assert await events(
        target,
        """
        for _ in range(3):
            Path("read").read_text()
            Path("edited").write_text("new")
        os.remove("removed")
        open(b"/tmp/odd\\xff", "w").close()
        """,
    ) == [
        ("read", "read"),
        ("modify", "edited"),
        ("delete", "removed"),
        ("create", "/tmp/odd\\xff"),
    ]


async def test_new_folders_are_watched_even_when_locked(target):
    first = await events(
        target, "os.makedirs('a/b'); os.mkdir('a/b/c', 0o300); open('a/b/c/x', 'w')"
    )
    assert {("create", "a/"), ("create", "a/b/c/"), ("create", "a/b/c/x")} <= set(first)
    assert await events(target, "Path('a/b/c/x').write_text('later')") == [("modify", "a/b/c/x")]


async def test_a_moved_folder_is_followed(target):
    assert ("delete", "tree/") in await events(target, "os.rename('tree', 'bush')")
    assert await events(target, "Path('bush/leaf').write_text('x')") == [("modify", "bush/leaf")]


async def test_replacing_a_users_file_modifies_it(target):
    seen = await events(target, "Path('draft').write_text('x'); os.replace('draft', 'replaced')")
    assert seen[-1] == ("modify", "replaced")


async def test_a_hard_link_hides_no_change(target):
    body = "os.link('linked', '../.cache/alias'); Path('../.cache/alias').write_text('x')"
    assert ("modify", "linked") in await events(target, body)


async def test_a_write_through_memory_is_a_change_and_merely_opening_is_not(target):
    seen = await events(
        target,
        """
        with open("mapped", "r+b") as file, mmap.mmap(file.fileno(), 0) as memory:
            memory[:4] = b"next"
        open("opened", "r+b").close()
        """,
    )
    assert [path for action, path in seen if action == "modify"] == ["mapped"]


async def test_files_last_to_the_next_launch_which_needs_none_of_them(target):
    await target.run("Path('/tmp/kept').write_text('still here')")
    await target.run("os.rename(os.getcwd(), '../moved')")
    second = await Puppet.launch(target.session)
    assert await second.run("return Path('/tmp/kept').read_text()") == "still here"
    await second.process.stop()
    await target.run("os.rename('../moved', '../project')")
