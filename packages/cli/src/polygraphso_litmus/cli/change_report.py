"""The differences between two bundles as text."""

from collections.abc import Iterator, Sequence

from polygraphso_litmus.core.quoting import visible
from polygraphso_litmus.probes.evidence.diff import Change

_SHORT = 60
_LEAD_IN = 40


def change_lines(changes: Sequence[Change]) -> Iterator[str]:
    for change in changes:
        subject = visible(f"{change.area} {change.subject}".strip(), 200)
        if change.before is None or change.after is None:
            sign = "+" if change.before is None else "-"
            value = visible(change.before or change.after or "", 200)
            yield f"{sign} {subject}: {value}" if value else f"{sign} {subject}"
        elif max(len(change.before), len(change.after)) <= _SHORT:
            yield f"~ {subject}: {visible(change.before)} -> {visible(change.after)}"
        else:
            # Long text is shown from just before its first difference.
            start = max(_common_length(change.before, change.after) - _LEAD_IN, 0)
            yield f"~ {subject}"
            for label, text in (("was", change.before), ("now", change.after)):
                yield f"    {label}: {'…' if start else ''}{visible(text[start:], 400)}"


def _common_length(first: str, second: str) -> int:
    unequal = (at for at, (a, b) in enumerate(zip(first, second, strict=False)) if a != b)
    return next(unequal, min(len(first), len(second)))
