"""The hosts that an image or an extension may be fetched from when a stranger's file names it."""

import re

from polygraphso_litmus.core.errors import UsageError
from polygraphso_litmus.core.refs import is_package, parse_server_ref
from polygraphso_litmus.core.settings import Settings

# Those that the MCP registry accepts. No publisher runs one, so none can redirect us from there.
_WELL_KNOWN = {
    "oci": r"docker\.io|ghcr\.io|quay\.io|mcr\.microsoft\.com|[a-z0-9-]+\.(?:pkg\.dev|azurecr\.io)",
    "mcpb": r"github\.com|gitlab\.com",
}


def download_host(target: str) -> str:
    """The host and port of an `oci/` or `mcpb/` ref. As in Docker, the default is Docker Hub."""
    ref = parse_server_ref(target)
    first = (ref.owner or "").partition("/")[0]
    is_host = ref.registry != "oci" or first == "localhost" or re.search("[.:A-Z]", first)
    return first.lower() if is_host else "docker.io"


def listed_scheme(host: str, settings: Settings) -> str | None:
    """`https` or `http`, if LITMUS_DOWNLOAD_HOSTS has this host."""
    for entry in settings.download_hosts:
        scheme, _, listed = entry.lower().rstrip("/").rpartition("://")
        if listed == host:
            return scheme or "https"
    return None


def is_trusted(target: str, settings: Settings) -> bool:
    """Any other kind of target comes from the user's own registries, or passes the filter."""
    pattern = _WELL_KNOWN.get(parse_server_ref(target).registry) if is_package(target) else None
    if pattern is None:
        return True
    host = download_host(target)
    return bool(re.fullmatch(pattern, host) or listed_scheme(host, settings))


def require_trusted(target: str, named_by: str, settings: Settings) -> None:
    if not is_trusted(target, settings):
        host = download_host(target)
        raise UsageError(
            f"{named_by} names a download from {host}, which is not one of your registries.",
            f"Nothing was sent there. If you trust it, set LITMUS_DOWNLOAD_HOSTS={host}.",
        )
