"""Whether a bundle agrees with itself. Only a regrade shows that it is true."""

from collections.abc import Iterator

from polygraphso_litmus.core.bundle import Bundle
from polygraphso_litmus.core.canonical import canonical_hash
from polygraphso_litmus.core.fingerprint import fingerprint_tool_defs
from polygraphso_litmus.core.rubric import grade_from_categories
from polygraphso_litmus.probes.evidence.verdict import verdict_hash


def inconsistencies(bundle: Bundle) -> list[str]:
    """A sentence for each part of the bundle that its other parts contradict."""
    return [*_in_hashes(bundle), *_in_statuses(bundle)]


def is_ours(bundle: Bundle) -> bool:
    """Whether this implementation's probes made the bundle, as opposed to the npm release's."""
    return bundle.methodology_version.startswith("litmus-py-")


def _in_hashes(bundle: Bundle) -> Iterator[str]:
    try:
        fingerprint = fingerprint_tool_defs(bundle.tool_defs)
    except (KeyError, TypeError, AttributeError, ValueError):
        yield "toolDefs is not a list of tool definitions."
    else:
        if fingerprint != bundle.tool_defs_fingerprint.lower():
            yield f"toolDefsFingerprint is not that of toolDefs, which is {fingerprint}."
    if bundle.surface_digests and canonical_hash(bundle.surface_digests) != bundle.surface_hash:
        yield "surfaceHash is not that of surfaceDigests."
    if (is_ours(bundle) or bundle.verdict_hash) and bundle.verdict_hash != verdict_hash(bundle):
        yield "verdictHash is not that of the fingerprint, grade, statuses and findings."


def _in_statuses(bundle: Bundle) -> Iterator[str]:
    for category in bundle.categories:
        failed = any(probe.status == "fail" for probe in category.probes)
        if failed != (category.status == "fail"):
            yield f"{category.code} is marked {category.status}, which its probes contradict."
        for probe in category.probes if is_ours(bundle) else ():
            if any(finding.severity == "high" for finding in probe.findings) != (
                probe.status == "fail"
            ):
                yield f"Probe {probe.id} is marked {probe.status}, which its findings contradict."
    reach = bundle.reach
    if reach and reach.reached + len(reach.unreached) != reach.total:
        yield "reach does not add up."
    grade, _ = grade_from_categories(bundle.categories, bundle.coverage, reach, bundle.limits)
    if grade != bundle.grade:
        yield f"The grade is {bundle.grade}, but the rubric gives {grade} for these categories."
