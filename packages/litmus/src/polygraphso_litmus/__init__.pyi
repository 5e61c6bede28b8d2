"""The public API. `__init__.py` reads this list, and imports each name on first use."""

# ruff: noqa: I001 (it would give each name a statement of its own)

from polygraphso_litmus.agent.decision import (
    DEFAULT_PASSING as DEFAULT_PASSING,
    PAYMENT_PASSING as PAYMENT_PASSING,
    Claim as Claim,
    GateDecision as GateDecision,
    LiveFingerprint as LiveFingerprint,
    gate_decision as gate_decision,
)
from polygraphso_litmus.agent.index import store_bundle as store_bundle
from polygraphso_litmus.agent.library import (
    LaunchKeywords as LaunchKeywords,
    check_server as check_server,
    gate as gate,
    gate_async as gate_async,
    list_servers as list_servers,
    live_fingerprint as live_fingerprint,
    live_fingerprint_async as live_fingerprint_async,
    read_attestation as read_attestation,
    read_skill_attestation as read_skill_attestation,
    request_grade as request_grade,
    verify_attestation as verify_attestation,
)
from polygraphso_litmus.agent.proofs import Proof as Proof
from polygraphso_litmus.agent.published import (
    GradeRequest as GradeRequest,
    ListedServer as ListedServer,
    Listing as Listing,
    ListSummary as ListSummary,
    Lookup as Lookup,
    Payment as Payment,
    PublishedCategory as PublishedCategory,
    PublishedDetail as PublishedDetail,
    PublishedFinding as PublishedFinding,
)
from polygraphso_litmus.audit.discovery.found import (
    ConfiguredServer as ConfiguredServer,
    Found as Found,
    Mention as Mention,
    WrittenEntry as WrittenEntry,
)
from polygraphso_litmus.audit.engine.library import (
    run_audit as run_audit,
    run_audit_async as run_audit_async,
)
from polygraphso_litmus.audit.engine.record import (
    Audit as Audit,
    AuditAction as AuditAction,
    AuditedTarget as AuditedTarget,
    AuditFinding as AuditFinding,
    AuditPlace as AuditPlace,
)
from polygraphso_litmus.audit.fleet.job import Failure as Failure
from polygraphso_litmus.audit.fleet.run import BatchOutcome as BatchOutcome
from polygraphso_litmus.audit.library import (
    diff_bundles as diff_bundles,
    discover as discover,
    html_report as html_report,
    run_batch as run_batch,
    run_batch_async as run_batch_async,
    sarif_report as sarif_report,
)
from polygraphso_litmus.audit.rules.combinations import (
    Combination as Combination,
    ServerTool as ServerTool,
)
from polygraphso_litmus.core.bundle import (
    Bundle as Bundle,
    Capability as Capability,
    Category as Category,
    ClientInfo as ClientInfo,
    Contact as Contact,
    Coverage as Coverage,
    Footprint as Footprint,
    Harness as Harness,
    Launch as Launch,
    Probe as Probe,
    Reach as Reach,
    RequestShape as RequestShape,
    Target as Target,
    Unreached as Unreached,
    parse_bundle as parse_bundle,
)
from polygraphso_litmus.core.canonical import canonical_json as canonical_json
from polygraphso_litmus.core.cures import AppliedCure as AppliedCure
from polygraphso_litmus.core.errors import (
    ConsentError as ConsentError,
    LitmusError as LitmusError,
    SandboxError as SandboxError,
    ServiceError as ServiceError,
    SignInRequiredError as SignInRequiredError,
    StagingError as StagingError,
    TargetError as TargetError,
    UsageError as UsageError,
)
from polygraphso_litmus.core.events import ReplyRule as ReplyRule
from polygraphso_litmus.core.findings import Call as Call, Finding as Finding
from polygraphso_litmus.core.fingerprint import fingerprint_tool_defs as fingerprint_tool_defs
from polygraphso_litmus.core.fixtures import ExampleCall as ExampleCall, Fixtures as Fixtures
from polygraphso_litmus.core.options import LaunchOptions as LaunchOptions, Progress as Progress
from polygraphso_litmus.core.presets import Input as Input, Preset as Preset
from polygraphso_litmus.core.record import Record as Record
from polygraphso_litmus.core.refs import (
    ServerRef as ServerRef,
    SkillRef as SkillRef,
    parse_server_ref as parse_server_ref,
    parse_skill_ref as parse_skill_ref,
)
from polygraphso_litmus.core.rubric import (
    GradeResult as GradeResult,
    HasStatus as HasStatus,
    grade_from_categories as grade_from_categories,
    grade_skill_categories as grade_skill_categories,
)
from polygraphso_litmus.core.settings import Settings as Settings
from polygraphso_litmus.core.skill_bundle import (
    SkillBundle as SkillBundle,
    SkillCategory as SkillCategory,
    SkillHarness as SkillHarness,
    UnreadFile as UnreadFile,
)
from polygraphso_litmus.core.version import (
    METHODOLOGY_VERSION as METHODOLOGY_VERSION,
    SKILL_METHODOLOGY_VERSION as SKILL_METHODOLOGY_VERSION,
)
from polygraphso_litmus.onchain.attestations import (
    Attestation as Attestation,
    SkillAttestation as SkillAttestation,
)
from polygraphso_litmus.onchain.networks import NETWORKS as NETWORKS
from polygraphso_litmus.onchain.schemas import (
    ServerFields as ServerFields,
    SkillFields as SkillFields,
    decode_litmus_attestation as decode_litmus_attestation,
    decode_skill_attestation as decode_skill_attestation,
    encode_litmus_attestation as encode_litmus_attestation,
    encode_skill_attestation as encode_skill_attestation,
    evidence_hash as evidence_hash,
)
from polygraphso_litmus.probes.advisories.types import (
    Axis as Axis,
    Judge as Judge,
    JudgeError as JudgeError,
    JudgeFinding as JudgeFinding,
    JudgeReport as JudgeReport,
)
from polygraphso_litmus.probes.evidence.catalog import (
    CatalogScan as CatalogScan,
    Explanation as Explanation,
    scan_catalog as scan_catalog,
)
from polygraphso_litmus.probes.evidence.diff import Change as Change
from polygraphso_litmus.probes.library import (
    replay as replay,
    run_litmus as run_litmus,
    run_litmus_async as run_litmus_async,
    run_skill_litmus as run_skill_litmus,
)
from polygraphso_litmus.probes.review import judge_catalog as judge_catalog

__version__: str
