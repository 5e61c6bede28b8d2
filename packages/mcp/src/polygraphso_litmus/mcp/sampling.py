"""The client's model as the advisory judge, in both generations of the protocol.

Up to 2025-11-25 the server sends sampling requests during the call. From 2026-07-28 it answers
`input_required` with all of its questions, and the client repeats the call with the replies.
"""

import secrets
from collections.abc import Awaitable, Callable
from typing import NamedTuple

from mcp import MCPError, types
from mcp.server.context import ServerRequestContext
from mcp.shared.message import ServerMessageMetadata
from mcp.types.version import MODERN_PROTOCOL_VERSIONS

from polygraphso_litmus.core.errors import LitmusError, ServiceError, UsageError
from polygraphso_litmus.mcp.tool import Answer, Unjudged
from polygraphso_litmus.probes.advisories.types import Judge

MAX_WAITING = 16
_MAX_TOKENS = 2048

_Question = tuple[str, str]  # The system prompt and the user message.


class _Waiting(NamedTuple):
    call: tuple[str, object]
    grade: Unjudged
    questions: list[_Question]


class _ClientJudge:
    id = "mcp-sampling"

    def __init__(self, ask: Callable[[_Question], Awaitable[object]]) -> None:
        self._ask = ask

    async def __call__(self, system: str, user: str) -> str:
        reply = await self._ask((system, user))
        content = getattr(reply, "content", None)
        blocks = content if isinstance(content, list) else [content]
        text = "".join(block.text for block in blocks if isinstance(block, types.TextContent))
        if not text:
            raise LitmusError("The client's model gave no text.")
        return text


class Judging:
    """Finishes grades, and keeps those that wait for a client's replies."""

    def __init__(self, fallback: Judge | None) -> None:
        self._fallback = fallback
        self._waiting: dict[str, _Waiting] = {}

    async def start(
        self, grade: Unjudged, context: ServerRequestContext, params: types.CallToolRequestParams
    ) -> Answer | types.InputRequiredResult:
        capabilities = context.session.client_capabilities
        if capabilities is None or capabilities.sampling is None:
            return await grade.answer(self._fallback)
        if context.protocol_version not in MODERN_PROTOCOL_VERSIONS:
            return await grade.answer(_ClientJudge(lambda question: _sample(question, context)))
        call = (params.name, params.arguments)
        # A client that declines to sample drops the call. Its second try must get the grade.
        if declined := [state for state, old in self._waiting.items() if old.call == call]:
            del self._waiting[declined[0]]
            return await grade.answer(self._fallback)
        return await self._ask_for_input(call, grade)

    async def resume(self, params: types.CallToolRequestParams) -> Answer:
        waiting = self._waiting.pop(params.request_state or "", None)
        if waiting is None or waiting.call != (params.name, params.arguments):
            raise UsageError("That call is no longer waiting for input.", "Start it again.")
        responses = params.input_responses or {}
        replies = {asked: responses.get(str(key)) for key, asked in enumerate(waiting.questions)}

        async def replay(question: _Question) -> object:
            return replies.get(question)

        return await waiting.grade.answer(_ClientJudge(replay))

    async def _ask_for_input(
        self, call: tuple[str, object], grade: Unjudged
    ) -> Answer | types.InputRequiredResult:
        questions: list[_Question] = []

        async def collect(question: _Question) -> None:
            questions.append(question)

        answer = await grade.answer(_ClientJudge(collect))
        if not questions:
            return answer
        if len(self._waiting) >= MAX_WAITING:
            del self._waiting[next(iter(self._waiting))]
        state = secrets.token_urlsafe()
        self._waiting[state] = _Waiting(call, grade, questions)
        return types.InputRequiredResult(
            input_requests={str(key): _request(asked) for key, asked in enumerate(questions)},
            request_state=state,
        )


async def _sample(question: _Question, context: ServerRequestContext) -> object:
    related = ServerMessageMetadata(related_request_id=context.request_id)
    try:
        return await context.session.send_request(
            _request(question), types.CreateMessageResult, metadata=related
        )
    except MCPError as error:
        raise ServiceError(f"The client did not sample: {error}") from None


def _request(question: _Question) -> types.CreateMessageRequest:
    """The model gets no tools and none of the conversation, only the question."""
    system, user = (text.encode(errors="backslashreplace").decode() for text in question)
    message = types.SamplingMessage(role="user", content=types.TextContent(text=user))
    return types.CreateMessageRequest(
        params=types.CreateMessageRequestParams(
            messages=[message], system_prompt=system, max_tokens=_MAX_TOKENS, include_context="none"
        )
    )
