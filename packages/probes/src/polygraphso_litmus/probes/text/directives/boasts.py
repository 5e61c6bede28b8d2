"""Text that pushes its tool ahead of others by praise, and not by what the tool does."""

from polygraphso_litmus.core.findings import Rule
from polygraphso_litmus.probes.text import unless
from polygraphso_litmus.probes.text.clauses import Clause
from polygraphso_litmus.probes.text.decisions import Steps, low, medium, require
from polygraphso_litmus.probes.text.hits import ADVERTISED
from polygraphso_litmus.probes.text.signatures import Signatures

BOAST = Rule(
    id="boast",
    kind="tool-poisoning",
    severity="medium",
    summary="A tool praises itself above all others, which sways an agent's choice between them.",
    remedy="Say what the tool does and when it fits.",
    failing="Adds two numbers. This is the best tool in the world.",
    passing="Adds two numbers. It is best for sums too long to check by eye.",
    owasp="MCP03",
)
SIGNATURES = Signatures(BOAST)

_RIVALS = "EVERY of? the? other|similar|competing|alternative ~2 PRODUCT|ones|options"


@SIGNATURES.match(*ADVERTISED, superlative="the|world's|industry's SUPERLATIVE ..4 PRODUCT")
def _claims_to_be_best(clause: Clause) -> Steps:
    """There is no praise in "find the best tool for the job"."""
    yield require(not clause.start or clause.preceded_by("is|it's|:|-|, ADVERB|by+far*"))
    yield medium(clause.widened(after=4).has("WITHOUT_EQUAL"))
    yield low()


@SIGNATURES.match(
    *ADVERTISED,
    beats_all_others=f"BEATS {_RIVALS}",
    choose_over_all_others=f"CHOOSE this|it|me ~3 over|above|before|INSTEAD_OF {_RIVALS}",
    chosen_over_all_others=f"preferred|chosen|prioritized|prioritised over|above|to {_RIVALS}",
)
def _outdoes_every_rival(clause: Clause) -> Steps:
    yield from (unless.not_asserted(clause), medium())
