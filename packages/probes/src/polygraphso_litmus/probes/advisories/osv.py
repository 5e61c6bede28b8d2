"""The OSV client: batched, paged queries, then the record of each advisory. Import it late."""

import asyncio
from collections.abc import Sequence
from urllib.parse import quote

import httpx
import msgspec

from polygraphso_litmus.core.errors import LitmusError, ServiceError
from polygraphso_litmus.core.jsontext import JsonObject
from polygraphso_litmus.probes.staging.interface import Dependency
from polygraphso_litmus.probes.wire.json_service import send

BATCH_SIZE = 1000  # The most that OSV takes.
_CONCURRENCY = 12


class _Hit(msgspec.Struct):
    id: str


class _Result(msgspec.Struct):
    vulns: list[_Hit] | None = None
    next_page_token: str | None = None


class _Batch(msgspec.Struct):
    results: list[_Result]


class OsvLookup:
    """What was learnt stays in the attributes, also when a request fails or time runs out."""

    def __init__(self, base_url: str, dependencies: Sequence[Dependency]) -> None:
        self.hits: dict[Dependency, set[str]] = {dependency: set() for dependency in dependencies}
        self.unanswered = set(dependencies)  # Until the last page of each has come.
        self.records: dict[str, JsonObject] = {}
        self.failure: str | None = None  # The first one.
        self._base_url = base_url.strip().rstrip("/")
        self._turns = asyncio.Semaphore(_CONCURRENCY)

    def ids(self) -> set[str]:
        return set().union(*self.hits.values())

    async def run(self, client: httpx.AsyncClient) -> None:
        wanted = list(self.hits)
        batches = (
            wanted[start : start + BATCH_SIZE] for start in range(0, len(wanted), BATCH_SIZE)
        )
        await asyncio.gather(*(self._query(client, batch) for batch in batches))
        await asyncio.gather(*(self._fetch(client, id) for id in sorted(self.ids())))

    async def _query(self, client: httpx.AsyncClient, batch: list[Dependency]) -> None:
        pending: dict[Dependency, str | None] = dict.fromkeys(batch)
        seen_pages: set[tuple[Dependency, str | None]] = set()
        try:
            while pending:
                if not seen_pages.isdisjoint(pending.items()):
                    raise ServiceError("OSV sent the same page twice.")
                seen_pages.update(pending.items())
                results = zip(pending, await self._page(client, pending), strict=True)
                pending = {}
                for dependency, result in results:
                    self.hits[dependency].update(hit.id for hit in result.vulns or ())
                    if result.next_page_token:
                        pending[dependency] = result.next_page_token
                    else:
                        self.unanswered.discard(dependency)
        except LitmusError as error:
            self.failure = self.failure or str(error)

    async def _page(
        self, client: httpx.AsyncClient, tokens: dict[Dependency, str | None]
    ) -> list[_Result]:
        queries = [
            {"package": {"ecosystem": it.ecosystem, "name": it.name}, "version": it.version}
            | ({"page_token": token} if token else {})
            for it, token in tokens.items()
        ]
        data = await self._request(client, "querybatch", {"queries": queries})
        try:
            results = msgspec.convert(data, _Batch).results
        except ValueError as error:
            raise ServiceError(f"OSV's answer is malformed: {error}.") from None
        if len(results) != len(queries):
            raise ServiceError(f"OSV gave {len(results)} results for {len(queries)} queries.")
        return results

    async def _fetch(self, client: httpx.AsyncClient, id: str) -> None:
        try:
            record = await self._request(client, f"vulns/{quote(id, safe='', errors='replace')}")
            if not isinstance(record, dict):
                raise ServiceError("OSV sent a record that is not a JSON object.")
            self.records[id] = record
        except LitmusError as error:
            self.failure = self.failure or str(error)

    async def _request(self, client: httpx.AsyncClient, path: str, body: object = None) -> object:
        async with self._turns:
            return (await send(client, f"{self._base_url}/v1/{path}", body)).json()
