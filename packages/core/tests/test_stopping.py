"""Work that would never end by itself is stopped by a cancellation or a signal."""

import asyncio
import signal
import subprocess
import sys
import threading

import pytest

from polygraphso_litmus.core.blocking import in_thread

PRELUDE = """
import asyncio
from polygraphso_litmus.core.blocking import in_thread, run_blocking
from polygraphso_litmus.core.program import run_program

def spin():
    print("spinning", flush=True)
    while True:
        pass

async def work():
    try:
        await in_thread(spin)
    finally:
        print("cleaned up")
"""
IN_A_NOTEBOOK = """
async def cell():
    run_blocking(work())
asyncio.new_event_loop().run_until_complete(cell())
"""
NEVER_AWAITS = """
async def stubborn():
    spin()
run_program(lambda: run_blocking(stubborn()), print)
"""


async def test_cancelling_ends_the_threads_work_and_spares_its_next():
    started, ended = threading.Event(), threading.Event()

    def spin():
        try:
            started.set()
            while True:
                pass
        finally:
            ended.set()

    task = asyncio.create_task(in_thread(spin))
    await asyncio.to_thread(started.wait)
    task.cancel()
    with pytest.raises(asyncio.CancelledError):
        await task
    assert await asyncio.to_thread(ended.wait, 60)
    assert await asyncio.gather(*(in_thread(sum, [n, 1]) for n in range(3))) == [1, 2, 3]


@pytest.mark.skipif(sys.platform == "win32", reason="sends SIGINT")
@pytest.mark.parametrize(
    ("script", "code", "output"),
    [
        ("run_blocking(work())", -signal.SIGINT, "cleaned up\n"),
        (IN_A_NOTEBOOK, -signal.SIGINT, "cleaned up\n"),
        (NEVER_AWAITS, 130, ""),
        ("run_program(lambda: run_blocking(asyncio.to_thread(spin)), print)", 130, ""),
    ],
    ids=["library", "library in a running loop", "program, in its loop", "program, in a thread"],
)
def test_an_interrupt_stops_it(script, code, output):
    # A shell starts its background jobs with SIGINT ignored.
    listen = "import signal; signal.signal(signal.SIGINT, signal.default_int_handler)"
    command = [sys.executable, "-c", listen + PRELUDE + script]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as program:
        try:
            assert program.stdout.readline() == "spinning\n"
            program.send_signal(signal.SIGINT)
            assert (program.communicate(timeout=60)[0], program.returncode) == (output, code)
        finally:
            program.kill()
