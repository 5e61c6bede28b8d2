"""The environment, read once at the entry point and passed down from there."""

import os
import re
from collections.abc import Mapping
from datetime import UTC, datetime
from pathlib import Path

from msgspec import Struct

from polygraphso_litmus.core.errors import UsageError


class Settings(Struct, frozen=True, kw_only=True):
    """An empty variable counts as unset. The values are listed in docs/cli.md."""

    # For what belongs to other programs: PATH, HOME, proxies, CAs, registries, DOCKER_*, GITHUB_*.
    environ: Mapping[str, str]
    cache_dir: Path
    debug: bool
    source_date_epoch: int | None

    sandbox: str
    egress_allowlist: tuple[str, ...]
    client_name: str | None
    client_version: str
    docker_image: str | None
    docker_base_image: str | None
    docker_runtime: str | None
    docker_build_pull: bool
    github_url: str
    download_hosts: tuple[str, ...]

    bearer: str | None
    oauth_client_id: str | None  # Registered beforehand, or the URL of a client metadata document.
    oauth_client_secret: str | None
    oauth_issuer: str | None
    oauth_callback_port: int | None
    allow_private_targets: bool

    deps_audit: bool
    osv_url: str
    anthropic_api_key: str | None
    anthropic_base_url: str
    llm_api_key: str | None
    llm_model: str | None
    llm_base_url: str | None
    llm_timeout: float

    api_url: str
    index: Path | None
    network: str
    base_rpc_url: str | None
    base_sepolia_rpc_url: str | None
    schema_uid: str | None
    skill_schema_uid: str | None
    trusted_attesters: tuple[str, ...]

    def __repr__(self) -> str:
        return "Settings(...)"  # It holds keys, which must stay out of logs and tracebacks.

    @classmethod
    def from_env(cls, environ: Mapping[str, str] | None = None) -> "Settings":
        everything = dict(os.environ if environ is None else environ)
        get = {name: value for name, value in everything.items() if value}.get
        index = get("LITMUS_INDEX")
        return cls(
            environ=everything,
            cache_dir=Path(get("LITMUS_CACHE_DIR") or _default_cache_dir()).absolute(),
            debug=get("LITMUS_DEBUG", "0") != "0",
            source_date_epoch=_epoch(get("SOURCE_DATE_EPOCH")),
            sandbox=get("LITMUS_STDIO_ISOLATION", "auto"),
            egress_allowlist=_entries(get("LITMUS_EGRESS_ALLOWLIST", "")),
            client_name=get("LITMUS_CLIENT_NAME"),
            client_version=get("LITMUS_CLIENT_VERSION", "1.0.0"),
            docker_image=get("LITMUS_DOCKER_IMAGE"),
            docker_base_image=get("LITMUS_DOCKER_BASE_IMAGE"),
            docker_runtime=get("LITMUS_DOCKER_RUNTIME"),
            docker_build_pull=get("LITMUS_DOCKER_BUILD_PULL") != "0",
            github_url=get("LITMUS_GITHUB_URL", "https://github.com"),
            download_hosts=_entries(get("LITMUS_DOWNLOAD_HOSTS", "")),
            bearer=get("LITMUS_BEARER"),
            oauth_client_id=get("LITMUS_OAUTH_CLIENT_ID"),
            oauth_client_secret=get("LITMUS_OAUTH_CLIENT_SECRET"),
            oauth_issuer=get("LITMUS_OAUTH_ISSUER"),
            oauth_callback_port=_port(get("LITMUS_OAUTH_CALLBACK_PORT")),
            allow_private_targets=get("POLYGRAPH_ALLOW_PRIVATE_TARGETS") == "1",
            deps_audit=get("LITMUS_DEPS_AUDIT") != "0",
            osv_url=get("LITMUS_OSV_URL", "https://api.osv.dev"),
            anthropic_api_key=get("ANTHROPIC_API_KEY"),
            anthropic_base_url=get("ANTHROPIC_BASE_URL", "https://api.anthropic.com"),
            llm_api_key=get("LITMUS_LLM_API_KEY"),
            llm_model=get("LITMUS_LLM_MODEL"),
            llm_base_url=get("LITMUS_LLM_BASE_URL"),
            llm_timeout=_llm_timeout(get("LITMUS_LLM_TIMEOUT", "60")),
            api_url=get("POLYGRAPH_API_URL", "https://polygraph.so"),
            index=Path(index) if index else None,
            network=get("NEXT_PUBLIC_POLYGRAPH_NETWORK", "base"),
            base_rpc_url=get("BASE_MAINNET_RPC_URL"),
            base_sepolia_rpc_url=get("BASE_SEPOLIA_RPC_URL"),
            schema_uid=get("NEXT_PUBLIC_EAS_SCHEMA_UID"),
            skill_schema_uid=get("NEXT_PUBLIC_EAS_SKILL_SCHEMA_UID"),
            trusted_attesters=_entries(get("LITMUS_TRUSTED_ATTESTERS", "")),
        )

    def timestamp(self) -> str:
        """Now, or SOURCE_DATE_EPOCH, written as `2026-01-02T03:04:05.678Z`."""
        epoch = self.source_date_epoch
        moment = datetime.now(UTC) if epoch is None else datetime.fromtimestamp(epoch, UTC)
        return moment.isoformat(timespec="milliseconds").replace("+00:00", "Z")


def _default_cache_dir() -> str:
    from platformdirs import user_cache_dir

    return user_cache_dir("polygraphso-litmus", appauthor=False)


def _epoch(text: str | None) -> int | None:
    if text is None:
        return None
    if not (text.isascii() and text.isdigit() and len(text) <= 11):
        raise UsageError(
            f"SOURCE_DATE_EPOCH is {text!r}.", "Set it to whole seconds since 1970, or unset it."
        )
    return int(text)


def _port(text: str | None) -> int | None:
    if text is not None and not (re.fullmatch(r"[0-9]{1,5}", text) and 0 < int(text) < 2**16):
        raise UsageError(f"LITMUS_OAUTH_CALLBACK_PORT is {text!r}.", "Give a port, 1 to 65535.")
    return int(text) if text else None


def _entries(text: str) -> tuple[str, ...]:
    return tuple(entry.strip() for entry in text.split(",") if entry.strip())


def _llm_timeout(text: str) -> float:
    if not re.fullmatch(r"[0-9]{1,6}(\.[0-9]+)?", text) or float(text) == 0:
        raise UsageError(
            f"LITMUS_LLM_TIMEOUT is {text!r}.", "Set it to a number of seconds above 0."
        )
    return float(text)
