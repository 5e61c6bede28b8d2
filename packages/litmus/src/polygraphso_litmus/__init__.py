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
        "DEFAULT_PASSING",
        "PAYMENT_PASSING",
        "GateDecision",
        "LiveFingerprint",
        "gate_decision",
    ),
    "agent.index": ("store_bundle",),
    "agent.library": (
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
    "agent.published": ("GradeRequest", "Listing", "Lookup"),
    "core.bundle": ("Bundle", "Category", "Probe", "parse_bundle"),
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
    "core.findings": ("Finding",),
    "core.fingerprint": ("fingerprint_tool_defs",),
    "core.options": ("Progress",),
    "core.refs": ("ServerRef", "SkillRef", "parse_server_ref", "parse_skill_ref"),
    "core.rubric": ("grade_from_categories", "grade_skill_categories"),
    "core.settings": ("Settings",),
    "core.skill_bundle": ("SkillBundle",),
    "core.version": ("METHODOLOGY_VERSION", "SKILL_METHODOLOGY_VERSION"),
    "onchain.attestations": ("Attestation", "SkillAttestation"),
    "onchain.networks": ("NETWORKS",),
    "onchain.schemas": (
        "decode_litmus_attestation",
        "decode_skill_attestation",
        "encode_litmus_attestation",
        "encode_skill_attestation",
        "evidence_hash",
    ),
    "probes.advisories.types": ("Judge", "JudgeReport"),
    "probes.review": ("judge_catalog",),
    "probes.catalog": ("CatalogScan", "Explanation", "scan_catalog"),
    "probes.library": ("run_litmus", "run_litmus_async", "run_skill_litmus"),
}

if TYPE_CHECKING:
    from polygraphso_litmus.agent.decision import (
        DEFAULT_PASSING,
        PAYMENT_PASSING,
        GateDecision,
        LiveFingerprint,
        gate_decision,
    )
    from polygraphso_litmus.agent.index import store_bundle
    from polygraphso_litmus.agent.library import (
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
    from polygraphso_litmus.agent.published import GradeRequest, Listing, Lookup
    from polygraphso_litmus.core.bundle import Bundle, Category, Probe, parse_bundle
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
    from polygraphso_litmus.core.findings import Finding
    from polygraphso_litmus.core.fingerprint import fingerprint_tool_defs
    from polygraphso_litmus.core.options import Progress
    from polygraphso_litmus.core.refs import ServerRef, SkillRef, parse_server_ref, parse_skill_ref
    from polygraphso_litmus.core.rubric import grade_from_categories, grade_skill_categories
    from polygraphso_litmus.core.settings import Settings
    from polygraphso_litmus.core.skill_bundle import SkillBundle
    from polygraphso_litmus.core.version import METHODOLOGY_VERSION, SKILL_METHODOLOGY_VERSION
    from polygraphso_litmus.onchain.attestations import Attestation, SkillAttestation
    from polygraphso_litmus.onchain.networks import NETWORKS
    from polygraphso_litmus.onchain.schemas import (
        decode_litmus_attestation,
        decode_skill_attestation,
        encode_litmus_attestation,
        encode_skill_attestation,
        evidence_hash,
    )
    from polygraphso_litmus.probes.advisories.types import Judge, JudgeReport
    from polygraphso_litmus.probes.catalog import CatalogScan, Explanation, scan_catalog
    from polygraphso_litmus.probes.library import run_litmus, run_litmus_async, run_skill_litmus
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
    "Bundle",
    "CatalogScan",
    "Category",
    "ConsentError",
    "Explanation",
    "Finding",
    "GateDecision",
    "GradeRequest",
    "Judge",
    "JudgeReport",
    "Listing",
    "LitmusError",
    "LiveFingerprint",
    "Lookup",
    "Probe",
    "Progress",
    "Proof",
    "SandboxError",
    "ServerRef",
    "ServiceError",
    "Settings",
    "SignInRequiredError",
    "SkillAttestation",
    "SkillBundle",
    "SkillRef",
    "StagingError",
    "TargetError",
    "UsageError",
    "canonical_json",
    "check_server",
    "decode_litmus_attestation",
    "decode_skill_attestation",
    "encode_litmus_attestation",
    "encode_skill_attestation",
    "evidence_hash",
    "fingerprint_tool_defs",
    "gate",
    "gate_async",
    "gate_decision",
    "grade_from_categories",
    "grade_skill_categories",
    "judge_catalog",
    "list_servers",
    "live_fingerprint",
    "live_fingerprint_async",
    "parse_bundle",
    "parse_server_ref",
    "parse_skill_ref",
    "read_attestation",
    "read_skill_attestation",
    "request_grade",
    "run_litmus",
    "run_litmus_async",
    "run_skill_litmus",
    "scan_catalog",
    "store_bundle",
    "verify_attestation",
]
