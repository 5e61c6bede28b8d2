"""What an HTTP status means to someone who wants a grade."""

from polygraphso_litmus.core.errors import SignInRequiredError, TargetError
from polygraphso_litmus.core.quoting import visible
from polygraphso_litmus.probes.wire.credentials import public_url
from polygraphso_litmus.probes.wire.endpoint import Endpoint
from polygraphso_litmus.probes.wire.interface import Reply
from polygraphso_litmus.probes.wire.problems import error_text, http_status

_HOW_TO_SIGN_IN = (
    'Give a token with LITMUS_BEARER, --bearer or --header "Name: value", take it from your MCP '
    "client's config with --use-discovered-auth, or sign in with a browser with --oauth."
)


def refusal_error(reply: Reply, endpoint: Endpoint) -> TargetError | None:
    """The error for a refusal that is about access or load, and not about MCP."""
    status, url = http_status(reply), visible(endpoint.public_url)
    if status is None:
        return None
    said = error_text(reply)
    detail = "" if said == f"HTTP {status}" else said
    if status in (401, 403) and endpoint.challenge is None and endpoint.moved_to:
        other = visible(endpoint.redacted(public_url(str(endpoint.moved_to))), 300)
        advice = "Credentials do not follow a redirect to another origin. Grade that URL instead."
        return TargetError(f"{url} redirects to {other}, which needs sign-in.", advice, detail)
    if status in (401, 403):
        given = "; the credentials given were refused" if endpoint.credentials else ""
        message = f"{url} needs sign-in (HTTP {status}{given})."
        return SignInRequiredError(message, _HOW_TO_SIGN_IN, detail)
    if status in (302, 303):
        message = f"{url} redirects to a web page (HTTP {status}), which may be a login form."
        return TargetError(message, "Check the URL, or give credentials with --header.", detail)
    if status == 429 or status >= 500:
        left = endpoint.pace.pause_left
        advice = f"It asks to be tried again in {left:.0f} s." if left > 1 else "Try again later."
        trouble = "is limiting requests" if status == 429 else "is failing or down"
        return TargetError(f"{url} {trouble} (HTTP {status}).", advice, detail)
    return None
