"""One run of the guard, from an approval to the end of the client's session."""

from collections.abc import Callable

from polygraphso_litmus.agent.guard.session import Guarded, Session
from polygraphso_litmus.agent.guard.streams import converse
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
    guarded.approval.require_waivers(guarded.is_waived)
    session = Session(guarded, settings, tell_user)
    if is_remote(guarded.target):
        await _guard_remote(session)
    else:
        from polygraphso_litmus.agent.guard.local import guard_local

        await guard_local(session)


async def _guard_remote(session: Session) -> None:
    from polygraphso_litmus.probes.wire.passthrough import Passthrough

    guarded = session.guarded
    server = Passthrough(guarded.target, guarded.options.headers, session.settings)
    session.keep_private(dict.fromkeys(server.endpoint.secrets, "<credential>"))
    session.log.write("start", kind="remote")
    session.tell_user(_REMOTE_NOTICE)
    session.scanner.warm_up()
    try:
        await converse(session.relay(), server)
    finally:
        await server.finish(0)
