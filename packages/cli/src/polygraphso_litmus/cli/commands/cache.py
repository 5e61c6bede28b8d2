"""The `cache` command."""

import time
from enum import StrEnum
from typing import TYPE_CHECKING, Annotated

import typer

from polygraphso_litmus.cli.run_flags import JsonFlag
from polygraphso_litmus.cli.terminal import print_json, styled, table
from polygraphso_litmus.core.errors import UsageError
from polygraphso_litmus.core.quoting import visible
from polygraphso_litmus.core.settings import Settings
from polygraphso_litmus.core.wording import counted

if TYPE_CHECKING:
    from polygraphso_litmus.probes.staging.cache import Entry, StageCache

_DAY = 86_400


class Action(StrEnum):
    SHOW = "show"
    PRUNE = "prune"


def command(
    action: Annotated[Action, typer.Argument(help="What to do with the stages.")] = Action.SHOW,
    matching: Annotated[
        str, typer.Argument(help="Only stages with this in their name.", show_default=False)
    ] = "",
    older_than: Annotated[
        int, typer.Option(min=0, max=36_500, metavar="DAYS", help="Only stages unused this long.")
    ] = 0,
    as_json: JsonFlag = False,
) -> None:
    """Show or prune the packages that were staged for grading.

    Pruning is safe beside running grades: a stage that is in use stays. With no name to
    match, it also forgets the grades that `audit` has kept.
    """
    from polygraphso_litmus.audit.engine.cache import GradeCache
    from polygraphso_litmus.probes.staging.cache import StageCache

    cache = StageCache(Settings.from_env().cache_dir)
    now = time.time()
    chosen = [
        entry
        for entry in sorted(cache.entries(), key=lambda entry: entry.title)
        if matching.lower() in entry.title.lower() and max(now - entry.used, 0) >= older_than * _DAY
    ]
    if action is Action.PRUNE:
        _prune(cache, chosen, as_json)
        if not matching:
            GradeCache(cache.folder).prune(older_than * _DAY)
    elif as_json:
        print_json({"folder": str(cache.folder), "stages": [_described(one) for one in chosen]})
    else:
        _show(cache, chosen, now)


def _show(cache: "StageCache", entries: "list[Entry]", now: float) -> None:
    rows = [
        (visible(one.title), _size(one.size), _age(now - one.used), one.runtime) for one in entries
    ]
    if rows:
        heading, *lines = table([("Stage", "Size", "Last used", "Runtime"), *rows])
        print(styled(heading, "bold"), *lines, "", sep="\n")
    print(f"{_total(entries)} in {visible(str(cache.folder))}")


def _prune(cache: "StageCache", entries: "list[Entry]", as_json: bool) -> None:
    try:
        removed = [entry for entry in entries if cache.discard(entry.name)]
        cache.sweep()
    except OSError as error:
        message = f"Cannot prune {cache.folder}: {error.strerror}."
        raise UsageError(message, "Check its permissions, and LITMUS_CACHE_DIR.") from None
    in_use = [entry for entry in entries if entry not in removed]
    if as_json:
        print_json({"removed": [*map(_described, removed)], "inUse": [*map(_described, in_use)]})
        return
    print(f"Removed {_total(removed)}.")
    for entry in in_use:
        print(f"Kept {visible(entry.title)}: a running grade is using it.")


def _described(entry: "Entry") -> dict[str, object]:
    used = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(entry.used))
    return {"stage": entry.title, "runtime": entry.runtime, "bytes": entry.size, "lastUsed": used}


def _total(entries: "list[Entry]") -> str:
    return f"{counted(len(entries), 'stage')} ({_size(sum(entry.size for entry in entries))})"


def _size(size: int) -> str:
    return f"{size / 1e9:.1f} GB" if size >= 1e9 else f"{size / 1e6:.1f} MB"


def _age(seconds: float) -> str:
    days = int(seconds // _DAY)
    return "today" if days < 1 else "yesterday" if days == 1 else f"{days} days ago"
