"""A server's bundle as evidence: opening it, and stating it as an index does."""

from polygraphso_litmus.agent.published import PublishedCategory, PublishedDetail, PublishedFinding
from polygraphso_litmus.core.bundle import Bundle, Category, parse_bundle
from polygraphso_litmus.core.errors import UsageError
from polygraphso_litmus.core.jsontext import JsonObject
from polygraphso_litmus.core.presets import Preset
from polygraphso_litmus.probes.knowledge.credentials import is_secret_name


def is_of_a_skill(data: JsonObject) -> bool:
    return "skillRef" in data


def server_bundle(data: JsonObject, source: str) -> Bundle:
    if is_of_a_skill(data):
        raise UsageError(f"{source} is a skill's bundle.", "Give a server's.")
    return parse_bundle(data, source)


def published_detail(bundle: Bundle) -> PublishedDetail:
    status = {category.code: category.status for category in bundle.categories}.get
    return PublishedDetail(
        grade=bundle.grade,
        c01=status("C-01"),
        c02=status("C-02"),
        c03=status("C-03"),
        c04=status("C-04"),
        tool_defs_fingerprint=bundle.tool_defs_fingerprint,
        methodology_version=bundle.methodology_version,
        resolved_version=bundle.resolved_version,
        rationale=bundle.grade_rationale,
        computed_at=bundle.ran_at,
        categories=[_published_category(category) for category in bundle.categories],
        surface_hash=bundle.surface_hash,
        surface_digests=bundle.surface_digests,
        default_launch=is_default_launch(bundle),
        tools_reached=bundle.reach.reached if bundle.reach else None,
    )


def is_default_launch(bundle: Bundle) -> bool:
    """Whether it ran without arguments or settings, which can change its tools, secrets aside."""
    if (launch := bundle.target.launch) is None:
        return True
    settings = [name for name in launch.env_names if not is_secret_name(name)]
    preset = launch.fixtures.preset if launch.fixtures else Preset()
    settings += [*preset.args, *preset.env.keys() - {it.name for it in preset.inputs if it.secret}]
    return not (launch.args or launch.entry or launch.requirements or settings)


def _published_category(category: Category) -> PublishedCategory:
    findings = [
        PublishedFinding(f.kind, f.severity, f.match, f.context, f.tool, f.file, f.host)
        for probe in category.probes
        for f in probe.findings
    ]
    return PublishedCategory(category.code, category.status, category.reason, findings)
