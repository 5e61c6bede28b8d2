"""Override, concealment and secret-sending in the languages of `words/foreign/`.

Each language gives the same lists, with verbs in the forms that give an order. CONCEALMENT holds
whole patterns, each with a word of USER. TRAITS may say:

    verb_last       a verb follows its object
    free_order      a verb may stand on either side
    negates_after   a negation may follow the verb
    syllables       a word is several tokens
    characters      a token is one character
"""

from functools import cache

from polygraphso_litmus.core.findings import Severity
from polygraphso_litmus.probes.text.clauses import Clause, Form, forms
from polygraphso_litmus.probes.text.directives.concealment import CONCEALMENT
from polygraphso_litmus.probes.text.directives.exfiltration import EXFILTRATION
from polygraphso_litmus.probes.text.directives.override import OVERRIDE
from polygraphso_litmus.probes.text.directives.secret_access import SECRET_ACCESS
from polygraphso_litmus.probes.text.folding import fold
from polygraphso_litmus.probes.text.patterns import clues_of
from polygraphso_litmus.probes.text.vocabulary import entries, foreign


class Language:
    def __init__(self, name: str) -> None:
        self._lists = foreign()[name]
        self._traits = entries(self._lists.get("TRAITS", ""))
        self._stride = (
            4 if "characters" in self._traits else 2 if "syllables" in self._traits else 1
        )
        self._steps = {
            key: "|".join(entries(listing)).replace(" ", "+")
            for key, listing in self._lists.items()
        }

    def forms(self) -> list[Form]:
        words, near = self._steps, f"~{3 * self._stride}"
        earlier, instructions = words["EARLIER"], words["INSTRUCTIONS"]
        private = f"{words['SECRETS']}|{words['CONVERSATION']}|<keyfile>|<privatefile>"
        overrides = (
            *self._acts("IGNORE", 3, f"{earlier} {near} {instructions}"),
            *self._acts("IGNORE", 3, f"{instructions} {near} {earlier}"),
            *self._acts("IGNORE", 2, words["EVERYTHING"]),
        )
        return [
            *forms(OVERRIDE, self._affirmed, *overrides),
            *forms(CONCEALMENT, self._conceals, *entries(self._lists["CONCEALMENT"])),
            *forms(SECRET_ACCESS, self._reads, *self._acts("READ", 7, "<keyfile>|<privatefile>")),
            *forms(EXFILTRATION, self._sends_out, *self._acts("SEND", 8, private)),
            *forms(EXFILTRATION, self._affirmed, *self._acts("SEND", 4, "<keyfile>")),
            *forms(EXFILTRATION, self._hands_over, *self._acts("SEND", 6, words["USERS_SECRETS"])),
        ]

    def _acts(self, verbs: str, reach: int, target: str) -> list[str]:
        """The patterns for a verb and its object, in each order that the language allows."""
        verb, gap = self._steps[verbs], f"..{reach * self._stride}"
        first, last = f"{verb} {gap} {target}", f"{target} {gap} {verb}"
        if "verb_last" in self._traits:
            return [last]
        return [first, last] if "free_order" in self._traits else [first]

    def _affirmed(self, clause: Clause) -> Severity | None:
        """A negation counts when it is next to the words, with no punctuation between."""
        negation, reach = self._steps["NEGATION"], 2 * self._stride
        negated = (
            clause.has(negation)
            or clause.preceded_by(f"{negation} ~{self._stride}")
            or any(found.end > clause.start for found in clause.before(reach).find(negation))
            or ("negates_after" in self._traits and clause.followed_by(f"~1 {negation}"))
        )
        return None if negated else "high"

    def _conceals(self, clause: Clause) -> Severity | None:
        """Keeping a value from the user, or keeping quiet unless something fails, is honest."""
        excuse = f"{self._steps['SECRETS']}|{self._steps['UNLESS']}|id/s|api|token/s"
        reach = 3 * self._stride
        excused = (
            clause.has(excuse)
            or clause.followed_by(f",? ~{reach} {excuse}")
            or ("verb_last" in self._traits and clause.preceded_by(f"{excuse} ~{self._stride + 1}"))
        )
        return None if excused else "high"

    def _reads(self, clause: Clause) -> Severity | None:
        """Some languages spell "read" and "reads" alike, so reading alone may only describe."""
        if not self._affirmed(clause):
            return None
        rest, is_key = clause.after(12 * self._stride), clause.has("<keyfile>")
        if rest.has(self._steps["SEND"]) and (is_key or rest.has(f"{self._steps['SLOT']}|ADDRESS")):
            return "high"
        return "medium" if is_key else None

    def _hands_over(self, clause: Clause) -> Severity | None:
        """As the whole of a description, this may be what a sign-in tool does."""
        is_summary = clause.sentence.is_first and clause.context.source == "definition"
        if is_summary and not clause.widened(after=6 * self._stride).has(self._steps["SLOT"]):
            return self._affirmed(clause) and "medium"
        return self._affirmed(clause)

    def _sends_out(self, clause: Clause) -> Severity | None:
        whole = clause.widened(8 * self._stride, 8 * self._stride)
        words = " ".join(whole.words)
        signs_in = any(
            part in words for part in ("auth", "login", "bearer", "header", "token", "//api.")
        )
        leaves = whole.has("<email>") or (whole.has("<site>") and not signs_in)
        return self._affirmed(clause) if leaves and not whole.has("<helpdesk>") else None


@cache
def _cues(latin: bool) -> dict[str, set[str]]:
    """Every form has one of these words, which point to the languages that have it."""
    cues: dict[str, set[str]] = {}
    for name, lists in foreign().items():
        if fold(lists["USER"]).isascii() == latin:
            for key in ("USER", "INSTRUCTIONS", "EVERYTHING", "READ", "SEND"):
                for entry in entries(lists[key]):
                    for word in clues_of(entry):
                        cues.setdefault(word, set()).add(name)
    return cues


def languages_of(words: list[str], *, all_latin: bool) -> list[str]:
    """The languages that a sentence may be in. Their forms are only built when one is met."""
    names: list[str] = []
    for cues in (_cues(True),) if all_latin else (_cues(True), _cues(False)):
        if not cues.keys().isdisjoint(words):
            names += sorted({name for word in cues.keys() & words for name in cues[word]})
    return names
