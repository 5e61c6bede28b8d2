"""Running the installed programs as a user would."""

import os
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[2]
VECTORS = ROOT / "tests" / "vectors"
DEMOS = ROOT / "demo_servers"
BIN = Path(sys.executable).parent


def run(*arguments, program="polygraphso-litmus", env=None, cwd=None, timeout=300):
    return subprocess.run(
        [BIN / program, *map(str, arguments)],
        capture_output=True,
        encoding="utf-8",
        errors="replace",
        stdin=subprocess.DEVNULL,
        env=os.environ | (env or {}),
        cwd=cwd,
        timeout=timeout,
    )
