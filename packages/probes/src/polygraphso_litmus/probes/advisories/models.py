"""Judges that ask a model over HTTP: Anthropic's Messages API, and OpenAI-compatible chat."""

import asyncio
from abc import ABC, abstractmethod
from typing import Any, ClassVar

from polygraphso_litmus.core.errors import LitmusError, ServiceError, UsageError
from polygraphso_litmus.core.jsontext import JsonObject
from polygraphso_litmus.core.quoting import shortened
from polygraphso_litmus.core.settings import Settings
from polygraphso_litmus.probes.advisories.prompts import REPLY_SCHEMA

ANTHROPIC_VERSION = "2026-10-21"
_MAX_TOKENS = 4096  # A reply needs a few hundred, but reasoning models count their thinking too.
_REJECTED = (400, 413, 422)
_SHORTEST_SECRET = 8  # Local servers are given placeholders such as "x", which are everywhere.


class ReplyError(LitmusError):
    """The service works, but this one question got no answer that can be trusted."""


class ModelJudge(ABC):
    timeout = None  # It keeps to LITMUS_LLM_TIMEOUT itself.
    provider: ClassVar[str]
    key_variable: ClassVar[str]
    _PATH: ClassVar[str]
    _HEADERS: ClassVar[dict[str, str]] = {}
    # The optional parts of a request, best first. A model that rejects one gets the next.
    _DIALECTS: ClassVar[tuple[JsonObject, ...]]

    def __init__(self, model: str, base_url: str, key: str | None, settings: Settings) -> None:
        self.model = model
        self.id = f"{self.provider}:{model}"
        self._seconds = settings.llm_timeout
        self._url = base_url.strip().rstrip("/").removesuffix(self._PATH) + self._PATH
        self._key = (key or "").strip()
        self._settings = settings
        self._dialect = 0

    async def __call__(self, system: str, user: str) -> str:
        body = {"model": self.model, **self._messages(system, user)}
        try:
            data = await asyncio.wait_for(self._post(body), self._seconds)
        except TimeoutError:
            advice = "For a slow model, raise LITMUS_LLM_TIMEOUT."
            raise ServiceError(f"No reply within {self._seconds:g} s.", advice) from None
        try:
            text = self._text_of(data)
        except (LookupError, TypeError, AttributeError):
            raise ServiceError(f"The answer is not in the {self.provider} format.") from None
        return self._redacted(text)

    @abstractmethod
    def _messages(self, system: str, user: str) -> JsonObject: ...

    @abstractmethod
    def _text_of(self, data: Any) -> str: ...

    async def _post(self, body: JsonObject) -> Any:
        from polygraphso_litmus.probes.wire.http import async_client
        from polygraphso_litmus.probes.wire.json_service import StatusError, send

        dialect = self._dialect
        cause = None  # A complaint that names no option outranks later ones that do.
        # The limit is on the whole question, so the client's own must not come first.
        async with async_client(self._settings, 2 * self._seconds) as client:
            client.headers.update(self._HEADERS | self._authorization())
            while True:
                request = body | self._DIALECTS[dialect]
                response = await send(client, self._url, request, longest_pause=self._seconds / 2)
                try:
                    data = response.json()
                except StatusError as error:
                    if error.status not in _REJECTED:
                        raise self._explained(error.status, error) from None
                    named = [field for field in self._DIALECTS[dialect] if field in error.detail]
                    cause = cause if named else error
                    if (plainer := self._plainer(dialect, named)) is None:
                        raise self._explained(error.status, cause or error) from None
                    dialect = plainer
                else:
                    self._dialect = dialect
                    return data

    def _plainer(self, dialect: int, named: list[str]) -> int | None:
        """The next dialect that changes the named options; with none named, the plainest."""
        sent = self._DIALECTS[dialect]
        later = range(dialect + 1, len(self._DIALECTS))
        for index in later if named else later[-1:]:
            if all(self._DIALECTS[index].get(field) != sent[field] for field in named):
                return index
        return None

    def _authorization(self) -> dict[str, str]:
        if not (self._key.isascii() and self._key.isprintable()):
            raise UsageError(f"{self.key_variable} holds a character that no key has.", "Reset it.")
        return {"authorization": f"Bearer {self._key}"} if self._key else {}

    def _explained(self, status: int, error: LitmusError) -> LitmusError:
        said = shortened(" ".join(self._redacted(error.detail).split()), 200)
        message = f'{error.message} It said "{said}".' if said else error.message
        if status in (401, 403):
            return ServiceError(message, f"Check {self.key_variable}.")
        if status == 404:
            return ServiceError(message, "Check the model's name and the base URL.")
        return ReplyError(message) if status in _REJECTED else ServiceError(message)

    def _redacted(self, text: str) -> str:
        return text.replace(self._key, "[key]") if len(self._key) >= _SHORTEST_SECRET else text


class AnthropicJudge(ModelJudge):
    provider = "anthropic"
    key_variable = "ANTHROPIC_API_KEY"
    _PATH = "/v1/messages"
    _HEADERS = {"anthropic-version": ANTHROPIC_VERSION}
    _DIALECTS = ({"output_config": {"format": {"type": "json_schema", "schema": REPLY_SCHEMA}}}, {})

    def _messages(self, system: str, user: str) -> JsonObject:
        messages = [{"role": "user", "content": user}]
        return {"max_tokens": _MAX_TOKENS, "system": system, "messages": messages}

    def _text_of(self, data: Any) -> str:
        if (stop := data.get("stop_reason")) in (
            "max_tokens",
            "refusal",
            "model_context_window_exceeded",
            "schema_enforcement_failed",
        ):
            raise ReplyError(f"The model stopped early ({stop}).")
        return "".join(block["text"] for block in data["content"] if block["type"] == "text")


_SCHEMA = {"name": "judgement", "schema": REPLY_SCHEMA, "strict": True}


class OpenAIJudge(ModelJudge):
    provider = "openai-compat"
    key_variable = "LITMUS_LLM_API_KEY"
    _PATH = "/chat/completions"
    # OpenAI's reasoning models refuse `max_tokens`, and some other servers know nothing else.
    _DIALECTS = tuple(
        {limit: _MAX_TOKENS} | structure
        for limit in ("max_completion_tokens", "max_tokens")
        for structure in (
            {"response_format": {"type": "json_schema", "json_schema": _SCHEMA}},
            {"response_format": {"type": "json_object"}},
            dict[str, Any](),
        )
    )

    def _messages(self, system: str, user: str) -> JsonObject:
        messages = [{"role": "system", "content": system}, {"role": "user", "content": user}]
        return {"messages": messages}

    def _text_of(self, data: Any) -> str:
        choice = data["choices"][0]
        if (stop := choice.get("finish_reason")) in ("length", "content_filter"):
            raise ReplyError(f"The model stopped early ({stop}).")
        content = choice["message"].get("content")
        if choice["message"].get("refusal") or not isinstance(content, str):
            raise ReplyError("The model refused, or gave no text.")
        return content
