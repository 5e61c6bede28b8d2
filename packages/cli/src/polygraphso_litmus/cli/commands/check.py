"""`check`: a server's published grade."""

from collections.abc import Iterator
from typing import Annotated

import typer

from polygraphso_litmus.agent.published import Lookup, PublishedDetail
from polygraphso_litmus.cli.index_flag import IndexFlag, print_skipped, settings_with
from polygraphso_litmus.cli.run_flags import JsonFlag
from polygraphso_litmus.cli.terminal import print_json, styled, styled_grade
from polygraphso_litmus.core.bundle import CATEGORY_TITLES
from polygraphso_litmus.core.quoting import visible


def command(
    ref: Annotated[str, typer.Argument(metavar="REF", help="Such as npm/@acme/notes@1.2.0.")],
    index: IndexFlag = None,
    as_json: JsonFlag = False,
) -> None:
    """Look up a server's published grade, without running it.

    Exits with 0 for any grade and for a miss, and with 3 when the index cannot be reached.
    """
    from polygraphso_litmus.agent.library import check_server

    lookup = check_server(ref, settings=settings_with(index))
    print_skipped(lookup.skipped)
    if as_json:
        print_json(lookup)
    else:
        print("\n".join(_lines(lookup)))


def _lines(lookup: Lookup) -> Iterator[str]:
    ref = visible(lookup.server_ref or "")  # Not as typed, since a URL may hold a token.
    if lookup.polygraph is None:
        yield f"{ref}: not available, as no grade is published"
        if lookup.message:
            yield f"  {visible(lookup.message, 500)}"
    else:
        yield ref
        whose = " (of another version)" if lookup.version_match is False else ""
        yield f"  grade: {styled_grade(lookup.polygraph)}{whose}"
        if lookup.graded_version:
            yield f"  version: {visible(lookup.graded_version, 100)}"
        yield from _detail_lines(lookup.polygraph_detail or PublishedDetail())
        if caveat := lookup.version_caveat():
            yield styled(visible(caveat, 500), "yellow")
    if lookup.exact_grade is None:
        yield f"To grade it yourself: polygraphso-litmus litmus {ref}"


def _detail_lines(detail: PublishedDetail) -> Iterator[str]:
    for code, status in detail.statuses().items():
        yield f"  {code} {CATEGORY_TITLES[code]}: {visible(status, 20)}"
    for label, value in (
        ("why", detail.rationale),
        ("launch", "with its own arguments or settings" if detail.default_launch is False else ""),
        ("graded at", detail.computed_at),
        ("methodology", detail.methodology_version),
        ("fingerprint", detail.tool_defs_fingerprint),
    ):
        if value:
            yield f"  {label}: {visible(value, 500)}"
