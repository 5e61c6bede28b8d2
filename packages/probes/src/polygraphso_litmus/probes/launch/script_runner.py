"""Runs one package's install commands inside the sandbox, and waits for what they leave running.

Usage: script_runner.py FOLDER ROOT COMMANDS_AS_JSON. It uses only the standard library, and
reports by its exit code, which a command cannot write to.
"""

import ctypes
import json
import os
import subprocess
import sys
import time

FINISHED = 0
CHANGED_CODE = 71  # They finished, and wrote JavaScript below ROOT.
LEFT_RUNNING = 72
LINGER_S = 10
_PR_SET_CHILD_SUBREAPER = 36


def main(folder: str, root: str, commands: str) -> int:
    # Detached processes become our children, so that they can be waited for.
    ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    before = _code_below(root)
    for argv in json.loads(commands):  # Even after a failure, which the sandbox may have caused.
        subprocess.run(argv, cwd=folder, stdin=subprocess.DEVNULL, stdout=sys.stderr, check=False)
    deadline = time.monotonic() + LINGER_S
    try:
        while time.monotonic() < deadline:
            if os.waitpid(-1, os.WNOHANG)[0] == 0:
                time.sleep(0.05)
    except ChildProcessError:
        return CHANGED_CODE if _code_below(root) - before else FINISHED
    return LEFT_RUNNING


def _code_below(root: str) -> set[tuple[str, int]]:
    paths = (
        os.path.join(folder, name)
        for folder, _, names in os.walk(root)
        for name in names
        if name.endswith((".js", ".cjs", ".mjs"))
    )
    return {(path, os.lstat(path).st_ctime_ns) for path in paths}


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
