"""Staging a container image from a registry."""

import hashlib
import re

from msgspec.structs import replace

from polygraphso_litmus.core.errors import StagingError, UsageError
from polygraphso_litmus.core.options import RunOptions
from polygraphso_litmus.core.refs import is_exactly_pinned, parse_server_ref
from polygraphso_litmus.probes.staging.cache import Contents, Draft
from polygraphso_litmus.probes.staging.context import StagingContext
from polygraphso_litmus.probes.staging.images import manifests, unpack
from polygraphso_litmus.probes.staging.images.tools import ToolError, run_tool
from polygraphso_litmus.probes.staging.interface import Staged, UnreachableError
from polygraphso_litmus.probes.staging.requirements import refuse_entry, refuse_requirements
from polygraphso_litmus.probes.staging.sources import download_host, listed_scheme
from polygraphso_litmus.probes.staging.temporary import temporary_folder

_LOOPBACK = re.compile(r"(?:localhost|127(?:\.\d+){3})(?::\d+)?")


def check(target: str, options: RunOptions) -> None:
    ref = parse_server_ref(target)
    if (
        not re.fullmatch(r"(?:[\w.:-]+/)?[a-z0-9._/-]+", ref.package)
        or ref.name != ref.name.lower()
    ):
        raise UsageError(f"{ref.package} is not an image's name.", "Write it in lower case.")
    refuse_entry(target, options)
    refuse_requirements(target, options)


async def stage(context: StagingContext, target: str) -> Staged:
    ref, host = parse_server_ref(target), download_host(target)
    source = f"docker://{ref.package}"
    # As in Docker, a registry on this machine needs no certificate.
    is_plain = _LOOPBACK.fullmatch(host) or listed_scheme(host, context.settings) == "http"
    verify = f"tls-verify={str(not is_plain).lower()}"
    recipe = unpack.image_recipe(context, ref.key, ref.version or "")

    async def manifest_at(pin: str) -> bytes:
        argv = ["skopeo", "inspect", "--raw", f"--{verify}", source + pin]
        try:
            with temporary_folder() as folder:
                raw = await run_tool(context, f"Asking for {ref}", argv, folder)
        except ToolError as error:
            raise _explained(error, str(ref), host) from None
        if pin.startswith("@") and _digest(raw) != pin[1:]:
            raise manifests.malformed("a manifest that does not match its digest")
        return raw

    if not is_exactly_pinned(target):
        recipe = replace(recipe, version=_digest(await manifest_at(f":{ref.version or 'latest'}")))

    async def fill(draft: Draft) -> Contents:
        digest = recipe.version
        manifest = manifests.parsed(await manifest_at(f"@{digest}"))
        if "manifests" in manifest:
            digest = manifests.digest_of(manifests.for_this_machine(manifest))
            manifest = manifests.parsed(await manifest_at(f"@{digest}"))
        manifests.require_fetchable(manifest)
        argv = [*unpack.SKOPEO_COPY, "--remove-signatures", f"--src-{verify}"]
        argv += [f"{source}@{digest}", "oci:fetched:it"]
        await run_tool(context, f"Fetching {ref}", argv, draft.scratch)
        return await unpack.unpack(context, draft, *unpack.copied_parts(draft.scratch / "fetched"))

    staged = unpack.staged_image(context, await context.find_or_make(recipe, fill))
    names = [name for name in ref.package.split("/") if name.lower() != host]
    return replace(staged, server_ref=ref.key, package_names=names[-2:])


def _digest(raw: bytes) -> str:
    return f"sha256:{hashlib.sha256(raw).hexdigest()}"


def _explained(error: ToolError, ref: str, host: str) -> StagingError:
    if re.search(r"(?i)unknown|not found|denied|unauthorized|: 40[134]", error.detail):
        return StagingError(
            f"There is no image {ref}, or it is private.",
            f"Check the name and tag. A private one needs `skopeo login {host}`.",
            error.detail,
        )
    advice = "Check the network, HTTPS_PROXY and SSL_CERT_FILE."
    return UnreachableError(f"{host} cannot be reached.", advice, error.detail)
