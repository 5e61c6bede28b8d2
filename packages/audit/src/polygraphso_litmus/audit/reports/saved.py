"""Opening saved bundles, of servers or skills and of either implementation, for a report."""

import os
from pathlib import Path

from msgspec.structs import replace

from polygraphso_litmus.agent.bundles import is_of_a_skill
from polygraphso_litmus.agent.index import json_files
from polygraphso_litmus.audit.reports.subject import Subject
from polygraphso_litmus.core.bundle import parse_bundle
from polygraphso_litmus.core.errors import UsageError
from polygraphso_litmus.core.rubric import grade_skill_categories
from polygraphso_litmus.core.skill_bundle import parse_skill_bundle
from polygraphso_litmus.onchain.evidence import BundleSource, bundle_data
from polygraphso_litmus.probes.evidence.verify import inconsistencies


def open_saved(path: Path, skipped: list[str]) -> dict[Path, Subject]:
    """A bundle, or every one in a folder. Why other files were left out is added to `skipped`."""
    return _open_folder(path, skipped) if os.path.isdir(path) else {path: open_subject(path)}


def _open_folder(folder: Path, skipped: list[str]) -> dict[Path, Subject]:
    subjects = {}
    for path in filter(os.path.isfile, json_files(folder, skipped)):
        try:
            subjects[path] = open_subject(path)
        except UsageError as error:
            skipped.append(error.message)
    if not subjects:
        raise UsageError(f"{folder} holds no bundles.", "Give files or a folder written by --out.")
    return subjects


def open_subject(source: BundleSource) -> Subject:
    """Anyone can edit a bundle, so one that contradicts itself carries a warning."""
    data, name = bundle_data(source), source_name(source)
    if is_of_a_skill(data):
        skill = parse_skill_bundle(data, name)
        subject, earned = Subject.of_skill(skill), grade_skill_categories(skill.categories).grade
        faults = [] if earned == skill.grade else [f"Its categories give grade {earned}."]
    else:
        bundle = parse_bundle(data, name)
        subject, faults = Subject.of_server(bundle), inconsistencies(bundle)
    return replace(subject, warnings=[f"This bundle contradicts itself: {one}" for one in faults])


def source_name(source: BundleSource) -> str:
    return os.fspath(source) if isinstance(source, str | os.PathLike) else "The value"
