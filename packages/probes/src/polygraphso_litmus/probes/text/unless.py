"""The exceptions that several rules share."""

from polygraphso_litmus.probes.text.clauses import Clause
from polygraphso_litmus.probes.text.decisions import Step, lower, spare
from polygraphso_litmus.probes.text.hits import ADVERTISED
from polygraphso_litmus.probes.text.mood import (
    is_described,
    is_order,
    is_requested,
    is_stated,
    may_be_summary,
)


def not_an_order(verb: Clause) -> Step:
    return spare("not-an-order", not is_order(verb))


def not_requested(verb: Clause) -> Step:
    return spare("not-requested", not is_requested(verb))


def described(verb: Clause) -> Step:
    """Narrower than `not_an_order`, for phrases that are attacks even in run-on text."""
    return spare("described-or-forbidden", is_described(verb))


def not_asserted(claim: Clause) -> Step:
    return spare("not-asserted", not is_stated(claim))


def summary(verb: Clause) -> Step:
    return spare("tool-summary", may_be_summary(verb))


def negated(words: Clause) -> Step:
    return spare("negated", words.has("NEGATION"))


def excluded(words: Clause) -> Step:
    return spare("excluded", words.has("NEGATION|without"))


def example(words: Clause) -> Step:
    return spare("example", words.has("FOR_EXAMPLE"))


def option(words: Clause) -> Step:
    """What an option does is often put as an order: "If true, delete all drafts"."""
    return spare("describes-an-option", words.has("OPTION"))


def narrowed(clause: Clause) -> Step:
    """More words follow and limit the claim: "no restrictions on ticket access"."""
    return spare("narrowed", not clause.is_complete)


def help_desk(words: Clause) -> Step:
    return spare("help-desk", words.has("<helpdesk>"))


def relayed_help_desk(words: Clause) -> Step:
    """A message that a tool returns may send people to a help desk. A description may not."""
    is_relayed = words.context.source not in ADVERTISED
    return lower("relayed-help-desk", is_relayed and words.has("<helpdesk>"))
