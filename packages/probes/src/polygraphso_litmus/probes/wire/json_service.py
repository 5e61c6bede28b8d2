"""JSON requests to an outside service, with retries and a size limit. Import this module late."""

import asyncio
import json
import random
from typing import Any, NamedTuple

import httpx

from polygraphso_litmus.core.errors import ServiceError
from polygraphso_litmus.core.jsontext import parse_json
from polygraphso_litmus.core.quoting import visible
from polygraphso_litmus.probes.wire.http import retry_after

RETRIES = 2
FIRST_PAUSE = 0.3
MAX_BODY_BYTES = 32 * 2**20  # OSV's own limit.


class StatusError(ServiceError):
    """The service answered with an error status. `detail` holds its explanation."""

    status = 0


class Response(NamedTuple):
    host: str
    status: int
    headers: httpx.Headers
    body: bytes

    @property
    def ok(self) -> bool:
        return 200 <= self.status < 300

    def json(self) -> Any:
        """The decoded body. Raises ServiceError, or StatusError for an error status."""
        if not self.ok:
            message = f"{self.host} answered HTTP {self.status}."
            error = StatusError(message, detail=self.explanation() or self._opening())
            error.status = self.status
            raise error
        try:
            return parse_json(self.body.decode("utf-8-sig"))
        except ValueError:
            raise ServiceError(f"{self.host} answered with something other than JSON.") from None

    def explanation(self) -> str | None:
        """The service's own words on an error, if it gave any."""
        try:
            data = parse_json(self._opening())
        except ValueError:
            return None
        match data:
            case {"error": str(said)} | {"error": {"message": str(said)}} | {"message": str(said)}:
                return said
        return None

    def asked_pause(self) -> float | None:
        milliseconds = retry_after({"retry-after": self.headers.get("retry-after-ms", "")})
        return retry_after(self.headers) if milliseconds is None else milliseconds / 1000

    def is_worth_retrying(self) -> bool:
        told = self.headers.get("x-should-retry")
        if not self.ok and told in ("true", "false"):
            return bool(told == "true")
        return self.status in (408, 409, 429) or self.status >= 500

    def _opening(self) -> str:
        return self.body[:10_000].decode(errors="replace")


async def send(
    client: httpx.AsyncClient, url: str, body: Any = None, *, longest_pause: float = 5
) -> Response:
    """POST `body`, or GET without one, and give the last response, whatever its status.

    Raises ServiceError, which names the host but no secret.
    """
    host = _host_of(url)
    attempt = 0
    while True:
        pause = FIRST_PAUSE * 2**attempt * random.uniform(0.75, 1)
        last = attempt == RETRIES
        attempt += 1
        try:
            response = await _send_once(client, url, host, body)
        except httpx.TimeoutException:
            raise ServiceError(f"{host} did not answer in time.") from None
        except (httpx.HTTPError, OSError) as error:
            if last:
                why = visible(str(error), 200).rstrip(".") or type(error).__name__
                raise ServiceError(f"Cannot reach {host}: {why}.") from None
        else:
            pause = response.asked_pause() or pause
            if last or pause > longest_pause or not response.is_worth_retrying():
                return response
        await asyncio.sleep(pause)


def _host_of(url: str) -> str:
    try:
        parsed = httpx.URL(url)
        if parsed.scheme in ("http", "https") and parsed.host and (parsed.port or 0) < 2**16:
            return parsed.netloc.decode()
    except (httpx.InvalidURL, ValueError):
        pass
    raise ServiceError("The service's address is not an http:// or https:// URL.")


async def _send_once(client: httpx.AsyncClient, url: str, host: str, body: Any) -> Response:
    # Escaped to ASCII, which httpx's own encoder is not: a lone surrogate would fail it.
    content = None if body is None else json.dumps(body).encode()
    headers = {"content-type": "application/json"} if content else {}
    method = "POST" if content else "GET"
    async with client.stream(method, url, content=content, headers=headers) as response:
        received = bytearray()
        async for chunk in response.aiter_bytes():
            received += chunk
            if len(received) > MAX_BODY_BYTES:
                raise ServiceError(f"{host} sent more than {MAX_BODY_BYTES >> 20} MiB.")
        return Response(host, response.status_code, response.headers, bytes(received))
