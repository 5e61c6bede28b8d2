"""Credentials for a remote target: those given, those in a client's config, or OAuth."""

import sys
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, TypeVar

from msgspec.structs import replace

from polygraphso_litmus.cli.consent import agrees
from polygraphso_litmus.cli.run_flags import Credentials, flag
from polygraphso_litmus.cli.terminal import is_interactive, print_note
from polygraphso_litmus.core.errors import SignInRequiredError
from polygraphso_litmus.core.options import RunOptions
from polygraphso_litmus.core.quoting import visible
from polygraphso_litmus.core.refs import is_remote
from polygraphso_litmus.core.settings import Settings

if TYPE_CHECKING:
    from polygraphso_litmus.audit.discovery.auth import DiscoveredAuth

_T = TypeVar("_T")
_PANEL = "Remote servers"

_Discovered = Annotated[
    bool,
    flag(
        "--use-discovered-auth", _PANEL, "Send the headers that your MCP clients have for this URL."
    ),
]
_OAuth = Annotated[
    bool | None,
    flag(
        "--oauth/--no-oauth",
        _PANEL,
        "Sign in through the browser if asked to. On by default at a terminal.",
        show_default=False,
    ),
]
_ClientId = Annotated[
    str | None,
    flag(
        "--oauth-client-id",
        _PANEL,
        "Sign in as a client that you registered, or with the URL of a client metadata document. "
        "A secret goes in LITMUS_OAUTH_CLIENT_SECRET.",
        "ID",
    ),
]
_Issuer = Annotated[
    str | None,
    flag("--oauth-issuer", _PANEL, "The authorization server that knows this client.", "URL"),
]
_CallbackPort = Annotated[
    int | None,
    flag(
        "--oauth-callback-port",
        _PANEL,
        "The port of the redirect URI. By default, any free one.",
        "PORT",
        min=1,
        max=65535,
    ),
]


@dataclass
class SignIn(Credentials):
    use_discovered: _Discovered = False
    oauth: _OAuth = None  # None allows it only at a terminal, or with an OAuth client.
    client_id: _ClientId = None
    issuer: _Issuer = None
    callback_port: _CallbackPort = None

    def added_to(self, settings: Settings) -> Settings:
        """The flags outrank their variables. The secret has no flag: command lines are public."""
        return replace(
            settings,
            oauth_client_id=self.client_id or settings.oauth_client_id,
            oauth_issuer=self.issuer or settings.oauth_issuer,
            oauth_callback_port=self.callback_port or settings.oauth_callback_port,
        )

    async def run(
        self,
        work: Callable[[RunOptions], Awaitable[_T]],
        target: str,
        options: RunOptions,
        settings: Settings,
    ) -> _T:
        """Run, and run again with credentials if the target turns out to need them."""
        if not is_remote(target):
            return await work(options)
        oauth = True if self.oauth is None and settings.oauth_client_id else self.oauth
        if oauth and not self.use_discovered:
            return await work(replace(options, oauth=True))
        try:
            return await work(options)
        except SignInRequiredError:
            if options.headers and not oauth:
                raise
            if found := _discovered(target, settings, agreed=self.use_discovered):
                options = replace(options, headers=found.headers | dict(options.headers))
            elif oauth or (oauth is None and is_interactive()):
                options = replace(options, oauth=True)
            else:
                raise
        return await work(options)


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
    return found if agrees(f"The server needs sign-in. Send {what}?") else None
