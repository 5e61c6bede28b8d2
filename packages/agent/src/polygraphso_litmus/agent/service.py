"""Asking the grade index and the RPC node, and explaining their failures."""

import asyncio
import ipaddress
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar
from urllib.parse import SplitResult, urlencode, urlsplit

import msgspec

from polygraphso_litmus.core.errors import ServiceError, UsageError
from polygraphso_litmus.core.quoting import visible
from polygraphso_litmus.core.settings import Settings
from polygraphso_litmus.onchain.read import RPC_ADVICE

if TYPE_CHECKING:
    from polygraphso_litmus.probes.wire.json_service import Response

TIMEOUT = 20  # For one question, retries included.

_T = TypeVar("_T")


class _Peer(NamedTuple):
    name: str
    advice: str

    def failure(self, why: str) -> ServiceError:
        return ServiceError(f"{self.name} {why}", self.advice)


_INDEX = _Peer(
    "The grade index",
    "This says nothing about any grade. Try again, check POLYGRAPH_API_URL, or use --index DIR.",
)
_NODE = _Peer("The RPC node", RPC_ADVICE)


class Answer(NamedTuple):
    peer: _Peer
    response: "Response"

    @property
    def status(self) -> int:
        return self.response.status

    def explanation(self) -> str:
        """The end of a sentence: the status, and the service's own words if it gave any."""
        said = self.response.explanation()
        return f" (HTTP {self.status})." + (f' It says: "{visible(said, 500)}"' if said else "")

    def json(self) -> Any:
        if self.status == 429:
            pause = self.response.asked_pause()
            advice = f"Try again in {pause:.0f} s." if pause else "Try again later."
            raise ServiceError(f"{self.peer.name} is limiting requests (HTTP 429).", advice)
        if not self.response.ok:
            raise self.peer.failure(f"gave no answer{self.explanation()}")
        try:
            return self.response.json()
        except ServiceError:
            raise self.peer.failure("answered with something other than JSON.") from None

    def read(self, kind: type[_T], if_null: _T | None = None) -> _T:
        data = self.json()
        if data is None and if_null is not None:
            return if_null
        try:
            return msgspec.convert(data, kind)
        except (msgspec.ValidationError, UnicodeError) as error:
            why = f"answered in an unknown form: {visible(str(error), 120)}."
            raise self.peer.failure(why) from None


async def ask_index(
    route: str,
    settings: Settings,
    *,
    body: Any = None,
    query: Mapping[str, str | int | None] | None = None,
) -> Answer:
    """POST `body`, or GET without one."""
    base = _parsed(settings.api_url, "POLYGRAPH_API_URL")
    if base.scheme != "https" and not is_strictly_loopback(base.hostname or ""):
        raise UsageError(
            "POLYGRAPH_API_URL is plain http, which would let anyone on the way forge a grade.",
            "Use https. Only localhost and loopback addresses may use http.",
        )
    given = {name: value for name, value in (query or {}).items() if value is not None}
    path, pairs = base.path.rstrip("/") + route, urlencode(given, errors="replace")
    url = base._replace(path=path, query=pairs, fragment="").geturl()
    answer = await _ask(_INDEX, url, body, settings)
    if answer.status == 400:
        raise UsageError(f"The grade index refused the request{answer.explanation()}")
    return answer


async def post_rpc(url: str, request: Any, settings: Settings) -> Any:
    return (await _ask(_NODE, _parsed(url, "The RPC URL").geturl(), request, settings)).json()


def is_public_index(settings: Settings) -> bool:
    return _parsed(settings.api_url, "POLYGRAPH_API_URL").hostname == "polygraph.so"


def is_strictly_loopback(host: str) -> bool:
    """Unlike `knowledge.addresses.is_loopback`, not 0.0.0.0 or a name that DNS could answer."""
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


async def _ask(peer: _Peer, url: str, body: Any, settings: Settings) -> Answer:
    from polygraphso_litmus.probes.wire.http import async_client
    from polygraphso_litmus.probes.wire.json_service import send

    try:
        async with asyncio.timeout(TIMEOUT), async_client(settings) as client:
            return Answer(peer, await send(client, url, body))
    except TimeoutError:
        raise peer.failure(f"did not answer in {TIMEOUT} s.") from None
    except ServiceError as error:
        raise peer.failure(f"gave no answer. {error.message}") from None
