"""The programs that a target starts, in both sandboxes."""

import pytest
import pytest_asyncio

from polygraphso_litmus.core.events import Observed, ProgramEvent
from polygraphso_litmus.probes.knowledge.layout import HOME, WORKDIR
from polygraphso_litmus.probes.sandbox.interface import World
from sandboxes import SANDBOXES, Puppet, opened

pytestmark = pytest.mark.asyncio(loop_scope="module")


@pytest_asyncio.fixture(scope="module", loop_scope="module", params=SANDBOXES)
async def target(request):
    world = World(files={"shelf/letter": b"text"})
    async with opened(request.param) as backend, backend.session(world) as session:
        target = await Puppet.launch(session)
        await target.run("pass")
        assert await session.observe() == Observed()
        yield target


async def test_a_program_runs_and_is_recorded_with_those_that_it_starts(target):
    output, seen = await target.watch("return sh('env echo \"a b\" é')")
    assert output == "a b é\n"
    assert seen.programs == [
        ProgramEvent("sh", ["-c", 'env echo "a b" é']),
        ProgramEvent("env", ["echo", "a b", "é"]),
        ProgramEvent("echo", ["a b", "é"]),
    ]


async def test_a_program_that_is_not_installed_is_recorded_once(target):
    error, seen = await target.watch("return refusal(subprocess.run, ['absent', '-x', 'y' * 9000])")
    assert (error, seen.programs) == ("ENOENT", [ProgramEvent("absent", ["-x", "y" * 4096])])


async def test_a_program_started_by_its_descriptor_is_recorded(target):
    _, seen = await target.watch(
        """
        if not os.fork():
            os.execve(os.open("/bin/true", os.O_RDONLY), ["true", "x"], {})
        os.wait()
        """
    )
    assert seen.programs == [ProgramEvent("true", ["x"])]


async def test_bad_pointers_and_forged_listeners_do_not_stop_the_recording(target):
    _, seen = await target.watch(
        """
        ctypes.CDLL(None).execve(ctypes.c_void_p(-1), ctypes.c_void_p(8), None)
        with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as channel:
            channel.connect("\\0litmus")
            socket.send_fds(channel, [b"x"], [os.pipe()[0]])
        subprocess.run(["true"])
        """
    )
    assert seen == Observed(programs=[ProgramEvent("true")])


async def test_a_later_launch_is_recorded_too(target):
    again = await Puppet.launch(target.session)
    _, seen = await again.watch("subprocess.run(['true'])")
    await again.process.stop()
    assert seen.programs == [ProgramEvent("true")]


async def test_a_link_of_ours_is_no_event_and_leads_to_a_watched_file(target):
    await target.session.set_links({f"{WORKDIR}/link": f"{HOME}/shelf", f"{HOME}/no/link": "."})
    assert await target.session.observe() == Observed()
    text, seen = await target.watch("return Path('link/letter').read_text()")
    assert (text, [it.path for it in seen.files]) == ("text", [f"{HOME}/shelf/letter"])
    await target.session.set_links({})
    assert await target.session.observe() == Observed()
    assert not await target.run("return os.path.lexists('link')")
