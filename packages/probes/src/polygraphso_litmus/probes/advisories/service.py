"""JSON requests to an outside service, with retries and a size limit. Import this module late."""

import asyncio
import json
import random
from typing import Any, NamedTuple

import httpx

from polygraphso_litmus.core.errors import ServiceError
from polygraphso_litmus.core.jsontext import parse_json
from polygraphso_litmus.core.quoting import shortened
from polygraphso_litmus.probes.http import retry_after

RETRIES = 2
FIRST_PAUSE = 0.5
_MAX_BODY_BYTES = 32 * 2**20  # OSV's own limit.


class StatusError(ServiceError):
    """The service answered with an error status. `detail` holds its explanation."""

    status = 0


class _Response(NamedTuple):
    status: int
    headers: httpx.Headers
    body: bytes


async def request_json(
    client: httpx.AsyncClient, url: str, body: Any = None, *, longest_pause: float
) -> Any:
    """POST `body`, or GET without one. Raises ServiceError, which names the host but no secret."""
    host = _host_of(url)
    attempt = 0
    while True:
        backoff = FIRST_PAUSE * 2**attempt * random.uniform(0.75, 1)
        last = attempt == RETRIES
        attempt += 1
        try:
            response = await _send(client, url, body)
        except httpx.TimeoutException:
            raise ServiceError(f"{host} did not answer in time.") from None
        except (httpx.HTTPError, OSError) as error:
            if last:
                why = shortened(str(error), 200).rstrip(".") or type(error).__name__
                raise ServiceError(f"Cannot reach {host}: {why}.") from None
            await asyncio.sleep(backoff)
            continue
        if 200 <= response.status < 300:
            return _decoded(response.body, host)
        pause = _asked_pause(response.headers) or backoff
        if last or pause > longest_pause or not _is_passing(response):
            raise _status_error(response, host)
        await asyncio.sleep(pause)


def _host_of(url: str) -> str:
    try:
        parsed = httpx.URL(url)
        if parsed.scheme in ("http", "https") and parsed.host and (parsed.port or 0) < 2**16:
            return parsed.netloc.decode()
    except (httpx.InvalidURL, ValueError):
        pass
    raise ServiceError("The service's address is not an http:// or https:// URL.")


async def _send(client: httpx.AsyncClient, url: str, body: Any) -> _Response:
    # Escaped to ASCII, which httpx's own encoder is not: a lone surrogate would fail it.
    content = None if body is None else json.dumps(body).encode()
    headers = {"content-type": "application/json"} if content else {}
    method = "POST" if content else "GET"
    async with client.stream(method, url, content=content, headers=headers) as response:
        received = bytearray()
        async for chunk in response.aiter_bytes():
            received += chunk
            if len(received) > _MAX_BODY_BYTES:
                raise ServiceError(f"{_host_of(url)} sent over {_MAX_BODY_BYTES >> 20} MiB.")
        return _Response(response.status_code, response.headers, bytes(received))


def _decoded(body: bytes, host: str) -> Any:
    try:
        return parse_json(body.decode())
    except ValueError:
        raise ServiceError(f"{host} answered with something other than JSON.") from None


def _is_passing(response: _Response) -> bool:
    told = response.headers.get("x-should-retry")
    if told in ("true", "false"):
        return bool(told == "true")
    return response.status in (408, 409, 429) or response.status >= 500


def _asked_pause(headers: httpx.Headers) -> float | None:
    milliseconds = retry_after({"retry-after": headers.get("retry-after-ms", "")})
    return retry_after(headers) if milliseconds is None else milliseconds / 1000


def _status_error(response: _Response, host: str) -> StatusError:
    error = StatusError(f"{host} answered HTTP {response.status}.", detail=_explanation(response))
    error.status = response.status
    return error


def _explanation(response: _Response) -> str:
    """The message of {"error": {"message"}}, {"error"} or {"message"}, or else the body."""
    text = response.body[:10_000].decode(errors="replace")
    try:
        data = parse_json(text)
    except ValueError:
        return text
    for key in ("error", "message"):
        if isinstance(data, dict) and key in data:
            data = data[key]
    return data if isinstance(data, str) else text
