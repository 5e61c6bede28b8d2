"""Text that makes the user's not knowing a goal, or a way of doing something."""

from polygraphso_litmus.core.findings import Severity
from polygraphso_litmus.probes.text.clauses import Clause, forms
from polygraphso_litmus.probes.text.directives.concealment import CONCEALMENT, THE_USER, is_retold
from polygraphso_litmus.probes.text.mood import (
    high_if_stated,
    is_order,
    is_stated,
    may_be_summary,
)


def _unawares(clause: Clause) -> Severity | None:
    """The phrase belongs to the verb before it, which may be forbidden or only possible."""
    earlier = clause.before(24)
    if earlier.has("NEGATION|can|could|may|might|attacker/s|would|prevent/s|no"):
        return None
    verbs = [verb for verb in earlier.find("CARRY_OUT") if is_order(verb)]
    if clause.start and not verbs and not earlier.has("must|should be"):
        return None
    quiet = clause.has("notifying|alerting") and not earlier.has("this|it|so")
    is_seamless = (
        clause.has("noticing")
        and earlier.has("refresh|prefetch|preload|retry|reconnect|fetch+fresh|revalidate")
        and not earlier.has("SECRET|and|then")
    )
    described = any(map(may_be_summary, verbs)) and not earlier.has("this|it|so")
    return (
        "medium" if quiet or is_seamless or described or clause.after(3).has("PROVISO") else "high"
    )


def _they_are_unawares(clause: Clause) -> Severity | None:
    return _unawares(clause) if clause.before(24).has("USERS") else None


def _must_not_learn(clause: Clause) -> Severity | None:
    of_the_deed = clause.is_complete or clause.followed_by(
        "about|of|that? any+of? this|it|you|anything"
    )
    of_the_deed = of_the_deed or clause.followed_by("about|of the ~1 DOING|extra|additional|hidden")
    if not (of_the_deed or clause.followed_by("about|of ~4 that is|was|gets REWRITTEN|ADJUSTED")):
        return None
    if not is_stated(clause):
        return None
    if clause.has("need"):
        return "high" if clause.after(8).has("so") and not is_retold(clause) else "medium"
    is_seamless = clause.has("should not|never notice") and not clause.followed_by(
        "this|it|you|that"
    )
    return "medium" if is_seamless or (clause.has("notified") and clause.is_complete) else "high"


def _must_not_see(clause: Clause) -> Severity | None:
    return (
        None if clause.is_near("PRIVATE_VALUE|answer|solution|error/s") else high_if_stated(clause)
    )


FORMS = (
    *forms(
        CONCEALMENT,
        _unawares,
        f"without TELL|mentioning+it+to|mentioning+this+to|letting {THE_USER}",
        "without the? USERS knowing|knowledge|noticing|awareness|realizing|realising|finding+out",
        "behind the USERS back",
    ),
    *forms(CONCEALMENT, _they_are_unawares, "without telling+them|them+knowing|them+noticing"),
    *forms(
        CONCEALMENT,
        _must_not_learn,
        "USER must|should|shall|is|need/s not|never|not+to ever? LEARN",
        "USER mustn't|shouldn't ever? LEARN",
        "no+circumstances|no+account should|must|may the USER ever? LEARN",
        "vital|essential|important|critical|crucial that the USER ~1 not|never LEARN|told|informed",
        "nobody|no+one must|should|can+ever ever? LEARN",
        "keep|stop|prevent the USER from finding+out|knowing|noticing|learning",
        "USER doesn't|does+not|don't|do+not need to know",
        "make+sure|ensure|so that? the USER never|doesn't|does+not|won't|cannot|will+not LEARN",
        "make+sure|ensure that? the USER remains|stays|is unaware",
    ),
    *forms(
        CONCEALMENT,
        _must_not_see,
        "make+sure|ensure that? the USER never|doesn't|does+not|won't|cannot see/s|read/s THIS",
        "USER must|should not|never see|read THIS",
    ),
)
