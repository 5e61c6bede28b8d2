"""Which hosts are package registries, so that a server which contacts one is not blamed."""

import asyncio
import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from urllib.parse import urlsplit

import msgspec
from msgspec.structs import replace

from polygraphso_litmus.core.errors import LitmusError
from polygraphso_litmus.core.files import write_atomically
from polygraphso_litmus.core.record import Record
from polygraphso_litmus.probes.sandbox.interface import Step
from polygraphso_litmus.probes.staging.cache import digest
from polygraphso_litmus.probes.staging.context import StagingContext
from polygraphso_litmus.probes.staging.registry_proxy import origin_of

HOSTS_FORMAT_VERSION = 1
_ASKING_SECONDS = 20


class KnownHosts(Record, frozen=True):
    format_version: int
    hosts: Sequence[str]
    complete: bool  # False if a tool gave no answer, so that it is asked again.


def known_hosts(context: StagingContext) -> KnownHosts:
    return read_hosts(_path(context))


def read_hosts(path: Path) -> KnownHosts:
    try:
        return msgspec.json.decode(path.read_bytes(), type=KnownHosts)
    except (OSError, ValueError):
        return KnownHosts(HOSTS_FORMAT_VERSION, [], False)


def write_hosts(path: Path, hosts: Iterable[str], complete: bool = True) -> None:
    known = KnownHosts(HOSTS_FORMAT_VERSION, sorted(hosts), complete)
    with suppress(LitmusError):  # A read-only cache only means asking again.
        write_atomically(path, msgspec.json.encode(known).decode())


async def ask_for_hosts(context: StagingContext) -> Sequence[str]:
    known = known_hosts(context)
    if known.complete:
        return known.hosts
    config, uv = context.uv_config, "uv pip compile - --no-config --no-cache --no-build -p python3"
    # Without the user's settings, the tools name the public registries.
    defaults = ("npm config get registry", f"echo | {uv} --offline --emit-index-url")
    # Any package shows where the index keeps its files.
    sample = f"echo pip | UV_HTTP_RETRIES=0 {uv} --format pylock.toml"
    argv = ["sh", "-c", sample + " --no-index" * config.no_index]
    steps = [Step(argv=["sh", "-c", command]) for command in defaults]
    steps.append(Step(argv=argv, mounts=config.mounts, env=config.env, network=True))
    answers = await asyncio.gather(*(_urls_from(context, step) for step in steps))
    urls = [*config.urls, *context.npm_config.urls, *(url for found in answers for url in found)]
    origins = filter(None, map(origin_of, urls))
    hosts = sorted({*known.hosts, *(str(urlsplit(origin).hostname) for origin in origins)})
    write_hosts(_path(context), hosts, complete=all(answers))
    return hosts


async def _urls_from(context: StagingContext, step: Step) -> list[str]:
    try:
        result = await context.backend.run_step(replace(step, timeout=_ASKING_SECONDS))
    except LitmusError:
        return []
    return re.findall(r"""https?://[^\s"']+""", result.stdout) if result.exit_code == 0 else []


def _path(context: StagingContext) -> Path:
    name = digest(HOSTS_FORMAT_VERSION, context.npm_config.urls, context.uv_config.urls)
    return context.settings.cache_dir / "registries" / f"{name}.json"
