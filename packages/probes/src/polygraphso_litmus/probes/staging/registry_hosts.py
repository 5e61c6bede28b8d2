"""Which hosts are package registries. The tools are asked, and their answer is kept."""

import asyncio
import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path

import msgspec

from polygraphso_litmus.core.errors import LitmusError
from polygraphso_litmus.core.files import write_atomically
from polygraphso_litmus.core.record import Record
from polygraphso_litmus.probes.sandbox.interface import Step
from polygraphso_litmus.probes.staging.cache import digest
from polygraphso_litmus.probes.staging.context import StagingContext
from polygraphso_litmus.probes.staging.registry_config import host_of
from polygraphso_litmus.probes.staging.temporary import temporary_folder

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
    uv = ["uv", "pip", "compile", "--no-config", "--no-cache", "--no-build", "--python", "python3"]
    config = context.uv_config
    with temporary_folder() as folder:
        folder.chmod(0o755)
        (folder / "nothing.in").touch()
        (folder / "any.in").write_text("pip")  # Any package shows where the files are.
        mount, there = context.mount(folder, "/srv/work")
        steps = [
            # Without the user's settings, the tools name the public registries.
            Step(argv=["npm", "config", "get", "registry"]),
            Step(argv=[*uv, "--offline", "--emit-index-url", "nothing.in"], mounts=[mount]),
            Step(
                argv=[*uv, "--format", "pylock.toml", "any.in", *["--no-index"] * config.no_index],
                mounts=[mount, *config.mounts],
                env={**config.env, "UV_HTTP_RETRIES": "0"},
                network=True,
            ),
        ]
        answers = await asyncio.gather(*(_urls_from(context, step, there) for step in steps))
    urls = [*config.urls, *context.npm_config.urls, *(url for found in answers for url in found)]
    hosts = sorted({*known.hosts, *filter(None, map(host_of, urls))})
    write_hosts(_path(context), hosts, complete=all(answers))
    return hosts


async def _urls_from(context: StagingContext, step: Step, folder: str) -> list[str]:
    bounded = msgspec.structs.replace(
        step, cwd=folder if step.mounts else None, timeout=_ASKING_SECONDS
    )
    try:
        result = await context.backend.run_step(bounded)
    except LitmusError:  # A machine need not have both tools.
        return []
    return re.findall(r"""https?://[^\s"']+""", result.stdout) if result.exit_code == 0 else []


def _path(context: StagingContext) -> Path:
    name = digest(HOSTS_FORMAT_VERSION, context.npm_config.urls, context.uv_config.urls)
    return context.settings.cache_dir / "registries" / f"{name}.json"
