"""`--jobs`, for the commands that grade several targets side by side."""

import os
from typing import Annotated

from polygraphso_litmus.cli.run_flags import flag

JobsFlag = Annotated[
    int | None,
    flag("--jobs", "Running", "Targets at a time. Default: one for each CPU, 2 to 8.", "N", min=1),
]


def default_jobs() -> int:
    return min(max(os.cpu_count() or 1, 2), 8)
