"""Guarding a server that runs on this machine, in the sandbox."""

import asyncio
import hashlib
import os
import shlex
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path

from polygraphso_litmus.agent.guard.code import graded_command, stage_approved
from polygraphso_litmus.agent.guard.errors import refusals_behind
from polygraphso_litmus.agent.guard.folders import Folders
from polygraphso_litmus.agent.guard.forwarder import Forwarder
from polygraphso_litmus.agent.guard.log import state_folder
from polygraphso_litmus.agent.guard.masks import Masks
from polygraphso_litmus.agent.guard.refusals import Refusal
from polygraphso_litmus.agent.guard.relay import Relay
from polygraphso_litmus.agent.guard.session import Session
from polygraphso_litmus.agent.guard.streams import ProcessServer, relay_until_end
from polygraphso_litmus.agent.identity import unpinned
from polygraphso_litmus.core.options import Progress
from polygraphso_litmus.core.quoting import visible
from polygraphso_litmus.probes.knowledge.clients import home_folder
from polygraphso_litmus.probes.launch.forwarded import forwarding_backend, launch_forwarded
from polygraphso_litmus.probes.sandbox.runtimes import Runtimes
from polygraphso_litmus.probes.sandbox.surroundings import Surroundings
from polygraphso_litmus.probes.wire.lines import LineSplitter

_LONGEST_STDERR_LINE = 2**14


async def guard_local(session: Session) -> None:
    guarded, settings = session.guarded, session.settings
    approval, grants = guarded.approval, guarded.approval.grants
    backend = await forwarding_backend(guarded.options, settings)
    state = state_folder(settings.environ)
    forwarder = Forwarder(session)
    refuse = _from_any_thread(lambda it: forwarder.or_fault(partial(session.refusals.add, it)))
    folders = Folders(guarded.options.server_args, grants, _ours(session), refuse)
    folders.search(private=[state], home=home_folder(settings.environ, sys.platform))

    def show(progress: Progress) -> None:
        session.tell_user(progress.message)

    regrade = shlex.join(guarded.commands.regrade)
    staged = await stage_approved(
        approval, guarded.target, backend, guarded.options, settings, show, regrade
    )
    around = Surroundings(
        state=state / "servers" / _folder_name(guarded.name, guarded.target),
        data_folders=approval.data_folders,
        shown=folders.mounted,
        hidden=folders.hidden,
        writes=folders if folders.writable else None,
        cwd=_working_folder(folders),
        certificates=forwarder.certificates(),
        loopback_ports=list(grants.loopback_hosts()),
        on_network=forwarder.serve,
        on_stderr=_stderr_printer(session),
    )
    command = graded_command(approval, staged)
    explain = partial(refusals_behind, folders=folders, open_ports=grants.loopback_hosts())
    session.log.write("start", kind="local")
    masks = Masks(folders.hidden)
    watching = asyncio.create_task(masks.watch())
    try:
        launch = launch_forwarded(
            staged, command, folders.args, session.secrets.env, around, settings
        )
        async with launch as process:
            session.scanner.warm_up()
            _tell_of_launch(session, folders)
            relay = Relay(session, explain)
            await relay_until_end(relay, ProcessServer(process), forwarder.fault, watching)
    finally:
        watching.cancel()
        masks.close()
        await forwarder.close()


def _ours(session: Session) -> Iterator[Path]:
    """What runs outside the sandbox, or decides what runs in it."""
    settings = session.settings
    yield from (state_folder(settings.environ), settings.cache_dir, session.log_path)
    yield from session.guarded.own_files
    yield Path(sys.prefix, "pyvenv.cfg")
    yield from map(Path, sys.modules["polygraphso_litmus"].__path__)
    yield from Runtimes(settings.environ).programs().values()
    yield from (Path(folder) for folder in sys.path if folder and folder != os.getcwd())


def _from_any_thread(add: Callable[[Refusal], None]) -> Callable[[Refusal], None]:
    loop = asyncio.get_running_loop()

    def report(refusal: Refusal) -> None:
        """Waits, so that a flood of refusals slows the server and fills no queue."""
        done = threading.Event()
        with suppress(RuntimeError):  # The loop has closed.
            loop.call_soon_threadsafe(add, refusal)
            loop.call_soon_threadsafe(done.set)
            if threading.current_thread() is not threading.main_thread():
                done.wait()

    return report


def _folder_name(name: str, target: str) -> str:
    """The same for each version of a server, and for no other server."""
    return hashlib.sha256(os.fsencode(f"{name}\0{unpinned(target)}")).hexdigest()[:24]


def _working_folder(folders: Folders) -> str | None:
    with suppress(OSError):
        return os.getcwd() if folders.is_readable(os.getcwd()) else None
    return None


def _stderr_printer(session: Session) -> Callable[[bytes], None]:
    lines = LineSplitter(_LONGEST_STDERR_LINE)

    def show(chunk: bytes) -> None:
        for line in filter(None, lines.feed(chunk or b"\n")):
            text = session.hide_in(line.decode(errors="replace").rstrip("\r").expandtabs())
            print(visible(text), file=sys.stderr)

    return show


def _tell_of_launch(session: Session, folders: Folders) -> None:
    approval, env = session.guarded.approval, session.guarded.options.server_env
    if passed := ", ".join(dict.fromkeys(session.secrets.passed.values())):
        session.tell_user(
            f"The server has the real value of {passed}, and can send it to its hosts."
        )
    if unset := ", ".join(name for name in approval.launch.env_names if name not in env):
        session.tell_user(f"The server was graded with {visible(unset)}, which it now lacks.")
    for refusal in session.secrets.unusable(session.hosts.permanent_hosts()):
        session.refusals.report(refusal)
    for refusal in folders.out_of_reach(env):
        session.refusals.report(refusal)
