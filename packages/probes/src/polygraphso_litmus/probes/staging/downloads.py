"""The steps that have network. They reach only the user's registries, whatever a target names.

A registry may serve its files from other hosts. Those are learnt from lookups: steps that ask for
one package by name and follow no dependency, so that the registry alone chooses each address.
"""

import json
import os
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path

from msgspec.structs import replace

from polygraphso_litmus.core.errors import StagingError
from polygraphso_litmus.probes.sandbox.interface import Step, StepResult
from polygraphso_litmus.probes.staging import registry_proxy
from polygraphso_litmus.probes.staging.cache import digest
from polygraphso_litmus.probes.staging.context import StagingContext
from polygraphso_litmus.probes.staging.registry_config import RegistryConfig
from polygraphso_litmus.probes.staging.registry_hosts import read_hosts, write_hosts
from polygraphso_litmus.probes.staging.registry_proxy import origin_of

_MOST_HOPS = 5  # From a registry to the host that has the file.
_MOST_SAMPLES = 6


class Downloader:
    def __init__(self, context: StagingContext, config: RegistryConfig) -> None:
        self._context = context
        self._config = config
        name = digest("file hosts", config.tool, config.urls)
        self._learnt = context.settings.cache_dir / "registries" / f"{name}.json"
        named = (
            url if "://" in url else f"https://{url}" for url in context.settings.download_hosts
        )
        known = [*config.urls, *named, *read_hosts(self._learnt).hosts]
        self.origins = set(filter(None, map(origin_of, known)))

    async def look_up(self, doing: str, step: Step) -> StepResult:
        """Only for a step in which the registry chooses every address."""
        for _ in range(_MOST_HOPS):
            result, refused = await self._run(doing, step)
            if not refused:
                return result
            self.origins |= refused
            write_hosts(self._learnt, {*read_hosts(self._learnt).hosts, *refused})
        raise _refusal(doing, refused)

    async def install(
        self, doing: str, step: Step, fetch_one: Callable[[str], Step], packages: Sequence[str]
    ) -> StepResult:
        """`fetch_one` makes a lookup that downloads a package. `packages` are worth trying it on.

        The first is one of litmus's choosing. The others serve registries that lack it.
        """
        self._context.fetched = True
        samples = list(packages[: _MOST_SAMPLES if self._config.urls else 1])
        if not self.origins:  # The tool's default registry, on a new cache.
            await self.look_up(doing, fetch_one(samples.pop(0)))
        while True:
            result, refused = await self._run(doing, step)
            while samples and refused - self.origins:
                await self.look_up(doing, fetch_one(samples.pop(0)))
            if refused & self.origins:
                continue
            if refused and result.exit_code:  # npm does without an optional dependency.
                raise _refusal(doing, refused)
            return result

    async def _run(self, doing: str, step: Step) -> tuple[StepResult, set[str]]:
        """Also returns the origins that the proxy refused."""
        config, token = self._config, os.urandom(16).hex()
        routes = {origin: _proxy_for(origin, config.proxies) for origin in self.origins}
        settings = {
            "routes": routes,
            "token": token,
            # uv would retry for seconds. npm gives up at once, and has to undo its changes.
            "stop": config.tool == "uv",
        }
        source = Path(registry_proxy.__file__).read_text(encoding="utf-8")
        filtered = replace(
            step,
            argv=["python3", "-I", "-S", "-c", source, *step.argv],
            mounts=[*step.mounts, *config.mounts],
            env={**config.env, **step.env, "REGISTRY_PROXY": json.dumps(settings)},
            network=True,
        )
        result = await self._context.run_step(doing, filtered, config.secrets)
        report = re.search(rf"\n{token}(.*)\n", result.log)
        if report is None:
            return result, set()
        refused = set(filter(None, map(origin_of, report[1].split()))) - routes.keys()
        return replace(result, log=result.log.replace(report[0], "")), refused


def _proxy_for(origin: str, variables: Mapping[str, str]) -> str:
    address = variables.get(f"{origin.partition(':')[0]}_proxy") or variables.get("all_proxy")
    if not address:
        return ""
    import httpx

    from polygraphso_litmus.probes.wire.http import proxy_for

    # Only the exemptions are asked for, because `proxy_for` takes no SOCKS address.
    if not proxy_for(httpx.URL(origin), {"all_proxy": "any", "no_proxy": variables["no_proxy"]}):
        return ""
    return address if "://" in address else f"http://{address}"


def _refusal(doing: str, origins: Iterable[str]) -> StagingError:
    hosts = sorted(re.sub(r"^https://(.+):443$", r"\1", origin) for origin in origins)[:5]
    return StagingError(
        f"{doing} needs a download from {', '.join(hosts)}, which is not one of your registries.",
        f"Nothing was sent there. If you trust it, set LITMUS_DOWNLOAD_HOSTS={','.join(hosts)}.",
    )
