"""JSON over HTTP to the grade index and the RPC node, with limits on time and size."""

import asyncio
import ipaddress
from collections.abc import Mapping
from typing import Any, NamedTuple, TypeVar
from urllib.parse import SplitResult, urlsplit

import msgspec

from polygraphso_litmus.core.errors import ServiceError, UsageError
from polygraphso_litmus.core.jsontext import parse_json
from polygraphso_litmus.core.quoting import visible
from polygraphso_litmus.core.settings import Settings
from polygraphso_litmus.onchain.read import RPC_ADVICE

TIMEOUT = 15
MAX_ANSWER_BYTES = 16 * 2**20
# The pause before each retry, unless the service asks for another.
_PAUSES = (0.25, 0.75)
_LONGEST_PAUSE = 5
_WORTH_RETRYING = (429, 502, 503, 504)
_NOT_JSON = object()

_T = TypeVar("_T")


class _Peer(NamedTuple):
    name: str
    advice: str


_INDEX = _Peer(
    "The grade index",
    "This says nothing about any grade. Try again, check POLYGRAPH_API_URL, or use --index DIR.",
)
_NODE = _Peer("The RPC node", RPC_ADVICE)


class Answer(NamedTuple):
    peer: _Peer
    status: int
    body: Any
    retry_after: float | None

    def explanation(self) -> str:
        """The end of a sentence: the status, and the service's own words if it gave any."""
        match self.body:
            case {"error": str(said)} | {"error": {"message": str(said)}} | {"message": str(said)}:
                return f' (HTTP {self.status}). It says: "{visible(said, 500)}"'
        return f" (HTTP {self.status})."

    def json(self) -> Any:
        name, advice = self.peer
        if self.status == 429:
            wait = f"in {self.retry_after:.0f} s" if self.retry_after else "later"
            raise ServiceError(f"{name} is limiting requests (HTTP 429).", f"Try again {wait}.")
        if not 200 <= self.status < 300:
            raise ServiceError(f"{name} gave no answer{self.explanation()}", advice)
        if self.body is _NOT_JSON:
            raise ServiceError(f"{name} answered with something other than JSON.", advice)
        return self.body

    def read(self, kind: type[_T], if_null: _T | None = None) -> _T:
        if self.json() is None and if_null is not None:
            return if_null
        try:
            return msgspec.convert(self.body, kind)
        except (msgspec.ValidationError, UnicodeError) as error:
            message = f"{self.peer.name} answered in an unknown form: {visible(str(error), 120)}."
            raise ServiceError(message, self.peer.advice) from None


async def ask_index(
    method: str,
    route: str,
    settings: Settings,
    *,
    body: Any = None,
    query: Mapping[str, str | int | None] | None = None,
) -> Answer:
    base = _parsed(settings.api_url, "POLYGRAPH_API_URL")
    if base.scheme != "https" and not is_loopback(base.hostname or ""):
        raise UsageError(
            "POLYGRAPH_API_URL is plain http, which would let anyone on the way forge a grade.",
            "Use https. Only localhost and loopback addresses may use http.",
        )
    url = base._replace(path=base.path.rstrip("/") + route, query="", fragment="").geturl()
    params = {name: value for name, value in (query or {}).items() if value is not None}
    answer = await _send(_INDEX, method, url, settings, json=body, params=params)
    if answer.status == 400:
        raise UsageError(f"The grade index refused the request{answer.explanation()}")
    return answer


async def post_rpc(url: str, request: Any, settings: Settings) -> Any:
    _parsed(url, "The RPC URL")
    return (await _send(_NODE, "POST", url, settings, json=request)).json()


def is_public_index(settings: Settings) -> bool:
    return _parsed(settings.api_url, "POLYGRAPH_API_URL").hostname == "polygraph.so"


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def _parsed(url: str, what: str) -> SplitResult:
    try:
        parts = urlsplit(url.strip())
        if parts.scheme in ("http", "https") and parts.hostname and parts.port != 0:
            return parts
    except ValueError:
        pass
    # The value is left out because such a URL often holds a key.
    raise UsageError(f"{what} is not an http or https URL.", "Correct it or unset it.")


async def _send(peer: _Peer, method: str, url: str, settings: Settings, **request: Any) -> Answer:
    for pause in _PAUSES:
        answer = await _send_once(peer, method, url, settings, request)
        wait = pause if answer.retry_after is None else answer.retry_after
        if answer.status not in _WORTH_RETRYING or wait > _LONGEST_PAUSE:
            return answer
        await asyncio.sleep(wait)
    return await _send_once(peer, method, url, settings, request)


async def _send_once(
    peer: _Peer, method: str, url: str, settings: Settings, request: dict[str, Any]
) -> Answer:
    import httpx

    from polygraphso_litmus.probes.http import async_client, retry_after

    data = bytearray()
    try:
        async with (
            asyncio.timeout(TIMEOUT),
            async_client(settings) as client,
            client.stream(method, url, **request) as response,
        ):
            async for chunk in response.aiter_bytes():
                data += chunk
                if len(data) > MAX_ANSWER_BYTES:
                    message = f"{peer.name} sent more than {MAX_ANSWER_BYTES >> 20} MiB."
                    raise ServiceError(message, peer.advice)
    except TimeoutError:
        raise ServiceError(f"{peer.name} did not answer in {TIMEOUT} s.", peer.advice) from None
    except (httpx.HTTPError, httpx.InvalidURL, UnicodeError) as error:
        why = visible(str(error) or type(error).__name__, 200)
        message = f"{peer.name} at {urlsplit(url).hostname} could not be reached: {why}."
        raise ServiceError(message, peer.advice) from None
    return Answer(peer, response.status_code, _decoded(data), retry_after(response.headers))


def _decoded(data: bytearray) -> Any:
    try:
        return parse_json(data.decode("utf-8-sig"))
    except ValueError:
        return _NOT_JSON
