"""Asking before a change that the user has just been shown."""

import sys
from typing import Annotated

from polygraphso_litmus.cli.run_flags import flag
from polygraphso_litmus.cli.terminal import is_interactive, print_note

YesFlag = Annotated[bool, flag("--yes", "Approval", "Accept the changes without asking.")]


def agrees(question: str) -> bool:
    sys.stdout.flush()
    if not is_interactive():
        print_note("There is no terminal to ask at. Add --yes to accept this.")
        return False
    print(f"{question} [y/N] ", end="", file=sys.stderr, flush=True)
    return sys.stdin.readline().strip().lower() in ("y", "yes")
