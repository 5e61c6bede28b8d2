"""Whether a configured server is the one that an approval is for."""

import os
import re
from collections.abc import Sequence
from pathlib import Path

from polygraphso_litmus.agent.approval import Approval
from polygraphso_litmus.agent.identity import identity, split_pin
from polygraphso_litmus.agent.lock import Lock, located
from polygraphso_litmus.audit.discovery.found import ConfiguredServer
from polygraphso_litmus.audit.discovery.values import Scope
from polygraphso_litmus.core.refs import is_exactly_pinned, is_package, is_remote

_RELATIVE_PATH = re.compile(r"(--?[\w-]+=)?((?:~|\.\.?)(?:/.*)?)", re.DOTALL)


def is_local(approval: Approval) -> bool:
    return not (is_package(approval.target) or is_remote(approval.target))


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


def other_launch(server: ConfiguredServer, approval: Approval, lock: Path) -> str | None:
    """As `other_code`, with its arguments and the names of its variables."""
    if difference := other_code(server, approval, lock):
        return difference
    if real_arguments(server.written_args, lock) != real_arguments(approval.args, lock):
        return "it has other arguments"
    in_arguments = " ".join(server.server_args)
    names = [*server.server_env, *(it for it in server.canary_env if it not in in_arguments)]
    if new := sorted(set(names) - set(approval.launch.env_names)):
        return f"it is given {', '.join(new)}"
    return None


def name_in(lock: Lock, path: Path, server: ConfiguredServer, preferred: str | None) -> str | None:
    """Of the approval that this server is launched as."""
    names = sorted(lock.servers, key=lambda name: name != preferred)
    return next((it for it in names if not other_launch(server, lock.servers[it], path)), None)


def real_arguments(written: Sequence[str], lock: Path) -> list[str]:
    """With this machine's paths. A relative one starts at the lock's folder."""
    scope = Scope(lock.parent.resolve(), Path.home())

    def real(argument: str) -> str:
        path = _RELATIVE_PATH.fullmatch(argument)
        return (path[1] or "") + located(path[2], lock.resolve()) if path else argument

    return [real(scope.expand(argument)) for argument in written]
