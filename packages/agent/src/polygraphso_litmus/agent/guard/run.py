"""One run of the guard, from an approval to the end of the client's session."""

import shlex
from collections.abc import Callable

from polygraphso_litmus.agent.approval import NotApprovedError
from polygraphso_litmus.agent.guard.relay import Relay
from polygraphso_litmus.agent.guard.session import Guarded, Session
from polygraphso_litmus.agent.guard.streams import relay_until_end, stop_with_client
from polygraphso_litmus.core.refs import is_remote
from polygraphso_litmus.core.settings import Settings

_REMOTE_NOTICE = (
    "This server is remote, so only its tools and answers are checked. "
    "Nothing confines what it does with the data that it is sent."
)


async def run_guard(guarded: Guarded, settings: Settings, tell_user: Callable[[str], None]) -> None:
    """Serve MCP on stdin and stdout. On any error the server is ended, and the error raised."""
    guarded.options.validate()
    guarded.approval.grants.validate()
    session = Session(guarded, settings, tell_user)
    stop_with_client()
    try:
        guarded.approval.require_waivers(guarded.is_waived)
        if is_remote(guarded.target):
            await _guard_remote(session)
        else:
            from polygraphso_litmus.agent.guard.local import guard_local

            await guard_local(session)
    except NotApprovedError as error:  # A client shows only that the server did not start.
        regrade = shlex.join(guarded.commands.regrade)
        session.log.write("refusal", kind="start", subject=error.message, allow=regrade)
        raise


async def _guard_remote(session: Session) -> None:
    from polygraphso_litmus.probes.wire.passthrough import Passthrough

    guarded = session.guarded
    server = Passthrough(guarded.target, guarded.options.headers, session.settings)
    session.keep_private(dict.fromkeys(server.endpoint.secrets, "<credential>"))
    session.log.write("start", kind="remote")
    session.tell_user(_REMOTE_NOTICE)
    session.scanner.warm_up()
    try:
        await relay_until_end(Relay(session), server)
    finally:
        await server.finish(0)
