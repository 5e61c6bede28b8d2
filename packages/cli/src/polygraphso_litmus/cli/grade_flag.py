"""`--min-grade`, for the two gates."""

from typing import Annotated

from polygraphso_litmus.cli.run_flags import flag

MinGradeFlag = Annotated[str, flag("--min-grade", "Gate", "The worst grade that passes.", "A-F")]
