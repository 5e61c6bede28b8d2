"""Staging the code that was graded, and no other."""

import hashlib
import os
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

from msgspec.structs import replace

from polygraphso_litmus.agent.approval import Approval, NotApprovedError
from polygraphso_litmus.core.canonical import canonical_hash
from polygraphso_litmus.core.options import OnProgress, RunOptions
from polygraphso_litmus.core.settings import Settings
from polygraphso_litmus.probes.launch.forwarded import stage_as_graded
from polygraphso_litmus.probes.sandbox.interface import Backend
from polygraphso_litmus.probes.staging.entry_files import ENTRY_SUFFIXES, entry_suffix
from polygraphso_litmus.probes.staging.interface import Command, Staged
from polygraphso_litmus.probes.staging.native import is_native

_CODE = (*ENTRY_SUFFIXES, ".jsx", ".tsx", ".sh", ".node", ".so", ".wasm", "package.json")
_NOT_ITS_OWN = ("node_modules", "site-packages", "__pycache__", ".git")


async def stage_approved(
    approval: Approval,
    target: str,
    backend: Backend,
    options: RunOptions,
    settings: Settings,
    progress: OnProgress,
    regrade: str,
) -> Staged:
    """Raises NotApprovedError, with `regrade` as the command to run, if the code differs."""
    launch = approval.launch
    options = replace(options, entry=launch.entry, requirements=launch.requirements)
    staged = await stage_as_graded(target, approval.cures, backend, options, settings, progress)
    if approval.dependencies and not _has_graded_dependencies(staged, approval):
        # Newer ones have been released since, so the graded ones are asked for by version.
        pinned = [*launch.requirements, *_requirements(approval)]
        options = replace(options, requirements=pinned)
        staged = await stage_as_graded(target, approval.cures, backend, options, settings, progress)
    advice = f"To grade it as it is now: {regrade}"
    if approval.version and staged.resolved_version != approval.version:
        raise NotApprovedError("The server is not the version that was graded.", advice)
    if not _has_graded_dependencies(staged, approval):
        raise NotApprovedError("The server's dependencies are not those that were graded.", advice)
    sources = [mount.source for mount in staged.own_mounts]
    if approval.code_digest and code_digest(sources) != approval.code_digest:
        raise NotApprovedError("The server's source has changed since it was approved.", advice)
    return staged


def graded_command(approval: Approval, staged: Staged) -> Command:
    """A package may have several. The bundle's is followed by the arguments."""
    graded = f"{approval.command} "
    matching = (it for it in staged.commands if graded.startswith(f"{it.display} "))
    return max(matching, key=lambda command: len(command.display), default=staged.commands[0])


def code_digest(sources: Sequence[Path]) -> str:
    """The hash of a local server's own source files. Its data and documents may change."""
    digests = {
        f"{number}/{file.relative_to(source).as_posix()}": hashlib.sha256(
            file.read_bytes()
        ).hexdigest()
        for number, source in enumerate(sources)
        for file in _code_in(source)
    }
    return canonical_hash(digests)


def dependency_pins(staged: Staged) -> list[str]:
    return [f"{it.ecosystem}/{it.name}@{it.version}" for it in staged.dependencies]


def _has_graded_dependencies(staged: Staged, approval: Approval) -> bool:
    pins = dependency_pins(staged)
    return (canonical_hash(pins) if pins else None) == approval.dependencies_digest


def _requirements(approval: Approval) -> Iterator[str]:
    """npm can be asked for only one version of a package, so it chooses where there are more."""
    pins = [pin.partition("/")[::2] for pin in approval.dependencies]
    counts = Counter(pin.rpartition("@")[0] for _, pin in pins)
    for ecosystem, pin in pins:
        name, _, version = pin.rpartition("@")
        if counts[name] == 1 and f"{ecosystem}/{name}".lower() != approval.target.lower():
            yield pin if ecosystem == "npm" else f"{name}=={version}"


def _code_in(top: Path) -> Iterator[Path]:
    if top.is_file():
        yield top
    for name, folders, files in os.walk(top):
        is_environment = "pyvenv.cfg" in files
        folders[:] = [] if is_environment else [it for it in folders if it not in _NOT_ITS_OWN]
        yield from filter(_is_code, (Path(name, it) for it in files))


def _is_code(file: Path) -> bool:
    """A script or a program may have no suffix."""
    is_program = not file.suffix and (entry_suffix(file) or is_native(file))
    is_source = file.name.endswith(_CODE) and file.is_file() and os.access(file, os.R_OK)
    return bool(is_program or is_source)
