"""`--index`, for every command that looks a grade up."""

from collections.abc import Iterable
from pathlib import Path
from typing import Annotated

from msgspec import structs

from polygraphso_litmus.cli.run_flags import flag
from polygraphso_litmus.cli.terminal import print_note
from polygraphso_litmus.core.quoting import visible
from polygraphso_litmus.core.settings import Settings

IndexFlag = Annotated[
    Path | None,
    flag(
        "--index", "Evidence", "Take grades from this folder of bundles. Also LITMUS_INDEX.", "DIR"
    ),
]


def settings_with(index: Path | None) -> Settings:
    settings = Settings.from_env()
    return structs.replace(settings, index=index or settings.index)


def print_skipped(skipped: Iterable[str]) -> None:
    for reason in skipped:
        print_note(f"warning: left out of the index: {visible(reason, 500)}")
