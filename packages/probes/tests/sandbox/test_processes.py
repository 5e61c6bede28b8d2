"""Streams, exits, limits and clean-up, in every back end."""

import asyncio
import os
import secrets
import sys
import time
from contextlib import AsyncExitStack

import pytest
import pytest_asyncio

from polygraphso_litmus.core.errors import SandboxError, UsageError
from polygraphso_litmus.probes.sandbox.cancellation import see_through
from polygraphso_litmus.probes.sandbox.guest.cpu import CpuWait
from polygraphso_litmus.probes.sandbox.interface import World
from polygraphso_litmus.probes.sandbox.limits import MIB
from polygraphso_litmus.probes.sandbox.process import LocalProcess
from sandboxes import BACKENDS, command_lines, opened

pytestmark = pytest.mark.asyncio(loop_scope="module")

HARNESS = """
import asyncio, sys
from polygraphso_litmus.core.options import RunOptions, ignore_progress
from polygraphso_litmus.core.settings import Settings
from polygraphso_litmus.probes.sandbox.choose import open_backend
from polygraphso_litmus.probes.sandbox.interface import World

async def main(kind, script):
    options = RunOptions(sandbox="auto" if kind == "host" else kind, unsafe_host_exec=True)
    async with open_backend(options, Settings.from_env(), ignore_progress) as backend:
        async with backend.session(World()) as session:
            process = await session.launch(["sh", "-c", script], {})
            print((await process.read()).decode(), flush=True)
            await process.wait()

asyncio.run(main(*input().split(" ", 1)))
"""


@pytest_asyncio.fixture(scope="module", loop_scope="module", params=BACKENDS)
async def session(request):
    async with opened(request.param) as backend, backend.session(World()) as session:
        yield session


def stubborn():
    """A script that leaves a child and ignores polite requests, and a mark to find them by."""
    mark = f"600.{secrets.randbelow(10**12)}"
    return f"trap '' TERM HUP INT; sleep {mark} & echo up; exec sleep {mark}", mark


async def gone(mark):
    async with asyncio.timeout(30):
        while any(mark in line for line in command_lines()):
            await asyncio.sleep(0.05)
    return True


async def test_streams_and_exit_code(session):
    process = await session.launch(
        ["sh", "-c", 'read x; echo "$x $A"; echo bye >&2; exit 7'], {"A": "é"}
    )
    await process.write(b"hello\n")
    assert await process.read() == "hello é\n".encode()
    assert (await process.wait(), process.stderr_tail(), await process.read()) == (7, "bye\n", b"")
    with pytest.raises(ConnectionError):
        await process.write(b"late\n")


async def test_a_signal_shows_in_the_exit_code(session):
    assert await (await session.launch(["sh", "-c", "kill -TERM $$"], {})).wait() == 143


async def test_closing_stdin_lets_it_finish(session):
    process = await session.launch(["sh", "-c", "cat; echo done; exit 5"], {})
    await process.stop(grace=30)
    assert (await process.wait(), await process.read()) == (5, b"done\n")


async def test_floods_are_not_piled_up(session):
    script = "head -c 20000000 /dev/zero >&2; echo end >&2; head -c 500000000 /dev/zero; exit 0"
    process = await session.launch(["sh", "-c", script], {})
    await process.read()
    await asyncio.sleep(0.3)
    await process.stop()
    assert await process.wait() == 137
    assert len(process.stderr_tail()) == 16 * 1024 and process.stderr_tail().endswith("end\n")
    unread = 0
    while chunk := await process.read():
        unread += len(chunk)
    assert unread < 4 * MIB


async def test_stopping_ends_its_children_and_a_blocked_write(session):
    script, mark = stubborn()
    process = await session.launch(["sh", "-c", script], {})
    await process.read()
    writing = asyncio.create_task(process.write(bytes(32 * MIB)))
    await asyncio.sleep(0.1)
    await process.stop(grace=0.05)
    await asyncio.wait([writing], timeout=30)
    assert writing.done() and isinstance(writing.exception(), ConnectionError | None)
    assert await gone(mark)


async def test_waiting_for_a_cpu_is_measured(session):
    cpu = str(max(os.sched_getaffinity(0)))
    spin = ["taskset", "-c", cpu, "sh", "-c", "echo up; while :; do :; done"]
    rival = await asyncio.create_subprocess_exec(*spin, stdout=asyncio.subprocess.DEVNULL)
    process = await session.launch(spin, {})
    try:
        await process.read()
        before = await process.cpu_wait()
        async with asyncio.timeout(60):
            while await process.cpu_wait() < before + 0.2:
                await asyncio.sleep(0.1)
    finally:
        rival.kill()
        await rival.wait()
        await process.stop()
    assert process.exceeded_limit is None


async def test_threads_that_crowd_each_other_earn_no_time(tmp_path):
    for thread in ("1", "2"):
        (tmp_path / "task" / thread).mkdir(parents=True)
        (tmp_path / "task" / thread / "schedstat").write_text(f"{10**12} {10**12} 5")
    assert CpuWait().sample([str(tmp_path)]) == 0


async def test_a_nul_in_a_variable_is_refused(session):
    with pytest.raises(UsageError, match="'A' cannot be passed"):
        await session.launch(["true"], {"A": "x\0--bind\0/\0/host"})


async def test_a_cancelled_observation_loses_nothing(session):
    await (await session.launch(["sh", "-c", ": >new"], {})).wait()
    observing = asyncio.create_task(session.observe())
    await asyncio.sleep(0)
    observing.cancel()
    seen = await session.observe()
    if session.home == "/home/user":
        assert [it.path for it in seen.files] == ["/home/user/project/new"]


@pytest.mark.parametrize("kind", BACKENDS)
@pytest.mark.parametrize("signal", [2, 9], ids=["Ctrl-C", "SIGKILL"])
async def test_nothing_outlives_the_harness(kind, signal):
    script, mark = stubborn()
    pipe = asyncio.subprocess.PIPE
    harness = await asyncio.create_subprocess_exec(
        sys.executable, "-c", HARNESS, stdin=pipe, stdout=pipe, stderr=asyncio.subprocess.DEVNULL
    )
    harness.stdin.write(f"{kind} {script}\n".encode())
    assert await harness.stdout.readline() == b"up\n"
    assert any(mark in line for line in command_lines())
    harness.send_signal(signal)
    await harness.communicate()
    assert await gone(mark)


@pytest.mark.parametrize("turns", range(1, 6))
async def test_cancelling_a_start_ends_the_children_that_it_already_has(turns):
    script, mark = stubborn()
    process = LocalProcess()
    starting = asyncio.create_task(process.start(["sh", "-c", script], os.environ))
    await asyncio.sleep(0)
    for _ in range(turns):
        await asyncio.sleep(0)
    while not any(line == f"sleep\0{mark}\0" for line in command_lines()):
        time.sleep(0.01)  # The loop must not move on meanwhile.
    if not starting.cancel():
        await process.stop()
    assert (await asyncio.wait([starting], timeout=30))[0] and await gone(mark)


async def test_a_cancellation_gives_up_on_cleaning_that_never_ends():
    tried = []

    async def run():
        async with AsyncExitStack() as cleanup:
            for _ in range(100):
                tried.append(asyncio.get_running_loop().create_future())
                cleanup.push_async_callback(see_through, tried[-1])
            await asyncio.Event().wait()

    running = asyncio.create_task(run())
    await asyncio.sleep(0)
    running.cancel()
    await asyncio.wait([running], timeout=60)
    assert running.cancelled() and all(it.cancelled() for it in tried)


@pytest.mark.sandbox
async def test_a_dead_supervisor_is_an_error_and_not_silence():
    async with opened("namespace") as backend, backend.session(World()) as session:
        await session._supervisor.stop()
        with pytest.raises(SandboxError, match="supervisor stopped"):
            await session.observe()
        with pytest.raises(SandboxError, match="supervisor stopped"):
            await session.launch(["true"], {})
