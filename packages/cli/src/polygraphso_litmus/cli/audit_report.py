"""What `audit` prints."""

from collections.abc import Iterator, Sequence
from typing import TypeVar

from polygraphso_litmus.audit.engine.record import Audit, AuditAction, AuditedTarget, AuditFinding
from polygraphso_litmus.audit.reports.audit_wording import headline, problem_of, steps_of
from polygraphso_litmus.cli.terminal import (
    SEVERITY_STYLES,
    print_json,
    print_note,
    redraw,
    styled,
    styled_grade,
    table,
)
from polygraphso_litmus.core.quoting import visible
from polygraphso_litmus.core.wording import counted

_ACTIONS = 15
_LINES = 4  # Of one action, or for one reason.
_T = TypeVar("_T")


def show_progress(text: str) -> None:
    """Only at a terminal. The result repeats what matters."""
    redraw(visible(text))


def print_audit(audit: Audit, *, as_json: bool, in_full: bool, user: bool) -> None:
    redraw("")
    if as_json:
        print_json(audit)
    else:
        print(*_Lines(in_full).of(audit), sep="\n", flush=True)
    for warning in audit.warnings:
        print_note(f"warning: {visible(warning, 500)}")
    if not audit.targets and not user:
        print_note("Add --user to search the clients installed on this machine.")


class _Lines:
    def __init__(self, in_full: bool) -> None:
        self._in_full = in_full

    def of(self, audit: Audit) -> Iterator[str]:
        for part in (
            self._actions(audit.actions),
            self._table(audit.targets),
            self._not_checked([one for one in audit.targets if not one.checked]),
            self._waived([one for one in audit.findings if one.waived]),
        ):
            if lines := list(part):
                yield from (*lines, "")
        yield headline(audit)

    def _actions(self, actions: Sequence[AuditAction]) -> Iterator[str]:
        for number, action in enumerate(self._first(actions, _ACTIONS), 1):
            severity = styled(f"[{action.severity}]", SEVERITY_STYLES[action.severity])
            yield from [""] * (number > 1)
            yield f"{number:>2}. {styled(visible(action.title, 200), 'bold')} {severity}"
            steps = steps_of(action)
            for step in self._first(steps, _LINES):
                yield f"    {visible(step.file, 300)}:{step.line}"
                yield f"      {visible(problem_of(step), 500)}"
                yield f"      -> {visible(step.fix, 400)}"
            yield from self._rest(steps, _LINES, "    ")
        yield from self._rest(actions, _ACTIONS, "")

    def _table(self, targets: Sequence[AuditedTarget]) -> list[str]:
        """Skills and settings are many, so those that pass are only counted."""
        rows = [["Grade", "Kind", "Name", "Clients", "Target"]]
        for one in targets:
            is_many = one.kind in ("skill", "settings") and one.verdict != "FAIL"
            if self._in_full or (one.grade and not is_many):
                target = " ".join([one.name, *one.args]) if one.label != one.name else ""
                cells = (one.kind, one.label, ", ".join(one.clients), target)
                rows.append([styled_grade(one.grade), *(visible(cell, 100) for cell in cells)])
        return table(rows) if rows[1:] else []

    def _not_checked(self, targets: Sequence[AuditedTarget]) -> Iterator[str]:
        by_reason: dict[str, list[AuditedTarget]] = {}
        for target in targets:
            by_reason.setdefault(target.reason, []).append(target)
        if targets:
            yield styled(f"Not checked: {counted(len(targets), 'target')}", "yellow")
        for reason, group in by_reason.items():
            yield f"  {visible(reason, 600)}"
            for one in self._first(group, _LINES):
                at = next((f" ({it.file}:{it.line})" for it in one.places if it.line), "")
                yield f"    {one.kind} {visible(one.label + at, 300)}"
            yield from self._rest(group, _LINES, "    ")

    def _waived(self, findings: Sequence[AuditFinding]) -> Iterator[str]:
        """Never cut short: the waivers may have come with a stranger's repository."""
        if findings:
            yield styled(f"Waived: {counted(len(findings), 'finding')}", "yellow")
        for one in findings:
            yield f"  {visible(one.file, 300)}:{one.line}: {visible(problem_of(one), 300)}"
            yield f"    Reason: {visible(one.waived or '', 300)}"

    def _first(self, items: Sequence[_T], count: int) -> Sequence[_T]:
        return items if self._in_full else items[:count]

    def _rest(self, items: Sequence[object], count: int, indent: str) -> Iterator[str]:
        if len(items) > count and not self._in_full:
            yield f"{indent}and {len(items) - count} more, which --all shows"
