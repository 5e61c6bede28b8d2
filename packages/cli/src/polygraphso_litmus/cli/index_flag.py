"""`--index`, for every command that looks a grade up."""

from collections.abc import Iterable
from pathlib import Path
from typing import Annotated

import typer
from msgspec import structs

from polygraphso_litmus.cli.terminal import print_note
from polygraphso_litmus.core.quoting import visible
from polygraphso_litmus.core.settings import Settings

IndexFlag = Annotated[
    Path | None,
    typer.Option(
        "--index",
        metavar="DIR",
        help="Read grades from this folder of bundles, not the service. Also LITMUS_INDEX.",
    ),
]


def settings_with(index: Path | None) -> Settings:
    settings = Settings.from_env()
    return structs.replace(settings, index=index or settings.index)


def print_skipped(skipped: Iterable[str]) -> None:
    for reason in skipped:
        print_note(f"warning: left out of the index: {visible(reason, 500)}")
