"""Opening saved bundles, of servers or skills and of either implementation, for a report."""

from pathlib import Path

from msgspec.structs import replace

from polygraphso_litmus.cli.reports.subject import Subject
from polygraphso_litmus.core.bundle import parse_bundle
from polygraphso_litmus.core.files import read_json
from polygraphso_litmus.core.rubric import grade_skill_categories
from polygraphso_litmus.core.skill_bundle import parse_skill_bundle
from polygraphso_litmus.probes.evidence.verify import inconsistencies


def open_subject(path: Path) -> Subject:
    """Anyone can edit a bundle, so one that contradicts itself carries a warning."""
    data = read_json(path)
    if isinstance(data, dict) and ("safety" in data or "skillRef" in data):
        skill = parse_skill_bundle(data.get("safety", data), str(path))
        subject, earned = Subject.of_skill(skill), grade_skill_categories(skill.categories).grade
        faults = [] if earned == skill.grade else [f"Its categories give grade {earned}."]
    else:
        bundle = parse_bundle(data, str(path))
        subject, faults = Subject.of_server(bundle), inconsistencies(bundle)
    return replace(subject, warnings=[f"This bundle contradicts itself: {one}" for one in faults])
