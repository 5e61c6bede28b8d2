"""Whether a configured server is the one that an approval is for."""

import os
import re
from collections.abc import Callable, Sequence
from pathlib import Path

from msgspec.structs import asdict, replace

from polygraphso_litmus.agent.approval import Approval
from polygraphso_litmus.agent.identity import identity, split_pin
from polygraphso_litmus.agent.lock import Lock, located, portable
from polygraphso_litmus.audit.approvals.entries import ConfigEntry
from polygraphso_litmus.audit.discovery.found import ConfiguredServer, Found
from polygraphso_litmus.audit.discovery.values import Scope
from polygraphso_litmus.core.refs import is_exactly_pinned, is_package, is_remote
from polygraphso_litmus.probes.launch.presets import is_reserved
from polygraphso_litmus.probes.sandbox.environment import proxies

_PATH = re.compile(r"(--?[\w-]+=)?((?:~|\.\.?)(?:/.*)?|/.*)", re.DOTALL)


class Launched(ConfiguredServer, frozen=True, kw_only=True):
    """A server as a lock sees it. A relative path in `written_args` starts at the lock's folder."""

    variables: Sequence[str] = ()  # The names of those that the guard is to pass on.


def as_launched(found: Found, lock: Path) -> Launched:
    server, entry = found.server, ConfigEntry(found, lock)
    assert server
    scope, start = entry.scope, entry.start
    args = server.written_args
    if not start == scope.folder == lock.parent.resolve():
        args = [_relocated(it, scope, start, lambda path: portable(path, lock)) for it in args]
    in_arguments = " ".join(server.server_args)
    canaries = (it for it in server.canary_env if it not in in_arguments)
    # Discovery leaves out those whose values the client fills in.
    written = dict.fromkeys(entry.variables, "set")
    others = (it for it in written if not is_reserved(it) and it not in proxies(written))
    variables = sorted({*server.server_env, *canaries, *others})
    return replace(Launched(**asdict(server)), written_args=args, variables=variables)


def is_local(approval: Approval) -> bool:
    return not (is_package(approval.target) or is_remote(approval.target))


def target_of(approval: Approval, lock: Path) -> str:
    """A pinned ref, a URL, or a path on this machine."""
    return located(approval.target, lock) if is_local(approval) else approval.pinned_target


def is_same_target(server: ConfiguredServer, approval: Approval, lock: Path) -> bool:
    if isinstance(server.target, Path):
        return os.path.realpath(server.target) == os.path.realpath(located(approval.target, lock))
    return identity(split_pin(server.target)[0]) == identity(approval.target)


def other_code(server: ConfiguredServer, approval: Approval, lock: Path) -> str | None:
    """How what it runs differs, as the end of a sentence."""
    launch, target = approval.launch, str(server.target)
    if not is_same_target(server, approval, lock):
        return "it is another server"
    if is_exactly_pinned(target) and (version := split_pin(target)[1]) != approval.version:
        return f"it is version {version}, not {approval.version}"
    if server.entry != launch.entry or sorted(server.requirements) != sorted(launch.requirements):
        return "it has another entry or other requirements"
    return None


def other_launch(server: Launched, approval: Approval, lock: Path) -> str | None:
    """As `other_code`, with its arguments and the names of its variables."""
    if difference := other_code(server, approval, lock):
        return difference
    if real_arguments(server.written_args, lock) != real_arguments(approval.args, lock):
        return "it has other arguments"
    if new := sorted(set(server.variables) - set(approval.launch.env_names)):
        return f"it is given {', '.join(new)}"
    return None


def name_in(lock: Lock, path: Path, server: Launched, preferred: str | None) -> str | None:
    """The name of the approval that matches this server and its launch."""
    names = sorted(lock.servers, key=lambda name: name != preferred)
    return next((it for it in names if not other_launch(server, lock.servers[it], path)), None)


def real_arguments(written: Sequence[str], lock: Path) -> list[str]:
    """The arguments with this machine's paths. A relative one starts at the lock's folder."""
    scope = Scope(lock.parent.resolve(), Path.home())
    return [_relocated(argument, scope, scope.folder, os.path.abspath) for argument in written]


def _relocated(argument: str, scope: Scope, start: Path, spell: Callable[[str], str]) -> str:
    expanded = scope.expand(argument)
    path = _PATH.fullmatch(expanded)
    if not path or (expanded == argument and path[2].startswith("/")):
        return expanded
    return (path[1] or "") + spell(str(start / os.path.expanduser(path[2])))
