"""The cures for a server that does not start: for each, its symptom and what it changes.

They are tried in order, and the first that has something new to offer is applied. Launch cures
change the next launch in the same sandbox. When those run out, a stage cure installs it anew.
"""

import posixpath
import sys
from collections.abc import Callable, Container, Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Generic, TypeVar

from msgspec import Struct
from msgspec.structs import replace

from polygraphso_litmus.core.bundle import SandboxKind
from polygraphso_litmus.core.cures import RELEASE_DATE, AppliedCure
from polygraphso_litmus.core.refs import kind_of
from polygraphso_litmus.probes.knowledge.layout import WORKDIR
from polygraphso_litmus.probes.launch.additions import Additions, Case
from polygraphso_litmus.probes.launch.arguments import (
    marked_arguments,
    required_arguments,
    shown_arguments,
    stdio_modes,
)
from polygraphso_litmus.probes.launch.complaints import lacks_settings
from polygraphso_litmus.probes.launch.failure import Failure
from polygraphso_litmus.probes.launch.variables import documented_variables, named_variables
from polygraphso_litmus.probes.sandbox.image_root import image_among
from polygraphso_litmus.probes.staging.installations import find_interpreter, newer_nodes
from polygraphso_litmus.probes.staging.interface import Staged, Variant
from polygraphso_litmus.probes.staging.versions import version_numbers

MAX_STUBS = MAX_WEB_PORTS = 4

_Case = TypeVar("_Case")
_Result = TypeVar("_Result")


@dataclass(frozen=True)
class Cure(Generic[_Case, _Result]):
    symptom: Callable[[Failure], object]
    changes: Callable[[_Case], Iterable[_Result]]  # Best first.


class StageCase(Struct, frozen=True):
    staged: Staged
    sandbox: SandboxKind
    environ: Mapping[str, str]
    failure: Failure | None = None  # None before it has been started.


def writable_copy(case: Case) -> Iterator[Additions]:
    """The folder that the error names, or else all of the server's own code."""
    folders = [mount.at for mount in case.staged.own_mounts if mount.source.is_dir()]
    if path := case.failure.unwritable_path:
        folders = [posixpath.dirname(posixpath.normpath(path))]
    staged = tuple(f"{mount.at}/" for mount in case.staged.mounts)
    if image := image_among(case.staged.mounts):  # All that it sees is its own, from `/` down.
        own = folders if path else [image.workdir]
        folders, staged = [it for it in own if it.strip("/") and it != WORKDIR], ("/",)
    old = case.additions.writable
    new = (folder for folder in folders if f"{folder}/".startswith(staged) and folder not in old)
    yield replace(case.additions, writable=(*old, *new))


def outside_the_project(case: Case) -> Iterator[Additions]:
    """A settings class may read the sample project's .env, and refuse the names that are in it."""
    yield replace(case.additions, starts_in_home=True)


def local_application(case: Case) -> Iterator[Additions]:
    """Many servers are bridges to an application that serves HTTP on the user's machine."""
    ports = tuple(sorted({*case.additions.web_ports, *case.failure.refused_ports}))
    if len(ports) <= MAX_WEB_PORTS:
        yield replace(case.additions, web_ports=ports)


def newer_node(case: StageCase) -> Iterator[Variant]:
    if case.staged.node_version and case.sandbox != "docker":  # A container has only its own.
        for node in newer_nodes(case.environ, version_numbers(case.staged.node_version)):
            yield replace(case.staged.variant, node=node)


def newer_python(case: StageCase) -> Iterator[Variant]:
    is_on_ours = case.staged.commands[0].argv[0] == "python3" and case.sandbox != "docker"
    if is_on_ours and find_interpreter(case.environ, sys.version_info.minor + 1):
        yield replace(case.staged.variant, newer_python=True)


def as_released(case: StageCase) -> Iterator[Variant]:
    is_published = kind_of(case.staged.server_ref).name in ("npm", "pypi")
    if is_published and len(case.staged.dependencies) > 1:
        yield replace(case.staged.variant, as_released=True)


def built(case: StageCase) -> Iterator[Variant]:
    if case.staged.unbuilt and case.sandbox != "host":
        yield replace(case.staged.variant, built=True)


def with_stubs(case: StageCase) -> Iterator[Variant]:
    """Many servers load a native module at once, and use it in few tools or none."""
    old = case.staged.variant.stubs
    stubs = tuple(dict.fromkeys((*old, *(case.failure.missing_addons if case.failure else ()))))
    if case.staged.node_version and len(old) < len(stubs) <= MAX_STUBS:
        yield replace(case.staged.variant, stubs=stubs)


def _may_lack_settings(failure: Failure) -> bool:
    return failure.moment != "protocol" and not (failure.is_in_its_code or failure.relays_to)


def _may_lack_unnamed_settings(failure: Failure) -> bool:
    """A server that runs on must say so, since each try costs a timeout or a relaunch."""
    if failure.moment in ("silent", "tool"):
        return lacks_settings(failure.said)
    return _may_lack_settings(failure)


def _may_lack_unnamed_arguments(failure: Failure) -> bool:
    return failure.moment == "exited" and not failure.is_in_its_code


def _lacks_arguments(failure: Failure) -> bool:
    return _may_lack_unnamed_arguments(failure) and failure.wants_arguments


def _is_not_on_stdio(failure: Failure) -> bool:
    """It serves HTTP, or prints its usage, or ends without an error."""
    return failure.serves_http or failure.code == 0 or _lacks_arguments(failure)


def _may_have_moved_on(failure: Failure) -> bool:
    has_other_cause = (
        failure.asks_for_something or failure.lacks_native_part or failure.cannot_connect
    )
    return failure.moment == "protocol" or (failure.moment == "exited" and not has_other_cause)


LAUNCH_CURES: tuple[Cure[Case, Additions], ...] = (
    Cure(lambda failure: failure.may_be_unable_to_write, writable_copy),
    Cure(lambda failure: failure.refuses_dotenv, outside_the_project),
    Cure(_may_lack_settings, named_variables),
    Cure(lambda failure: failure.refused_ports, local_application),
    Cure(_lacks_arguments, required_arguments),
    Cure(_is_not_on_stdio, stdio_modes),
    Cure(_lacks_arguments, marked_arguments),
    Cure(_lacks_arguments, shown_arguments),
    Cure(lambda failure: failure.moment == "tool" and failure.wants_arguments, shown_arguments),
    Cure(_may_lack_unnamed_settings, documented_variables),
    Cure(_may_lack_unnamed_arguments, marked_arguments),
    Cure(_may_lack_unnamed_arguments, shown_arguments),
)
STAGE_CURES: tuple[Cure[StageCase, Variant], ...] = (
    Cure(lambda failure: failure.may_be_old_runtime, newer_node),
    Cure(lambda failure: failure.may_be_old_runtime, newer_python),
    Cure(_may_have_moved_on, as_released),
    Cure(lambda failure: failure.may_be_unbuilt, built),
    Cure(lambda failure: failure.lacks_native_part, with_stubs),
)


def next_try(
    cures: Iterable[Cure[_Case, _Result]], failure: Failure, case: _Case, tried: Container[_Result]
) -> _Result | None:
    changes = (change for cure in cures if cure.symptom(failure) for change in cure.changes(case))
    return next((change for change in changes if change not in tried), None)


def applied(staged: Staged, additions: Additions) -> list[AppliedCure]:
    """For the bundle."""
    variant = staged.variant
    details = {
        RELEASE_DATE: staged.resolved_as_of,
        "newer-node": variant.node and staged.node_version,
        "newer-python": staged.python,
        "stubs": ", ".join(variant.stubs),
        "stdio": " ".join(additions.mode),
        "arguments": " ".join(value.shown for value in additions.args),
        "variables": ", ".join(f"{name} ({value.shown})" for name, value in additions.env.items()),
        "writable-copy": ", ".join(additions.writable),
    }
    cures = [AppliedCure(name, detail) for name, detail in details.items() if detail]
    others = {
        "home-folder": additions.starts_in_home,
        "local-application": additions.web_ports,
        "install-scripts": variant.built,
    }
    return [*cures, *(AppliedCure(name) for name, is_applied in others.items() if is_applied)]
