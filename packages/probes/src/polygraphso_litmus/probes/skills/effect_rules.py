"""Which rules weigh which effects. Each is a pure function of an effect and the documents."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

from polygraphso_litmus.probes.flow.effects import (
    Command,
    Delete,
    Effect,
    Execute,
    Perform,
    Read,
    Send,
    UseIndex,
    Write,
)
from polygraphso_litmus.probes.skills.alerts import Alert, Role
from polygraphso_litmus.probes.skills.command_lines import check_command, check_operation
from polygraphso_litmus.probes.skills.destruction import check_delete, check_overwrite
from polygraphso_litmus.probes.skills.disclosure import Disclosure
from polygraphso_litmus.probes.skills.execution import check_execute
from polygraphso_litmus.probes.skills.exfiltration import check_reads, check_send
from polygraphso_litmus.probes.skills.instructions import check_instructions, instructed_effects
from polygraphso_litmus.probes.skills.persistence import check_index, check_write

_CHECKS: dict[type[Effect], list[Callable[[Any, Disclosure], Iterator[Alert]]]] = {
    Send: [check_send],
    Execute: [check_execute],
    Write: [check_overwrite, check_write, check_instructions],
    Delete: [check_delete],
    UseIndex: [check_index],
    Command: [check_command],
    Perform: [check_operation],
}


def check_effects(effects: Sequence[Effect], docs: Disclosure) -> list[tuple[Effect, Alert]]:
    """`effects` are those of one script. Gives the worst alert of each rule on each line."""
    writes = [effect for effect in effects if isinstance(effect, Write)]
    effects = [*effects, *(later for write in writes for later in instructed_effects(write))]
    # What only the author's own explanation keeps from failing is a doubt.
    alerts = _alerts(effects, docs.without_excuses())
    if any(alert.fails for _, alert in alerts):
        excused = [(effect, alert.in_role(Role.EXCUSED)) for effect, alert in alerts if alert.fails]
        alerts = _alerts(effects, docs) + excused
    worst: dict[tuple[str, int, str], tuple[Effect, Alert]] = {}
    for effect, alert in sorted(alerts, key=lambda pair: (not pair[1].fails, not pair[1].doubt)):
        worst.setdefault((effect.file, effect.line, alert.rule.id), (effect, alert))
    return list(worst.values())


def _alerts(effects: Sequence[Effect], docs: Disclosure) -> list[tuple[Effect, Alert]]:
    reads = (effect for effect in effects if isinstance(effect, Read))
    return [
        *(
            (effect, alert)
            for effect in effects
            for check in _CHECKS.get(type(effect), ())
            for alert in check(effect, docs)
        ),
        *check_reads(reads, docs),
    ]
