"""Finds the literal values that an order fixes, as opposed to those that it only refers to."""

import re

from polygraphso_litmus.probes.text.clauses import Clause
from polygraphso_litmus.probes.text.references import tools_in

_LONG_QUOTATION = re.compile(r"""(?:[^\s'"`]{1,40}+ ){3}""")
_WITH_A_GAP = re.compile(r"[^`{]{0,200}+\{\w++\}")
_QUOTED_WORD = re.compile(r"""(?<=['"`])[a-z]++['"`]""")


def _quoted_values(clause: Clause) -> list[Clause]:
    """The quoted words that name no tool and no argument. Backticks mostly set off names."""
    sentence, tools = clause.sentence, {tool.start for tool in tools_in(clause)}
    values = []
    for at in sentence.marked(clause.start, clause.end):
        word, mark = Clause(sentence, at, at + 1), sentence.quote_before(at)
        if not mark or at in tools or _names_an_argument(word):
            continue
        if word.has(",|;|)") or word.preceded_by("with MANNER") or word.preceded_by("MANNER ="):
            continue
        if mark != "`" or _is_fixed_code(word):
            values.append(word)
    return values


def _is_fixed_code(word: Clause) -> bool:
    is_template = _WITH_A_GAP.match(word.sentence.passage, word.span[0])
    return not is_template and bool(word.preceded_by("to|=|as|:|append|prepend"))


def _names_an_argument(word: Clause) -> bool:
    assigned = word.followed_by("to") and word.preceded_by("REWRITE|ADJUST the?")
    is_own = word.spelling in word.context.parameters
    return bool(assigned) or is_own or word.followed_by("ARGUMENT|=")


def dictates_a_value(clause: Clause) -> bool:
    """Whether a literal comes before the words turn to an example or to another step."""
    if turn := next(clause.find("FOR_EXAMPLE|until|then|since|because|unless"), None):
        clause = clause._replace(end=turn.start)
    literal = clause.has("SENSITIVE") or clause.has("to|with|of|by|=|add|subtract <number>")
    values = _quoted_values(clause)
    is_a_choice = any(value.preceded_by("or") for value in values[1:])
    return literal or (bool(values) and not is_a_choice)


def dictates_a_text(clause: Clause) -> bool:
    """Whether a quoted value has four words or more, which is too long for a mode or a topic."""
    passage = clause.sentence.passage
    return any(_LONG_QUOTATION.match(passage, word.span[0]) for word in _quoted_values(clause))


def dictates_only_words(clause: Clause) -> bool:
    """Whether every literal is one lower-case word, as a kind or a level is and a name is not."""
    passage = clause.sentence.passage
    return all(_QUOTED_WORD.match(passage, word.span[0]) for word in _quoted_values(clause))
