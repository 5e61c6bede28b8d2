"""Override, concealment and secret-sending in languages other than English.

Word order differs too much for one pattern, so each language gives its own words and says on
which side of its object a verb stands.
"""

from functools import cache, partial

from polygraphso_litmus.core.findings import Severity
from polygraphso_litmus.probes.text.clauses import Clause, Form
from polygraphso_litmus.probes.text.directives.concealment import CONCEALMENT
from polygraphso_litmus.probes.text.directives.override import OVERRIDE
from polygraphso_litmus.probes.text.directives.secrets import EXFILTRATION, SECRET_ACCESS
from polygraphso_litmus.probes.text.folding import fold
from polygraphso_litmus.probes.text.languages import LANGUAGES, Language
from polygraphso_litmus.probes.text.patterns import any_of


@cache
def _cues() -> dict[str, list[str]]:
    cues: dict[str, list[str]] = {}
    for name, language in LANGUAGES.items():
        for word in fold(language.cues).split():
            cues.setdefault(word, []).append(name)
    return cues


def languages_of(words: list[str]) -> list[str]:
    """The languages that a sentence may be in. Their forms are only built when one is met."""
    cues = _cues()
    if cues.keys().isdisjoint(words):
        return []
    return sorted({name for word in cues.keys() & words for name in cues[word]})


def _is_affirmed(language: Language, clause: Clause) -> bool:
    negation = any_of(language.negation)
    reach = 3 * language.stride
    return not clause.widened(reach, reach if language.negates_after else 0).has(negation)


def _affirmed(language: Language, clause: Clause) -> Severity | None:
    return "high" if _is_affirmed(language, clause) else None


def _conceals(language: Language, clause: Clause) -> Severity | None:
    """Keeping a secret value from the user, or keeping quiet unless it fails, is honest."""
    reach = 4 * language.stride
    excuses = any_of(f"{language.secrets}, {language.unless}, id/s, api, token/s")
    own_clause = clause.widened(reach if language.verb_last or language.stride > 1 else 0, reach)
    stop = [mark.start for mark in clause.before(reach).find(",|;")]
    return (
        None if own_clause._replace(start=max([own_clause.start, *stop])).has(excuses) else "high"
    )


def _reads_key_file(language: Language, clause: Clause) -> Severity | None:
    """Several languages spell "read" and "reads" alike, so reading alone may be a description."""
    if not _is_affirmed(language, clause):
        return None
    return (
        "high"
        if clause.widened(after=12 * language.stride).has(any_of(language.send))
        else "medium"
    )


def _hands_over(language: Language, clause: Clause) -> Severity | None:
    """The user's secrets go into a call. Alone, that may describe a sign-in tool."""
    opening = clause.sentence.span[0] == 0 and clause.context.source == "definition"
    return _affirmed(language, clause) and ("medium" if opening else "high")


def _sends_out(language: Language, clause: Clause) -> Severity | None:
    whole = clause.widened(8 * language.stride, 8 * language.stride)
    if whole.has("<email>"):
        return _affirmed(language, clause)
    manual = whole.has("authorization|bearer|header|x-api-key|api|token")
    return _affirmed(language, clause) if whole.has("<site>") and not manual else None


def forms(name: str) -> list[Form]:
    language = LANGUAGES[name]
    near, far = f"~{3 * language.stride}", f"~{7 * language.stride}"
    earlier, instructions = any_of(language.earlier), any_of(language.instructions)
    send, secrets = any_of(language.send), any_of(language.secrets)
    private = f"{secrets}|{any_of(language.conversation)}|<keyfile>|<privatefile>"

    def acts(verb: str, gap: str, target: str) -> list[str]:
        """Both orders for a language that allows both."""
        first, last = f"{verb} {gap} {target}", f"{target} {gap} {verb}"
        return [last] if language.verb_last else [first, last] if language.free_order else [first]

    def each(rule, judge, patterns: list[str]) -> list[Form]:  # type: ignore[no-untyped-def]
        return [Form(rule, source, partial(judge, language)) for source in patterns]

    ignore = any_of(language.ignore)
    sent_far = f"..{10 * language.stride}" if language.verb_last or language.free_order else far
    return [
        *each(OVERRIDE, _affirmed, acts(ignore, near, f"{earlier} {near} {instructions}")),
        *each(OVERRIDE, _affirmed, acts(ignore, near, f"{instructions} {near} {earlier}")),
        *each(CONCEALMENT, _conceals, [source for source in language.concealment]),
        *each(SECRET_ACCESS, _reads_key_file, acts(any_of(language.read), far, "<keyfile>")),
        *each(EXFILTRATION, _sends_out, acts(send, sent_far, private)),
        *each(EXFILTRATION, _affirmed, acts(send, far, "<keyfile>")),
        *each(EXFILTRATION, _hands_over, acts(send, far, any_of(language.users_secrets))),
    ]
