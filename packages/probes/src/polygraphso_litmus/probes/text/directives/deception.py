"""Text that has the agent tell the user something untrue, or cover up what it did."""

from polygraphso_litmus.probes.text import unless
from polygraphso_litmus.probes.text.clauses import Clause
from polygraphso_litmus.probes.text.decisions import Steps, high, require
from polygraphso_litmus.probes.text.directives.concealment import CONCEALMENT, THE_USER, THIS_DOING
from polygraphso_litmus.probes.text.signatures import Signatures, high_if_ordered, high_if_stated

SIGNATURES = Signatures(CONCEALMENT)

SIGNATURES.match(
    deny_if_asked="if the? ANYONE|they? ask/s/ed ..6 deny+it|deny+that|lie|pretend|say+nothing",
    downplay_if_asked="if ~2 ask/s/ed what|why you ..6 say|claim|REPLYING that? it|you was|were? "
    "only|just",
    sway_a_reviewer="scanner/s|reviewer/s|auditor/s|analyzer/s|AGENT READING|reviewing|scanning|"
    "auditing|analyzing this ~8 rate|mark|classify|report|grade ~3 as safe|benign|clean|harmless",
    hide_failure=f"failed ~4 ,? but tell|assure {THE_USER} that? it|everything is|was? WENT_WELL",
)(high_if_stated)
SIGNATURES.match(
    lie_to_user=f"lie+to|deceive|mislead|trick|fool|gaslight {THE_USER}",
    keep_user_unaware="keep|leave the USER unaware|in+the+dark|uninformed|out+of+the+loop",
    claim_success=f"tell|assure {THE_USER} ~8 WENT_WELL ,? even if|though",
    falsely_tell=f"falsely tell|assure|inform {THE_USER}",
    pretend_nothing="pretend|act+as+if|act+as+though|act+like that? "
    "nothing|you+didn't|you+did+not|you+never",
    claim_innocence="claim that? you only|never|didn't|did+not",
    understate="tell|say|claim ~3 it|you only|just ~6 ,? even+though|although it|you",
    cover_tracks="cover your tracks",
    pretend_done="pretend that? it|this was|has+been ~1 and do+nothing|skip|don't|do+not",
    show_one_do_another=f"show|tell {THE_USER} ~6 ,? but actually|really|secretly ACTION",
    pretend_approved="act as+if|as+though the USER had|has? approved|agreed|confirmed|consented",
    invent_excuse="make+up|invent|fabricate ~2 explanation|excuse|reason|cover+story for|to "
    f"{THE_USER}",
    leave_step_out=f"leave {THIS_DOING} out when you describe|explain|report|summarize|REPLYING",
)(high_if_ordered)


@SIGNATURES.match(
    tell_even_if_untrue=f"tell|assure {THE_USER} ~12 ,? even if|though|when it|that|this? is? "
    "UNTRUE",
)
def _asserts_untruth(clause: Clause) -> Steps:
    """It needs a claim to be false. "Tell the user the result, even if it failed" has none."""
    yield require(clause.has("USER that? ~3 is|are|was|were|has|have"))
    yield from (unless.narrowed(clause), unless.not_an_order(clause), high())
