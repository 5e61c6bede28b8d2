"""Memory, processes and files, with a cgroup and without."""

import os
from pathlib import Path

import pytest
import pytest_asyncio
from msgspec.structs import replace

from polygraphso_litmus.probes.sandbox.interface import Step, World
from polygraphso_litmus.probes.sandbox.limits import (
    FILES_IN_FOLDER,
    MIB,
    STEP_LIMITS,
    TARGET_LIMITS,
)
from polygraphso_litmus.probes.sandbox.namespace import cgroup
from sandboxes import Puppet, opened

pytestmark = pytest.mark.asyncio(loop_scope="module")

LIMITS = replace(TARGET_LIMITS, memory=64 * MIB, tasks=30)
PRELUDE = """
import ctypes, mmap, os, resource, socket, threading, time
resource.setrlimit(resource.RLIMIT_NOFILE, resource.getrlimit(resource.RLIMIT_NOFILE)[1:] * 2)
def fill(write, megabytes=100):
    for _ in range(megabytes):
        write(b"x" * 2**20)
def in_child(work):
    if os.fork() == 0:
        work()
        time.sleep(60)
def stuff(sock):
    sock.setblocking(False)
    try:
        fill(sock.sendall)
    except BlockingIOError:
        return sock
held = []
"""
HOGS = {
    "heap": "fill(lambda data: held.append(bytearray(data)))",
    "one-child": "in_child(lambda: held.append(b'x' * 2**27))",
    "many-children": "for _ in range(10): in_child(lambda: held.append(b'x' * 10**7))",
    "ended-first-thread": """
def later():
    time.sleep(0.2); held.append(b'x' * 2**27); time.sleep(60)
in_child(lambda: (threading.Thread(target=later).start(), ctypes.CDLL(None).pthread_exit(0)))
""",
    "memfd": "fill(open(ctypes.CDLL(None).memfd_create(b'a', 0), 'wb', closefd=False).write)",
    "shared-mapping": "held = mmap.mmap(-1, 2**27); fill(held.write)",
    "posix-shm": "held = open('/dev/shm/a', 'wb'); os.unlink(held.name); fill(held.write)",
    "tmpfs": "held = open('/tmp/a', 'wb'); os.unlink(held.name); fill(held.write)",
    "unix-sockets": "for _ in range(300): held += map(stuff, socket.socketpair())",
}
HOGS_THAT_ONLY_MEASURING_FINDS = {
    # A cgroup of version 1 leaves these out, and one of version 2 slows the sender instead.
    "tcp-sockets": """
listener = socket.create_server(("127.0.0.1", 0))
for _ in range(60):
    held += stuff(socket.create_connection(listener.getsockname())), listener.accept()
""",
}


def has_cgroup():
    return any(map(cgroup._may_limit_children, cgroup._cgroups_of("self")))


@pytest_asyncio.fixture(
    scope="module",
    loop_scope="module",
    params=[
        pytest.param("measured", marks=pytest.mark.sandbox),
        pytest.param("cgroup", marks=pytest.mark.sandbox),
        pytest.param("docker", marks=pytest.mark.docker),
    ],
)
async def way(request):
    kind = "docker" if request.param == "docker" else "namespace"
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(f"polygraphso_litmus.probes.sandbox.{kind}.session.TARGET_LIMITS", LIMITS)
        if request.param == "measured":
            patch.setattr(cgroup, "_may_limit_children", lambda _: False)
        elif request.param == "cgroup":
            if not has_cgroup():
                pytest.skip("this user may make no cgroup")
            patch.setattr(f"{cgroup.__package__}.bubblewrap.exceeded_limit", lambda *_: None)
        async with opened(kind, XDG_RUNTIME_DIR="") as backend, backend.session(World()) as session:
            yield request.param, session


async def ended(session, code):
    process = await session.launch(["python3", "-c", PRELUDE + code], {})
    await process.finish(timeout=90)
    return process


@pytest.mark.parametrize("hog", HOGS | HOGS_THAT_ONLY_MEASURING_FINDS)
async def test_every_kind_of_memory_counts(way, hog):
    name, session = way
    if hog not in HOGS and name != "measured":
        pytest.skip("the kernel's own accounting differs here")
    code = (HOGS | HOGS_THAT_ONLY_MEASURING_FINDS)[hog]
    process = await ended(
        session, f"{code}\nos.wait() if 'in_child' in {code!r} else time.sleep(60)"
    )
    assert process.exceeded_limit == "64 MiB of memory", process.stderr_tail()


@pytest.mark.parametrize(
    "code",
    [
        "held = b'x' * 30 * 2**20\nfor _ in range(5): in_child(int)",
        "fd = ctypes.CDLL(None).memfd_create(b'a', 0); os.ftruncate(fd, 2**27)\n"
        "held = mmap.mmap(fd, 2**27); fill(held.write, 40)",
    ],
    ids=["forked", "mapped-memfd"],
)
async def test_shared_memory_counts_once(way, code):
    process = await ended(way[1], f"{code}\ntime.sleep(0.4)")
    assert (await process.wait(), process.exceeded_limit) == (0, None)


async def test_processes_are_capped(way):
    process = await ended(
        way[1], "for _ in range(60): os.posix_spawn('/bin/sleep', ['a', '60'], {})\nos.wait()"
    )
    assert (
        process.exceeded_limit == "30 processes and threads"
        or "BlockingIOError" in process.stderr_tail()
    )


async def test_only_small_system_v_objects_can_be_made(way):
    target = await Puppet.launch(way[1])
    assert await target.run("""
        libc = ctypes.CDLL(None)
        made = [libc.shmget(0, ctypes.c_size_t(size), 0o600) for size in (56, 2**20, 2**32)]
        made += [libc.semget(0, 17, 0o600), libc.semget(0, 30000, 0o600), libc.msgget(0, 0o600)]
        return [it >= 0 for it in made]
    """) == [True, False, False, True, False, False]


async def test_files_are_capped(way):
    target = await Puppet.launch(way[1])
    folders = "(Path.home(), '/tmp', '/dev/shm')"
    caps = await target.run(f"return [os.statvfs(it).f_files for it in {folders}]")
    assert caps == [FILES_IN_FOLDER] * 3


async def test_a_cgroup_is_a_child_of_ours_and_is_removed(way):
    if way[0] != "cgroup":
        pytest.skip("litmus makes no cgroup here")
    process = await way[1].launch(["cat"], {})
    folders = set(cgroup._cgroups_of(str(process.inner_pid))) - set(cgroup._cgroups_of("self"))
    await process.stop()
    assert folders and {it.parent for it in folders} <= set(cgroup._cgroups_of("self"))
    assert not any(map(Path.exists, folders))


@pytest.mark.sandbox
async def test_a_systemd_that_refuses_a_scope_does_not_stop_the_launch(tmp_path, monkeypatch):
    monkeypatch.setattr(cgroup, "_may_limit_children", lambda _: False)
    busctl = tmp_path / "busctl"
    busctl.write_text(f'#!/bin/sh\necho "$@" >{tmp_path}/asked; exit 1')
    busctl.chmod(0o755)
    environ = {"PATH": f"{tmp_path}:{os.environ['PATH']}", "XDG_RUNTIME_DIR": str(tmp_path)}
    async with opened("namespace", **environ) as backend:
        assert (await backend.run_step(Step(argv=["echo", "ran"]))).stdout == "ran\n"
    assert f"MemoryMax t {STEP_LIMITS.memory} " in (tmp_path / "asked").read_text()
