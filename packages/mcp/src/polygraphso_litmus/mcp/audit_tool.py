"""The tool that audits a set-up. It writes no report, and calls no server on this machine."""

from typing import Annotated

from msgspec import Meta

from polygraphso_litmus.audit.engine.record import AuditAction, AuditedTarget
from polygraphso_litmus.audit.reports.audit_wording import headline, steps_of
from polygraphso_litmus.audit.reports.subject import TargetKind
from polygraphso_litmus.audit.rules.declared import SETUP_RULES, Verb
from polygraphso_litmus.core.bundle import Grade
from polygraphso_litmus.core.errors import UsageError
from polygraphso_litmus.core.findings import Severity
from polygraphso_litmus.mcp.tool import Answer, Arguments, Call, Result, Tool
from polygraphso_litmus.mcp.untrusted import LINK, NOTICE, quoted, word

_ACTIONS = 15
_STEPS = 5
_TARGETS = 100
_SENTENCES = 300


class _Audit(Arguments, frozen=True):
    project: Annotated[
        str, Meta(min_length=1, max_length=1024, description="The project's folder.")
    ] = "."
    user: Annotated[bool, Meta(description="Also audit the clients installed for the user.")] = (
        False
    )
    static: Annotated[
        bool, Meta(description="Run no server and use no network. It takes seconds.")
    ] = False


class _Step(Result, frozen=True):
    rule: str
    file: str
    line: int
    evidence: str
    fix: str


class _Action(Result, frozen=True):
    verb: Verb
    severity: Severity
    title: str
    steps: list[_Step]
    step_count: int


class _Target(Result, frozen=True):
    kind: TargetKind
    name: str
    grade: Grade | None
    clients: list[str]
    not_checked: str | None


class _Summary(Result, frozen=True):
    summary: str
    passed: bool
    actions: list[_Action]
    action_count: int
    targets: list[_Target]  # Those that failed first, then those that were not checked.
    target_count: int
    waived_count: int
    notice: str = NOTICE


async def _run(asked: _Audit, call: Call) -> Answer:
    from polygraphso_litmus.audit.engine.library import run_audit_async

    if "\0" in asked.project:
        raise UsageError("project holds a NUL character.", "Remove it.")
    audit = await run_audit_async(
        asked.project,
        user=asked.user,
        static=asked.static,
        jobs=2,
        progress=call.progress,
        settings=call.settings,
    )
    targets = sorted(audit.targets, key=lambda it: (it.verdict != "FAIL", it.checked))
    return Answer(
        _Summary(
            summary=headline(audit),
            passed=audit.passed,
            actions=list(map(_action, audit.actions[:_ACTIONS])),
            action_count=len(audit.actions),
            targets=list(map(_target, targets[:_TARGETS])),
            target_count=len(targets),
            waived_count=sum(finding.waived is not None for finding in audit.findings),
        )
    )


def _action(action: AuditAction) -> _Action:
    steps = [
        _Step(it.rule, word(it.file, LINK), it.line, quoted(it.message), quoted(it.fix, _SENTENCES))
        for it in steps_of(action)
    ]
    is_ours = action.findings[0].rule in SETUP_RULES  # Any other title has a target's name in it.
    title = action.title if is_ours else quoted(action.title)
    return _Action(action.verb, action.severity, title, steps[:_STEPS], len(steps))


def _target(target: AuditedTarget) -> _Target:
    reason = None if target.checked else quoted(target.reason, _SENTENCES)
    return _Target(target.kind, word(target.label, LINK), target.grade, target.clients, reason)


AUDIT_TOOL = Tool(
    name="run_audit",
    title="Audit a project or this machine",
    description=(
        "Checks the MCP servers, skills, plugins, hooks and client settings that a project or the "
        "user has set up, and lists the changes to make, the most urgent first. Local servers are "
        "run in a sealed sandbox and remote ones are called, which can take minutes the first "
        "time. It edits no config and shows no secret."
    ),
    takes=_Audit,
    gives=_Summary,
    run=_run,
    read_only=False,
    idempotent=False,
    runs_target=True,
)
