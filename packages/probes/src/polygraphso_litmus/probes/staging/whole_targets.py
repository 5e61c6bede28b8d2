"""What is asked of a target that says for itself how it starts."""

import os

from polygraphso_litmus.core.errors import UsageError
from polygraphso_litmus.core.options import RunOptions


def require_whole(
    target: str, options: RunOptions, *, takes_entry: bool = False, takes_requirements: bool = False
) -> None:
    if os.path.exists(target) and not os.access(target, os.R_OK):
        raise UsageError(f"Cannot read {target}.", "Check its permissions.")
    if options.entry is not None and not takes_entry:
        raise UsageError(f"{target} says for itself what to start.", "Leave --entry out.")
    if options.requirements and not takes_requirements:
        raise UsageError(f"No package can be added to {target}.", "Leave --with out.")
