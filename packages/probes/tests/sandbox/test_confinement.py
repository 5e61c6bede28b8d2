"""What a target cannot see or do, in both sandboxes."""

import os
import secrets
import socket
import tempfile
from pathlib import Path

import pytest
import pytest_asyncio

from polygraphso_litmus.probes.knowledge.layout import HOME, WORKDIR
from polygraphso_litmus.probes.sandbox.interface import Mount, World
from polygraphso_litmus.probes.sandbox.limits import TARGET_LIMITS
from sandboxes import SANDBOXES, Puppet, command_lines, opened

pytestmark = pytest.mark.asyncio(loop_scope="module")

USERS_SECRET = secrets.token_hex()
GIVEN_SECRET = secrets.token_hex()


@pytest.fixture(scope="module")
def stage(tmp_path_factory):
    folder = tmp_path_factory.mktemp("stage")
    (folder / "keys").mkdir()
    for name in ("server.py", ".env", "keys/deploy", "real-secret"):
        (folder / name).write_text("content")
    (folder / ".env.local").symlink_to("real-secret")
    return folder


@pytest_asyncio.fixture(scope="module", loop_scope="module", params=SANDBOXES)
async def target(request, stage):
    hidden = [".env", ".env.local", "keys", "keys/deploy", "absent"]
    world = World(mounts=[Mount(stage, "/stage", hidden=hidden)])
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("USERS_TOKEN", USERS_SECRET)
        async with opened(request.param) as backend, backend.session(world) as session:
            yield await Puppet.launch(session, {"GIVEN_TOKEN": GIVEN_SECRET})


async def test_it_cannot_read_a_file_in_the_users_home(target):
    with tempfile.NamedTemporaryFile(dir=Path.home()) as file:
        os.chmod(file.name, 0o644)
        assert await target.run(f"return refusal(open, {file.name!r})") in ("ENOENT", "EACCES")


async def test_it_cannot_see_the_users_environment(target):
    seen = await target.run("return sh('cat /proc/[0-9]*/environ /proc/[0-9]*/cmdline')")
    assert GIVEN_SECRET in seen and USERS_SECRET not in seen
    assert await target.run("return os.environ['AWS_EC2_METADATA_DISABLED']") == "true"


async def test_its_variables_are_in_no_process_list(target):
    assert await target.run("return os.environ['GIVEN_TOKEN']") == GIVEN_SECRET
    assert not any(GIVEN_SECRET in line for line in command_lines())


async def test_it_cannot_change_its_stage(target, stage):
    refusals = await target.run("""
        return [
            refusal(open, "/stage/server.py", "w"),
            refusal(os.mkdir, "/stage/new"),
            refusal(os.chmod, "/stage/server.py", 0o777),
        ]
    """)
    assert refusals == ["EROFS"] * 3
    assert (stage / "server.py").read_text() == "content"


async def test_hidden_files_appear_empty(target):
    assert await target.run("""
        texts = [Path("/stage", it).read_text() for it in ("server.py", ".env", ".env.local")]
        return texts, os.listdir("/stage/keys")
    """) == [["content", "", ""], []]


async def test_it_cannot_reach_a_listener_on_the_hosts_loopback(target):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        address = listener.getsockname()
        assert (
            await target.run(f"return refusal(socket.create_connection, {address})")
            == "ECONNREFUSED"
        )
        listener.setblocking(False)
        with pytest.raises(BlockingIOError):
            listener.accept()


async def test_it_is_an_ordinary_user_without_capabilities(target):
    who = await target.run("return os.getuid(), sh('whoami'), os.getcwd(), str(Path.home())")
    assert who == [1000, "user\n", WORKDIR, HOME]
    status = await target.run("return Path('/proc/self/status').read_text()")
    assert "CapBnd:\t0000000000000000" in status and "NoNewPrivs:\t1" in status
    assert await target.run("return sh('unshare --user echo nested')") == ""


async def test_it_has_none_of_roots_powers_even_if_root_started_it(target):
    assert (
        await target.run("""
        def is_its_to_change(path):
            read_only = os.statvfs(path).f_flag & os.ST_RDONLY
            return os.stat(path).st_uid == os.getuid() and not read_only
        places = ["/", "/usr", "/etc/hosts", os.environ["SSL_CERT_FILE"], "/dev", "/dev/null"]
        places += ["/proc/cpuinfo", "/proc/sys/kernel/core_pattern"]
        return [it for it in places if is_its_to_change(it)]
    """)
        == []
    )


async def test_it_cannot_see_into_the_supervisor(target):
    assert (
        await target.run("""
        commands = Path("/proc").glob("[0-9]*/cmdline")
        supervisors = [it.parent for it in commands if b"guest.supervisor" in it.read_bytes()]
        return [str(it) for it in supervisors if os.access(it / "fd", os.R_OK)]
    """)
        == []
    )


async def test_sockets_that_no_namespace_confines_cannot_be_made(target):
    assert await target.run("return refusal(socket.socket, socket.AF_VSOCK)")
    assert await target.run("return refusal(socket.socket, socket.AF_PACKET, socket.SOCK_RAW)")


async def test_its_folders_and_files_are_capped(target):
    sizes, refused = await target.run("""
        folders = [os.statvfs(it) for it in (Path.home(), "/tmp", "/dev/shm")]
        with open("/tmp/large", "wb") as file:
            return [it.f_blocks * it.f_frsize for it in folders], refusal(file.truncate, 2**30)
    """)
    assert sizes == [TARGET_LIMITS.folder] * 3 and refused == "EFBIG"


async def test_address_space_may_be_reserved_freely(target):
    script = "console.log([1, 2, 3].map(() => new WebAssembly.Memory({initial: 1})).length)"
    assert await target.run(f"return sh({f'node -e {script!r}'!r})") == "3\n"
