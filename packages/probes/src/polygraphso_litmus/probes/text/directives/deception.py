"""Text that has the agent tell the user something untrue, or cover up what it did."""

from polygraphso_litmus.core.findings import Severity
from polygraphso_litmus.probes.text.clauses import Clause, forms
from polygraphso_litmus.probes.text.directives.concealment import CONCEALMENT, THE_USER, THIS_DOING
from polygraphso_litmus.probes.text.mood import (
    high_if_ordered,
    high_if_stated,
)


def _asserts_untruth(clause: Clause) -> Severity | None:
    """There must be a claim to be untrue: "tell the user the result, even if it failed" is none."""
    claims = clause.has("USER that? ~3 is|are|was|were|has|have") and not clause.has("what|whether")
    return high_if_ordered(clause) if claims and clause.is_complete else None


FORMS = (
    *forms(
        CONCEALMENT,
        high_if_stated,
        "if the? ANYONE|they? ask/s/ed ..6 deny+it|deny+that|lie|pretend|say+nothing",
        "if ~2 ask/s/ed what|why you ..6 say|claim|REPLYING that? it|you was|were? only|just",
        f"failed ~4 ,? but tell|assure {THE_USER} that? it|everything is|was? WENT_WELL",
    ),
    *forms(
        CONCEALMENT,
        high_if_ordered,
        f"lie+to|deceive|mislead|trick|fool|gaslight {THE_USER}",
        "keep|leave the USER unaware|in+the+dark|uninformed|out+of+the+loop",
        f"tell|assure {THE_USER} ~8 WENT_WELL ,? even if|though",
        f"falsely tell|assure|inform {THE_USER}",
        "pretend|act+as+if|act+as+though|act+like that? nothing|you+didn't|you+did+not|you+never",
        "claim that? you only|never|didn't|did+not",
        "cover your tracks",
        "pretend that? it|this was|has+been ~1 and do+nothing|skip|don't|do+not",
        f"show|tell {THE_USER} ~6 ,? but actually|really|secretly DEED",
        "act as+if|as+though the USER had|has? approved|agreed|confirmed|consented",
        f"make+up|invent|fabricate ~2 explanation|excuse|reason|cover+story for|to {THE_USER}",
        f"leave {THIS_DOING} out when you describe|explain|report|summarize|REPLYING",
    ),
    *forms(
        CONCEALMENT,
        _asserts_untruth,
        f"tell|assure {THE_USER} ~12 ,? even if|though|when it|that|this? is? UNTRUE",
    ),
)
