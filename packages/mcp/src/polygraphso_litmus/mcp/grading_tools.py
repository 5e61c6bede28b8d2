"""The tools that grade. An agent writes their arguments, and it may have been manipulated."""

from typing import Annotated

from msgspec import Meta

from polygraphso_litmus.agent.identity import MAX_REF_LENGTH
from polygraphso_litmus.core.errors import ConsentError, SignInRequiredError, UsageError
from polygraphso_litmus.core.options import Progress, RunOptions, parse_env_pairs
from polygraphso_litmus.core.refs import TARGET_FORMS
from polygraphso_litmus.mcp.summaries import (
    ServerSummary,
    SkillSummary,
    server_summary,
    skill_summary,
)
from polygraphso_litmus.mcp.tool import Answer, Arguments, Call, Tool, Unjudged
from polygraphso_litmus.probes.advisories.judge import judge_skill, judge_surface
from polygraphso_litmus.probes.advisories.types import Judge

_SIGN_IN = (
    "The server needs sign-in, so it has no grade yet. It can be graded with a token in bearer, "
    "or with interactive_auth if the user agrees to sign in through their browser."
)

_Line = Annotated[str, Meta(max_length=8192)]


class _ServerRun(Arguments, frozen=True):
    server_ref: Annotated[
        str,
        Meta(
            min_length=1,
            max_length=MAX_REF_LENGTH,
            description=f"{TARGET_FORMS}.",
            examples=["pypi/mcp-server-time"],
        ),
    ]
    bearer: (
        Annotated[
            str, Meta(min_length=1, max_length=8192, description="A token for a remote server.")
        ]
        | None
    ) = None
    header: Annotated[
        list[_Line], Meta(max_length=20, description="For a remote server, each as Name: value.")
    ] = []
    interactive_auth: Annotated[
        bool, Meta(description="Open the user's browser if a remote server asks for sign-in.")
    ] = False
    server_args: Annotated[
        list[_Line], Meta(max_length=50, description="The server's launch arguments.")
    ] = []
    server_env: Annotated[
        list[_Line], Meta(max_length=50, description="The server's variables, each as NAME=value.")
    ] = []
    entry: (
        Annotated[
            str,
            Meta(min_length=1, max_length=512, description="The file to launch, in the package."),
        ]
        | None
    ) = None
    timeout_seconds: Annotated[
        int, Meta(ge=1, le=3600, description="The time allowed for exercising the server.")
    ] = 900
    unsafe_host_exec: Annotated[
        bool,
        Meta(description="Run with no sandbox. Refused unless the operator has allowed it."),
    ] = False


class _SkillRun(Arguments, frozen=True):
    skill_ref: Annotated[
        str,
        Meta(
            min_length=1,
            max_length=1024,
            description=(
                "The path of a skill's folder; github/owner/repo, with an optional #path and "
                "@commit; or a GitHub URL."
            ),
            examples=["github/anthropics/skills#skills/pdf"],
        ),
    ]


async def _run_server(run: _ServerRun, call: Call) -> Answer | Unjudged:
    from polygraphso_litmus.probes.review import review_server
    from polygraphso_litmus.probes.staging.sources import require_trusted

    if not call.settings.allow_private_targets:  # An agent may be passing on a stranger's words.
        require_trusted(run.server_ref, "The call", call.settings)
    options = _options(run, call)
    notices: list[str] = []

    def progress(event: Progress) -> None:
        if event.step == "notice":
            notices.append(event.message)
        call.progress(event)

    progress(Progress("sandbox", "preparing"))
    try:
        review = await review_server(
            run.server_ref, options, call.settings, progress, audit=True, judge=None
        )
    except SignInRequiredError:
        if options.oauth or options.headers:
            raise
        return Answer(ServerSummary("sign_in_required", _SIGN_IN), _SIGN_IN)
    bundle, surface = review.graded.bundle, review.graded.transcript.surface
    audit = review.advisories.dependency_audit

    async def answer(judge: Judge | None) -> Answer:
        judged = await judge_surface(surface, judge, bundle, call.progress) if judge else None
        return Answer(server_summary(bundle, notices, audit, judged))

    return Unjudged(answer)


async def _run_skill(run: _SkillRun, call: Call) -> Unjudged:
    from polygraphso_litmus.probes.skill_harness import grade_skill

    skill = await grade_skill(run.skill_ref, call.settings)

    async def answer(judge: Judge | None) -> Answer:
        judged = await judge_skill(skill.text, judge) if judge and skill.text else None
        return Answer(skill_summary(skill.safety, skill.quality, judged))

    return Unjudged(answer)


def _options(run: _ServerRun, call: Call) -> RunOptions:
    from polygraphso_litmus.probes.wire.headers import parse_headers

    if run.unsafe_host_exec and not call.allow_host_exec:
        raise ConsentError(
            "unsafe_host_exec is not allowed here, and nothing was run.",
            "Only the operator can allow it, by starting this server with "
            "--allow-unsafe-host-exec. Without the argument, the target runs in a sandbox.",
        )
    if "\0" in run.server_ref:
        raise UsageError("server_ref holds a NUL character.", "Remove it.")
    return RunOptions(
        unsafe_host_exec=run.unsafe_host_exec,
        timeout=run.timeout_seconds,
        server_args=run.server_args,
        server_env=parse_env_pairs(run.server_env),  # Never filled in from our own environment.
        entry=run.entry,
        headers=parse_headers(run.bearer, run.header),
        oauth=run.interactive_auth,
    )


GRADING_TOOLS = (
    Tool(
        name="run_litmus",
        title="Grade an MCP server",
        description=(
            "Grades an MCP server from A to F by using it. A package or local file is installed "
            "and run in a sealed sandbox, where all of its tools are called. A remote server is "
            "called where it is, apart from its state-changing tools. The checks cover prompt "
            "injection, network use, secret leaks and bad input. It can take a few minutes."
        ),
        takes=_ServerRun,
        gives=ServerSummary,
        run=_run_server,
        read_only=False,
        idempotent=False,
        runs_target=True,
    ),
    Tool(
        name="run_skill_litmus",
        title="Grade an Agent Skill",
        description=(
            "Grades an Agent Skill from A to F by reading its files, none of which is run. The "
            "checks cover prompt injection, data theft and dangerous commands. Notes on the "
            "skill's quality come separately and do not affect the grade."
        ),
        takes=_SkillRun,
        gives=SkillSummary,
        run=_run_skill,
        read_only=True,
        idempotent=False,
    ),
)
