"""Timing whole programs, as their users wait for them."""

import os
import statistics
import subprocess
import sys
import time
from pathlib import Path
from typing import NamedTuple

LITMUS = Path(sys.executable).with_name("polygraphso-litmus")
ROUNDS = 7


class Cost(NamedTuple):
    seconds: float
    megabytes: float  # The peak resident size of the largest process.


def cost_of(*command: object) -> Cost:
    env = os.environ | {"LITMUS_DEPS_AUDIT": "0"}
    env.pop("PYTHONDONTWRITEBYTECODE", None)
    quiet = subprocess.DEVNULL
    started = time.perf_counter()
    process = subprocess.Popen(
        [str(word) for word in command], env=env, stdin=quiet, stdout=quiet, stderr=quiet
    )
    _, status, usage = os.wait4(process.pid, 0)
    seconds = time.perf_counter() - started
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode not in (0, 1):
        sys.exit(f"exit code {process.returncode} from {command}")
    return Cost(seconds, usage.ru_maxrss / 1024)


def median_cost(*command: object, rounds: int = ROUNDS) -> Cost:
    """After one run that warms the caches."""
    costs = [cost_of(*command) for _ in range(rounds + 1)][1:]
    return Cost(*map(statistics.median, zip(*costs, strict=True)))
