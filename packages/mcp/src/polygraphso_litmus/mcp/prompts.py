"""The prompts, which clients show as commands."""

import json
from typing import NamedTuple

from mcp import MCPError, types

from polygraphso_litmus.core.quoting import visible

_LONGEST_REF = 1024


class _Prompt(NamedTuple):
    title: str
    argument: str
    tool: str
    report: str


_PROMPTS = {
    "grade": _Prompt(
        "Grade an MCP server",
        "server_ref",
        "run_litmus",
        "the grade, the reason for it, and each category that failed or was skipped",
    ),
    "check": _Prompt(
        "Check a server's published grade",
        "server_ref",
        "check_server",
        "the grade and which version it is for, or that none is published",
    ),
    "grade-skill": _Prompt(
        "Grade an Agent Skill",
        "skill_ref",
        "run_skill_litmus",
        "the safety grade, the findings behind it, and the notes on quality",
    ),
    "check-skill": _Prompt(
        "Check a skill's attestation",
        "skill_ref",
        "verify_skill_attestation",
        "the status, the grade and the attester, or why no attestation is available",
    ),
}


async def list_prompts(context: object, params: object) -> types.ListPromptsResult:
    return types.ListPromptsResult(
        prompts=[
            types.Prompt(
                name=name,
                title=prompt.title,
                description=f"{prompt.title} with {prompt.tool}.",
                arguments=[
                    types.PromptArgument(
                        name=prompt.argument,
                        description=f"The {prompt.argument.removesuffix('_ref')}'s ref.",
                        required=True,
                    )
                ],
            )
            for name, prompt in _PROMPTS.items()
        ]
    )


async def get_prompt(
    context: object, params: types.GetPromptRequestParams
) -> types.GetPromptResult:
    if not (prompt := _PROMPTS.get(params.name)):
        raise MCPError(types.INVALID_PARAMS, f"The prompts are {', '.join(_PROMPTS)}.")
    ref = (params.arguments or {}).get(prompt.argument, "").strip()
    if not 0 < len(ref) <= _LONGEST_REF:
        message = f"Give {prompt.argument}, of 1 to {_LONGEST_REF} characters."
        raise MCPError(types.INVALID_PARAMS, message)
    literal = json.dumps(visible(ref), ensure_ascii=False)
    text = f"Use {prompt.tool} with {prompt.argument} {literal}. Then tell me {prompt.report}."
    return types.GetPromptResult(
        description=prompt.title,
        messages=[types.PromptMessage(role="user", content=types.TextContent(text=text))],
    )
