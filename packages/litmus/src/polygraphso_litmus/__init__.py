"""Tell whether an MCP server or Agent Skill is safe to give an agent.

The names in `__all__` are the public API; the sub-packages are not. Each is imported on first use.
"""

from importlib import import_module
from pkgutil import extend_path
from typing import TYPE_CHECKING

# In a checkout the sub-packages live in separate folders.
__path__[:] = extend_path(__path__, __name__)

__version__: str = import_module(f"{__name__}.core.version").VERSION

_EXPORTS = {
    "agent.decision": (
        "Claim",
        "DEFAULT_PASSING",
        "GateDecision",
        "LiveFingerprint",
        "PAYMENT_PASSING",
        "gate_decision",
    ),
    "agent.index": ("store_bundle",),
    "agent.library": (
        "LaunchKeywords",
        "check_server",
        "gate",
        "gate_async",
        "list_servers",
        "live_fingerprint",
        "live_fingerprint_async",
        "read_attestation",
        "read_skill_attestation",
        "request_grade",
        "verify_attestation",
    ),
    "agent.proofs": ("Proof",),
    "agent.published": (
        "GradeRequest",
        "ListSummary",
        "ListedServer",
        "Listing",
        "Lookup",
        "Payment",
        "PublishedCategory",
        "PublishedDetail",
        "PublishedFinding",
    ),
    "audit.discovery.found": ("ConfiguredServer", "Found"),
    "audit.fleet.job": ("Failure",),
    "audit.fleet.run": ("BatchOutcome",),
    "audit.library": (
        "diff_bundles",
        "discover",
        "html_report",
        "run_batch",
        "run_batch_async",
        "sarif_report",
    ),
    "core.bundle": (
        "Bundle",
        "Capability",
        "Category",
        "ClientInfo",
        "Contact",
        "Coverage",
        "Harness",
        "Launch",
        "Probe",
        "Reach",
        "Target",
        "Unreached",
        "parse_bundle",
    ),
    "core.canonical": ("canonical_json",),
    "core.errors": (
        "ConsentError",
        "LitmusError",
        "SandboxError",
        "ServiceError",
        "SignInRequiredError",
        "StagingError",
        "TargetError",
        "UsageError",
    ),
    "core.findings": ("Call", "Finding"),
    "core.fingerprint": ("fingerprint_tool_defs",),
    "core.options": ("Progress",),
    "core.record": ("Record",),
    "core.refs": ("ServerRef", "SkillRef", "parse_server_ref", "parse_skill_ref"),
    "core.rubric": ("GradeResult", "HasStatus", "grade_from_categories", "grade_skill_categories"),
    "core.settings": ("Settings",),
    "core.skill_bundle": ("SkillBundle", "SkillCategory", "SkillHarness", "UnreadFile"),
    "core.version": ("METHODOLOGY_VERSION", "SKILL_METHODOLOGY_VERSION"),
    "onchain.attestations": ("Attestation", "SkillAttestation"),
    "onchain.networks": ("NETWORKS",),
    "onchain.schemas": (
        "ServerFields",
        "SkillFields",
        "decode_litmus_attestation",
        "decode_skill_attestation",
        "encode_litmus_attestation",
        "encode_skill_attestation",
        "evidence_hash",
    ),
    "probes.advisories.types": ("Axis", "Judge", "JudgeError", "JudgeFinding", "JudgeReport"),
    "probes.catalog": ("CatalogScan", "Explanation", "scan_catalog"),
    "probes.evidence.diff": ("Change",),
    "probes.library": ("replay", "run_litmus", "run_litmus_async", "run_skill_litmus"),
    "probes.review": ("judge_catalog",),
}

if TYPE_CHECKING:
    from polygraphso_litmus.agent.decision import (
        DEFAULT_PASSING,
        PAYMENT_PASSING,
        Claim,
        GateDecision,
        LiveFingerprint,
        gate_decision,
    )
    from polygraphso_litmus.agent.index import store_bundle
    from polygraphso_litmus.agent.library import (
        LaunchKeywords,
        check_server,
        gate,
        gate_async,
        list_servers,
        live_fingerprint,
        live_fingerprint_async,
        read_attestation,
        read_skill_attestation,
        request_grade,
        verify_attestation,
    )
    from polygraphso_litmus.agent.proofs import Proof
    from polygraphso_litmus.agent.published import (
        GradeRequest,
        ListedServer,
        Listing,
        ListSummary,
        Lookup,
        Payment,
        PublishedCategory,
        PublishedDetail,
        PublishedFinding,
    )
    from polygraphso_litmus.audit.discovery.found import ConfiguredServer, Found
    from polygraphso_litmus.audit.fleet.job import Failure
    from polygraphso_litmus.audit.fleet.run import BatchOutcome
    from polygraphso_litmus.audit.library import (
        diff_bundles,
        discover,
        html_report,
        run_batch,
        run_batch_async,
        sarif_report,
    )
    from polygraphso_litmus.core.bundle import (
        Bundle,
        Capability,
        Category,
        ClientInfo,
        Contact,
        Coverage,
        Harness,
        Launch,
        Probe,
        Reach,
        Target,
        Unreached,
        parse_bundle,
    )
    from polygraphso_litmus.core.canonical import canonical_json
    from polygraphso_litmus.core.errors import (
        ConsentError,
        LitmusError,
        SandboxError,
        ServiceError,
        SignInRequiredError,
        StagingError,
        TargetError,
        UsageError,
    )
    from polygraphso_litmus.core.findings import Call, Finding
    from polygraphso_litmus.core.fingerprint import fingerprint_tool_defs
    from polygraphso_litmus.core.options import Progress
    from polygraphso_litmus.core.record import Record
    from polygraphso_litmus.core.refs import ServerRef, SkillRef, parse_server_ref, parse_skill_ref
    from polygraphso_litmus.core.rubric import (
        GradeResult,
        HasStatus,
        grade_from_categories,
        grade_skill_categories,
    )
    from polygraphso_litmus.core.settings import Settings
    from polygraphso_litmus.core.skill_bundle import (
        SkillBundle,
        SkillCategory,
        SkillHarness,
        UnreadFile,
    )
    from polygraphso_litmus.core.version import METHODOLOGY_VERSION, SKILL_METHODOLOGY_VERSION
    from polygraphso_litmus.onchain.attestations import Attestation, SkillAttestation
    from polygraphso_litmus.onchain.networks import NETWORKS
    from polygraphso_litmus.onchain.schemas import (
        ServerFields,
        SkillFields,
        decode_litmus_attestation,
        decode_skill_attestation,
        encode_litmus_attestation,
        encode_skill_attestation,
        evidence_hash,
    )
    from polygraphso_litmus.probes.advisories.types import (
        Axis,
        Judge,
        JudgeError,
        JudgeFinding,
        JudgeReport,
    )
    from polygraphso_litmus.probes.catalog import CatalogScan, Explanation, scan_catalog
    from polygraphso_litmus.probes.evidence.diff import Change
    from polygraphso_litmus.probes.library import (
        replay,
        run_litmus,
        run_litmus_async,
        run_skill_litmus,
    )
    from polygraphso_litmus.probes.review import judge_catalog
else:

    def __getattr__(name):
        for module, names in _EXPORTS.items():
            if name in names:
                return getattr(import_module(f"{__name__}.{module}"), name)
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")

    def __dir__():
        return [*__all__, "__version__"]


__all__ = [
    "DEFAULT_PASSING",
    "METHODOLOGY_VERSION",
    "NETWORKS",
    "PAYMENT_PASSING",
    "SKILL_METHODOLOGY_VERSION",
    "Attestation",
    "Axis",
    "BatchOutcome",
    "Bundle",
    "Call",
    "Capability",
    "CatalogScan",
    "Category",
    "Change",
    "Claim",
    "ClientInfo",
    "ConfiguredServer",
    "ConsentError",
    "Contact",
    "Coverage",
    "Explanation",
    "Failure",
    "Finding",
    "Found",
    "GateDecision",
    "GradeRequest",
    "GradeResult",
    "Harness",
    "HasStatus",
    "Judge",
    "JudgeError",
    "JudgeFinding",
    "JudgeReport",
    "Launch",
    "LaunchKeywords",
    "ListSummary",
    "ListedServer",
    "Listing",
    "LitmusError",
    "LiveFingerprint",
    "Lookup",
    "Payment",
    "Probe",
    "Progress",
    "Proof",
    "PublishedCategory",
    "PublishedDetail",
    "PublishedFinding",
    "Reach",
    "Record",
    "SandboxError",
    "ServerFields",
    "ServerRef",
    "ServiceError",
    "Settings",
    "SignInRequiredError",
    "SkillAttestation",
    "SkillBundle",
    "SkillCategory",
    "SkillFields",
    "SkillHarness",
    "SkillRef",
    "StagingError",
    "Target",
    "TargetError",
    "Unreached",
    "UnreadFile",
    "UsageError",
    "canonical_json",
    "check_server",
    "decode_litmus_attestation",
    "decode_skill_attestation",
    "diff_bundles",
    "discover",
    "encode_litmus_attestation",
    "encode_skill_attestation",
    "evidence_hash",
    "fingerprint_tool_defs",
    "gate",
    "gate_async",
    "gate_decision",
    "grade_from_categories",
    "grade_skill_categories",
    "html_report",
    "judge_catalog",
    "list_servers",
    "live_fingerprint",
    "live_fingerprint_async",
    "parse_bundle",
    "parse_server_ref",
    "parse_skill_ref",
    "read_attestation",
    "read_skill_attestation",
    "replay",
    "request_grade",
    "run_batch",
    "run_batch_async",
    "run_litmus",
    "run_litmus_async",
    "run_skill_litmus",
    "sarif_report",
    "scan_catalog",
    "store_bundle",
    "verify_attestation",
]
