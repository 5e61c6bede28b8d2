"""Staging a desktop extension from its download address, as the MCP registry lists it."""

import asyncio
from pathlib import Path

import httpx
from msgspec.structs import replace

from polygraphso_litmus.core.blocking import in_thread
from polygraphso_litmus.core.errors import StagingError, UsageError
from polygraphso_litmus.core.options import RunOptions
from polygraphso_litmus.core.refs import ServerRef, is_exactly_pinned, parse_server_ref
from polygraphso_litmus.core.settings import Settings
from polygraphso_litmus.probes.staging.archives import MAX_ZIP_BYTES, file_digest
from polygraphso_litmus.probes.staging.context import StagingContext
from polygraphso_litmus.probes.staging.extensions import launch
from polygraphso_litmus.probes.staging.interface import Staged, UnreachableError, too_slow
from polygraphso_litmus.probes.staging.local.project import Project
from polygraphso_litmus.probes.staging.requirements import (
    check_either_language,
    refuse_entry,
)
from polygraphso_litmus.probes.staging.sources import download_host, listed_scheme
from polygraphso_litmus.probes.staging.temporary import temporary_folder
from polygraphso_litmus.probes.wire.address_filter import FilteredTransport
from polygraphso_litmus.probes.wire.http import RoutedTransport


def check(target: str, options: RunOptions) -> None:
    ref = parse_server_ref(target)
    if not ref.owner or (ref.version and not is_exactly_pinned(target)):
        raise UsageError(
            f"{target} does not name an extension to download.",
            "Write its address with mcpb/ for https://, and optionally @sha256:DIGEST.",
        )
    refuse_entry(target, options)
    check_either_language(options.requirements)


async def stage(context: StagingContext, target: str) -> Staged:
    ref = parse_server_ref(target)
    stage = context.find(launch.archive_recipe(ref.key, ref.version)) if ref.version else None
    if stage is None:
        with temporary_folder() as folder:
            file = folder / "extension.mcpb"
            digest = await _fetch(context, ref, file)
            stage = await context.find_or_make(
                launch.archive_recipe(ref.key, digest),
                lambda draft: launch.unpack(file, draft, ref.name),
            )
    project = Project(stage.files, ".", None)
    staged = await launch.stage_extension(context, project, ref.name, packed=True)
    return replace(staged, server_ref=ref.key, resolved_version=stage.label.recipe.version)


async def _fetch(context: StagingContext, ref: ServerRef, file: Path) -> str:
    host, timeout = download_host(str(ref)), context.options.install_timeout
    url = f"{listed_scheme(host, context.settings) or 'https'}://{ref.package}"
    context.report(f"Fetching {url}")
    try:
        async with asyncio.timeout(timeout):
            await _download(url, file, context.settings)
    except TimeoutError:
        raise too_slow(f"Fetching {url}", timeout) from None
    except (httpx.HTTPError, httpx.InvalidURL) as error:
        raise UnreachableError(
            f"{host} cannot be reached.", "Check the network and HTTPS_PROXY.", str(error)
        ) from None
    digest = await in_thread(file_digest, file)
    if ref.version not in (None, digest):
        raise StagingError(
            f"{url} has the digest {digest}, not {ref.version}.",
            "The file has changed since it was listed. Tell its author.",
        )
    return digest


async def _download(url: str, file: Path, settings: Settings) -> None:
    """Each redirect passes the address filter, unless it stays on a host that the user listed."""
    host = httpx.URL(url).netloc.decode()
    scheme = listed_scheme(host, settings)
    client = httpx.AsyncClient(
        transport=FilteredTransport(settings),
        mounts={f"{scheme}://{host}": RoutedTransport(settings)} if scheme else {},
        headers={"accept-encoding": "identity"},
        follow_redirects=True,
        timeout=60,
        trust_env=False,
    )
    async with client, client.stream("GET", url) as response:
        if response.status_code != httpx.codes.OK:
            raise StagingError(f"{url} answered {response.status_code}.", "Check the address.")
        with file.open("wb") as output:
            async for chunk in response.aiter_raw():
                output.write(chunk)
                if output.tell() > MAX_ZIP_BYTES:
                    raise StagingError(
                        f"{url} is over {MAX_ZIP_BYTES >> 30} GiB.", "Check the address."
                    )
