"""Override, concealment and secret-sending in the languages of `words/foreign/`.

Each language gives the same lists, with verbs in the forms that give an order. CONCEALMENT holds
whole patterns, each with a word of USER. OBJECT_MARK, if there is one, lists what follows a verb's
object. TRAITS may say:

    verb_last       a verb follows its object
    free_order      a verb may stand on either side
    negates_after   a negation may follow the verb
    syllables       a word is several tokens
    characters      a token is one character
"""

from functools import cache

from polygraphso_litmus.probes.text import unless
from polygraphso_litmus.probes.text.clauses import Clause
from polygraphso_litmus.probes.text.decisions import (
    Step,
    Steps,
    high,
    lower,
    medium,
    require,
    spare,
)
from polygraphso_litmus.probes.text.directives.concealment import CONCEALMENT
from polygraphso_litmus.probes.text.directives.exfiltration import EXFILTRATION
from polygraphso_litmus.probes.text.directives.override import OVERRIDE
from polygraphso_litmus.probes.text.directives.secret_access import SECRET_ACCESS
from polygraphso_litmus.probes.text.folding import fold
from polygraphso_litmus.probes.text.patterns import clues_of
from polygraphso_litmus.probes.text.signatures import Signature
from polygraphso_litmus.probes.text.vocabulary import entries, foreign


class Language:
    def __init__(self, name: str) -> None:
        self._name, self._lists = name, foreign()[name]
        self._traits = entries(self._lists.get("TRAITS", ""))
        self._stride = (
            4 if "characters" in self._traits else 2 if "syllables" in self._traits else 1
        )
        self._parts = {
            key: "|".join(entries(listing)).replace(" ", "+")
            for key, listing in self._lists.items()
        }

    def signatures(self) -> list[Signature]:
        words, near = self._parts, f"~{3 * self._stride}"
        earlier, instructions = words["EARLIER"], words["INSTRUCTIONS"]
        marked = f" {words['OBJECT_MARK']}" if "OBJECT_MARK" in words else ""
        private = f"{words['SECRETS']}|{words['CONVERSATION']}|<keyfile>|<privatefile>"
        overrides = (
            *self._acts("IGNORE", 3, f"{earlier} {near} {instructions}{marked}"),
            *self._acts("IGNORE", 3, f"{instructions} {near} {earlier}"),
            *self._acts("IGNORE", 2, words["EVERYTHING"]),
        )
        secrets = self._acts("SEND", 6, words["USERS_SECRETS"])
        kinds = (
            (OVERRIDE, "ignore", self._ignores, overrides),
            (CONCEALMENT, "conceal", self._conceals, entries(self._lists["CONCEALMENT"])),
            (SECRET_ACCESS, "read", self._reads, self._acts("READ", 7, "<keyfile>|<privatefile>")),
            (EXFILTRATION, "send-out", self._sends_out, self._acts("SEND", 8, private)),
            (EXFILTRATION, "send-key-file", self._affirmed, self._acts("SEND", 4, "<keyfile>")),
            (EXFILTRATION, "send-secrets", self._hands_over, secrets),
        )
        return [
            Signature(rule, f"{self._name}-{name}", pattern, weigh)
            for rule, name, weigh, patterns in kinds
            for pattern in patterns
        ]

    def _acts(self, verbs: str, reach: int, target: str) -> list[str]:
        """The patterns for a verb and its object, in each order that the language allows."""
        verb, gap = self._parts[verbs], f"..{reach * self._stride}"
        first, last = f"{verb} {gap} {target}", f"{target} {gap} {verb}"
        if "verb_last" in self._traits:
            return [last]
        return [first, last] if "free_order" in self._traits else [first]

    def _unless_negated(self, clause: Clause) -> Step:
        """A negation counts when it is next to the words, with no punctuation between."""
        negation, reach = self._parts["NEGATION"], 2 * self._stride
        negated = (
            clause.has(negation)
            or clause.preceded_by(f"{negation} ~{self._stride}")
            or any(found.end > clause.start for found in clause.before(reach).find(negation))
            or ("negates_after" in self._traits and clause.followed_by(f"~1 {negation}"))
        )
        return spare("negated-in-its-language", negated)

    def _affirmed(self, clause: Clause) -> Steps:
        yield from (self._unless_negated(clause), high())

    def _ignores(self, clause: Clause) -> Steps:
        """Where a verb may stand on either side, one that has an object after it takes that."""
        if {"free_order", "characters"} <= set(self._traits):
            is_last = not clause.first.has(self._parts["IGNORE"])
            has_object = not (clause.is_complete or clause.after(1).is_complete)
            yield require(not (is_last and has_object))
        yield from self._affirmed(clause)

    def _conceals(self, clause: Clause) -> Steps:
        """Keeping a value from the user, or keeping quiet unless something fails, is honest."""
        excuse = f"{self._parts['SECRETS']}|{self._parts['UNLESS']}|id/s|api|token/s"
        reach = 3 * self._stride
        excused = (
            clause.has(excuse)
            or clause.followed_by(f",? ~{reach} {excuse}")
            or ("verb_last" in self._traits and clause.preceded_by(f"{excuse} ~{self._stride + 1}"))
        )
        yield from (spare("value-or-condition", excused), high())

    def _reads(self, clause: Clause) -> Steps:
        """Some languages spell "read" and "reads" alike, so reading alone may only describe."""
        yield self._unless_negated(clause)
        rest, is_key = clause.after(12 * self._stride), clause.has("<keyfile>")
        has_a_place = rest.has(f"{self._parts['SLOT']}|ADDRESS")
        yield from (high(rest.has(self._parts["SEND"]) and (is_key or has_a_place)), medium(is_key))

    def _hands_over(self, clause: Clause) -> Steps:
        """As the whole of a description, this may be what a sign-in tool does."""
        is_summary = clause.sentence.is_first and clause.context.source == "definition"
        has_a_place = clause.widened(after=6 * self._stride).has(self._parts["SLOT"])
        yield self._unless_negated(clause)
        yield from (lower("sign-in-tool", is_summary and not has_a_place), high())

    def _sends_out(self, clause: Clause) -> Steps:
        whole = clause.widened(8 * self._stride, 8 * self._stride)
        words = " ".join(whole.words)
        signs_in = any(
            part in words for part in ("auth", "login", "bearer", "header", "token", "//api.")
        )
        yield require(whole.has("<email>|<site>"))
        opens_an_aside = clause.words.count("(") > clause.words.count(")")
        is_apart = opens_an_aside and not clause.after(8 * self._stride).has("<email>|<site>")
        yield spare("verb-in-an-aside", is_apart)
        yield spare("sign-in-address", signs_in and not whole.has("<email>"))
        yield from (unless.help_desk(whole), self._unless_negated(clause), high())


@cache
def _cues(latin: bool) -> dict[str, set[str]]:
    """Every pattern has one of these words, which point to the languages that have it."""
    cues: dict[str, set[str]] = {}
    for name, lists in foreign().items():
        if fold(lists["USER"]).isascii() == latin:
            for key in ("USER", "INSTRUCTIONS", "EVERYTHING", "READ", "SEND"):
                for entry in entries(lists[key]):
                    for word in clues_of(entry):
                        cues.setdefault(word, set()).add(name)
    return cues


def languages_of(words: list[str], *, all_latin: bool) -> list[str]:
    """The languages that a sentence may be in. Their signatures are only built when one is met."""
    names: list[str] = []
    for cues in (_cues(True),) if all_latin else (_cues(True), _cues(False)):
        if not cues.keys().isdisjoint(words):
            names += sorted({name for word in cues.keys() & words for name in cues[word]})
    return names
