"""A saved audit: `audit.json`, and a bundle in `bundles/` for each graded target."""

import os
import re
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from msgspec.structs import replace

from polygraphso_litmus.audit.engine.record import AUDIT_FORMAT_VERSION, Audit
from polygraphso_litmus.audit.reports.subject import Subject
from polygraphso_litmus.core.bundle import Bundle
from polygraphso_litmus.core.canonical import canonical_hash
from polygraphso_litmus.core.errors import UsageError
from polygraphso_litmus.core.files import read_json, require_writable, write_record
from polygraphso_litmus.core.record import convert
from polygraphso_litmus.core.skill_bundle import SkillBundle
from polygraphso_litmus.core.stored import require_known_version

AUDIT_FILE = "audit.json"
_BUNDLE_FILE = re.compile(r"bundles/[a-z0-9-]+\.json")


def require_audit_folder(folder: Path) -> None:
    if os.path.lexists(folder) and not os.path.isdir(folder):
        raise UsageError(f"{folder} is not a folder.", "Give --out a folder, which may be new.")
    require_writable(folder / AUDIT_FILE)


def save_audit(audit: Audit, subjects: Sequence[Subject], folder: Path) -> None:
    """It replaces an earlier audit in the folder, which stays whole until this one is."""
    earlier: list[Path | None] = []
    with suppress(UsageError):
        earlier += bundle_files(read_audit(folder), folder)
    targets = []
    for target, subject in zip(audit.targets, subjects, strict=True):
        if isinstance(subject.evidence, Bundle | SkillBundle):
            readable = re.sub(r"[^a-z0-9]+", "-", target.label.lower())[-40:].strip("-")
            name = f"bundles/{target.kind}-{readable}-{canonical_hash(subject.evidence)[2:10]}.json"
            write_record(folder / name, subject.evidence)
            target = replace(target, bundle=name)
        targets.append(target)
    audit = replace(audit, targets=targets)
    write_record(folder / AUDIT_FILE, audit)
    for path in filter(None, set(earlier) - set(bundle_files(audit, folder))):
        with suppress(OSError):
            path.unlink()


def audit_folders(path: Path) -> list[Path]:
    """The folder itself if it is a saved audit, or else those directly inside it."""
    if os.path.isfile(path / AUDIT_FILE):
        return [path]
    if path.name == AUDIT_FILE and os.path.isfile(path):
        return [path.parent]
    return (
        sorted(file.parent for file in path.glob(f"*/{AUDIT_FILE}")) if os.path.isdir(path) else []
    )


def read_audit(folder: Path) -> Audit:
    path = folder / AUDIT_FILE
    data, advice = read_json(path), "Give a folder written by `audit --out`."
    require_known_version(data, "formatVersion", AUDIT_FORMAT_VERSION, path)
    audit = convert(data, Audit, f"{path} is not a saved audit", advice)
    findings = [*audit.findings, *(it for action in audit.actions for it in action.findings)]
    if not all(0 <= finding.target_index < len(audit.targets) for finding in findings):
        raise UsageError(f"{path} has a finding of a target that it does not list.", advice)
    return audit


def bundle_files(audit: Audit, folder: Path | None) -> list[Path | None]:
    """One for each target. An audit from another machine cannot name a file elsewhere."""
    names = (target.bundle or "" for target in audit.targets)
    return [folder / name if folder and _BUNDLE_FILE.fullmatch(name) else None for name in names]
