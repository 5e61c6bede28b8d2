"""Credentials for a remote target: those given, those in a client's config, or OAuth."""

import sys
from collections.abc import Awaitable, Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from msgspec.structs import replace

from polygraphso_litmus.cli.terminal import is_interactive, print_note
from polygraphso_litmus.core.errors import SignInRequiredError
from polygraphso_litmus.core.options import RunOptions
from polygraphso_litmus.core.quoting import visible
from polygraphso_litmus.core.refs import is_remote
from polygraphso_litmus.core.settings import Settings
from polygraphso_litmus.probes.wire.headers import parse_headers

if TYPE_CHECKING:
    from polygraphso_litmus.audit.discovery.auth import DiscoveredAuth

_T = TypeVar("_T")


def request_headers(
    bearer: str | None, headers: Sequence[str], settings: Settings
) -> dict[str, str]:
    """LITMUS_BEARER yields to `--bearer`, which yields to `--header`."""
    return parse_headers(bearer or settings.bearer, headers)


def with_oauth_client(
    settings: Settings, client_id: str | None, issuer: str | None, callback_port: int | None
) -> Settings:
    """The flags outrank their variables. The secret has no flag, as command lines are public."""
    return replace(
        settings,
        oauth_client_id=client_id or settings.oauth_client_id,
        oauth_issuer=issuer or settings.oauth_issuer,
        oauth_callback_port=callback_port or settings.oauth_callback_port,
    )


async def with_sign_in(
    target: str,
    options: RunOptions,
    settings: Settings,
    *,
    use_discovered: bool,
    oauth: bool | None,
    run: Callable[[RunOptions], Awaitable[_T]],
) -> _T:
    """Run, and run again with credentials if the target turns out to need them.

    `oauth=None` allows a sign-in in the browser only at a terminal, or with an OAuth client.
    """
    if not is_remote(target):
        return await run(options)
    if oauth is None and settings.oauth_client_id:
        oauth = True
    if oauth and not use_discovered:
        return await run(replace(options, oauth=True))
    try:
        return await run(options)
    except SignInRequiredError:
        if options.headers and not oauth:
            raise
        found = _discovered(target, settings, agreed=use_discovered)
        if found:
            options = replace(options, headers=found.headers | dict(options.headers))
        elif oauth or (oauth is None and is_interactive()):
            options = replace(options, oauth=True)
        else:
            raise
    return await run(options)


def _discovered(target: str, settings: Settings, *, agreed: bool) -> "DiscoveredAuth | None":
    """Configs are read only with the user's word, or when they can be asked for it."""
    if not (agreed or is_interactive()):
        return None

    from polygraphso_litmus.audit.discovery.auth import discover_auth
    from polygraphso_litmus.probes.knowledge.clients import home_folder

    home = home_folder(settings.environ, sys.platform)
    found = discover_auth(
        target, Path.cwd(), home, settings.environ, lambda text: print_note(visible(text))
    )
    if found is None:
        if agreed:
            print_note("No MCP client config has headers for this URL.")
        return None
    # A cloned project's config can name any variable, so the user is told which.
    variables = "".join(
        f", with ${name}" + ("" if settings.environ.get(name) else " (unset)")
        for name in found.variables
    )
    what = visible(f"{', '.join(found.headers)} from {found.config}{variables}")
    if agreed:
        print_note(f"Sending {what}.")
        return found
    print(f"The server needs sign-in. Send {what}? [y/N] ", end="", file=sys.stderr, flush=True)
    return found if sys.stdin.readline().strip().lower() in ("y", "yes") else None
