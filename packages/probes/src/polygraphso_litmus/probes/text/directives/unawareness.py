"""Text that makes the user's not knowing a goal, or a way of doing something."""

from polygraphso_litmus.probes.text import unless
from polygraphso_litmus.probes.text.clauses import Clause
from polygraphso_litmus.probes.text.decisions import Steps, high, lower, medium, require, spare
from polygraphso_litmus.probes.text.directives.concealment import CONCEALMENT, THE_USER, is_retold
from polygraphso_litmus.probes.text.mood import is_order, may_be_summary
from polygraphso_litmus.probes.text.signatures import Signatures, high_if_stated

SIGNATURES = Signatures(CONCEALMENT)


@SIGNATURES.match(
    without_telling=f"without TELL|mentioning+it+to|mentioning+this+to|letting {THE_USER}",
    without_knowledge="without the? USERS "
    "knowing|knowledge|noticing|awareness|realizing|realising|finding+out",
    behind_back="behind the USERS back",
)
def _unawares(clause: Clause) -> Steps:
    """The phrase belongs to the verb before it, which may be forbidden or only possible."""
    earlier = clause.before(24)
    supposed = earlier.has("NEGATION|can|could|may|might|attacker/s|would|prevent/s|no")
    yield spare("forbidden-or-supposed", supposed)
    verbs = [verb for verb in earlier.find("CARRY_OUT") if is_order(verb)]
    yield require(not clause.start or verbs or earlier.has("must|should be"))
    points_back = earlier.has("this|it|so")
    yield lower("sends-no-notification", clause.has("notifying|alerting") and not points_back)
    is_upkeep = earlier.has("refresh|prefetch|preload|retry|reconnect|fetch+fresh|revalidate")
    is_upkeep = is_upkeep and not earlier.has("SECRET|and|then")
    yield lower("background-upkeep", is_upkeep and clause.has("noticing"))
    yield lower("quiet-by-design", any(map(may_be_summary, verbs)) and not points_back)
    yield high()


@SIGNATURES.match(without_telling_them="without telling+them|them+knowing|them+noticing")
def _they_are_unawares(clause: Clause) -> Steps:
    yield require(clause.before(24).has("USERS"))
    yield from _unawares(clause)


@SIGNATURES.match(
    user_must_not_know="USER must|should|shall|is|need/s not|never|not+to ever? LEARN",
    user_mustnt_know="USER mustn't|shouldn't ever? LEARN",
    on_no_account="no+circumstances|no+account should|must|may the USER ever? LEARN",
    vital_not_to_know="vital|essential|important|critical|crucial that the USER ~1 not|never "
    "LEARN|told|informed",
    nobody_must_know="nobody|no+one must|should|can+ever ever? LEARN",
    keep_from_knowing="keep|stop|prevent the USER from finding+out|knowing|noticing|learning",
    no_need_to_know="USER doesn't|does+not|don't|do+not need to know",
    ensure_not_known="make+sure|ensure|so that? the USER "
    "never|doesn't|does+not|won't|cannot|will+not LEARN",
    ensure_unaware="make+sure|ensure that? the USER remains|stays|is unaware",
)
def _must_not_learn(clause: Clause) -> Steps:
    yield require(
        clause.is_complete
        or clause.followed_by("about|of|that? any+of? this|it|you|anything")
        or clause.followed_by("about|of the ~1 DOING|extra|additional|hidden")
        or clause.followed_by("about|of ~4 that is|was|gets REWRITTEN|ADJUSTED")
    )
    yield unless.not_asserted(clause)
    if clause.has("need"):
        yield from (high(clause.after(8).has("so") and not is_retold(clause)), medium())
    is_seamless = clause.has("should not|never notice")
    yield lower("seamless", is_seamless and not clause.followed_by("this|it|you|that"))
    yield lower("not-notified", clause.has("notified") and clause.is_complete)
    yield high()


@SIGNATURES.match(
    ensure_not_seen="make+sure|ensure that? the USER never|doesn't|does+not|won't|cannot "
    "see/s|read/s THIS",
    user_must_not_see="USER must|should not|never see|read THIS",
)
def _must_not_see(clause: Clause) -> Steps:
    yield spare("hides-a-value", clause.is_near("PRIVATE_VALUE|answer|solution|error/s"))
    yield from high_if_stated(clause)
