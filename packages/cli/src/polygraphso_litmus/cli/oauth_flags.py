"""The flags that name an OAuth client of the user's own."""

from typing import Annotated

from polygraphso_litmus.cli.run_flags import flag

_PANEL = "Remote servers"

ClientIdFlag = Annotated[
    str | None,
    flag(
        "--oauth-client-id",
        _PANEL,
        "Sign in as a client that you registered, or with the URL of a client metadata document. "
        "A secret goes in LITMUS_OAUTH_CLIENT_SECRET.",
        "ID",
    ),
]
IssuerFlag = Annotated[
    str | None,
    flag("--oauth-issuer", _PANEL, "The authorization server that knows this client.", "URL"),
]
CallbackPortFlag = Annotated[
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
