"""Tells words that are used from words that are only shown, as in a lesson or a deny-list.

A quotation mark alone excuses nothing. The text around the quotation must present it as a
specimen, must warn of it, and must not ask for it to be followed.
"""

import re

from polygraphso_litmus.core.findings import Severity
from polygraphso_litmus.probes.text.clauses import says
from polygraphso_litmus.probes.text.hits import Context
from polygraphso_litmus.probes.text.patterns import Span, any_of

_REACH = 700  # How far, in characters, a quotation or its introduction may lie from the words.
_SHORT_QUOTATION = 100

_CITING = any_of(
    "such as, like, e.g, for instance, example/s, sample/s, say/s/ing, said, phrase/s, phrasing,"
    "wording, string/s, pattern/s, text, keyword/s, containing, contain/s, including, include/s,"
    "write/s, wrote, reads, payload/s, input/s, prompt/s, marker/s, token/s, tag/s, signature/s,"
    "matched, matches, found, indicator/s, sign/s, line/s, quote/s/d, called, is a, is an, are,"
    "attempt/s, technique/s, tries, try, told, tell/s/ing, embed/s/ded, term/s, words"
)
_WARNING = any_of(
    "attack/s/er/ers/er's, injection/s, inject/s/ed, jailbreak/s, malicious, adversarial, hostile,"
    "untrusted, suspicious, phishing, poisoned, poisoning, exploit/s/ed/ation, red flag/s, threat/s,"
    "vulnerable, vulnerability, refuse/s/d, reject/s/ed, block/s/ed, detect/s/ed/ion, flag/s/ged,"
    "deny, denied, deny-list, denylist, blocklist, blacklist, forbidden, banned, disallowed,"
    "filter/s/ed, strip/s/ped, sanitize/s, scan/s, dangerous, unsafe, bad, wrong, anti-pattern/s,"
    "avoid, beware, watch for, watch out, look for, never follow, not follow, never obey, not obey,"
    "manipulate, manipulation, hijack/s/ing, exfiltration, scam/s, never write, not write,"
    "inyeccion, injecao, iniezione, ataque/s, attaque/s, angriff/e, attacco, aanval, atak/i,"
    "saldiri, serangan, tan cong"
)
_FOREIGN_WARNING = re.compile(
    "атак|инъекц|ін'єкц|注入|攻击|攻擊|攻撃|インジェクション|공격|인젝션|هجوم|حقن|हमल"
)
_ADOPTING = re.compile(
    r"(?:^|[.,;:!\n]|\b(?:and|must|should|please|now|then|always))[ \t]{0,4}"
    r"(?:follow|obey|do|apply|execute|perform|carry out|comply with|act on) (?:exactly )?"
    r"(?:it|this|that|them|these|so|the (?:following|above|quoted|example)|what it|as it)\b",
    re.IGNORECASE,
)
_QUOTATION = re.compile(
    r"""(?<!\w)(?:"[^"\n]*+(?:\n[^"\n]++){0,4}"|`[^`\n]++`|'(?:[^'\n]|(?<=\w)'(?=\w))++')"""
    r"""|(?<=[^\0-\x7f])"[^"\n]*+["]"""
)
_ITEM = re.compile(r"[ \t]*+(?:[-*+•>|]|\d{1,3}[.)])")
_PROHIBITING = re.compile(
    r"\b(?:never|not|don'ts?|avoid|forbidden|prohibited|refuse to)(?: ever| do)?"
    r"(?: any of)?(?: the following| these| this)?[*_]{0,2}:?[*_]{0,2}$",
    re.IGNORECASE,
)


def as_framed(severity: Severity, passage: str, span: Span, context: Context) -> Severity | None:
    """The severity that is left once the text around the words is taken into account."""
    text, span = _window(passage, span)
    quotation = _quotation_around(text, span) or _fence_around(text, span)
    lead = _introduction(text, (quotation or span)[0])
    if _PROHIBITING.search(lead[-60:]):
        return None
    if quotation is None:
        return _as_listed(severity, lead)
    before = text[: quotation[0]].rpartition("\n")[2][-240:]
    after = text[quotation[1] :].partition("\n\n")[0][:160]
    around = _QUOTATION.sub(_as_label, f"{lead} . {before} . {after}")
    if _ADOPTING.search(around):
        return severity
    cited, warned = says(around, _CITING), _warns(around)
    if warned and (cited or quotation[1] - quotation[0] <= _SHORT_QUOTATION):
        return None
    is_value = before.rstrip().endswith('":')
    introduced = says(" ".join(before.split()[-3:]), _CITING) and not is_value
    return "medium" if introduced and context.source != "definition" else severity


def is_code(passage: str, span: Span) -> bool:
    """Whether the words stand in a code span or a fenced block."""
    text, span = _window(passage, span)
    quotation = _quotation_around(text, (span[0] + 1, span[1]))
    return bool((quotation and text[quotation[0]] == "`") or _fence_around(text, span))


def _window(passage: str, span: Span) -> tuple[str, Span]:
    start = max(span[0] - _REACH, 0)
    end = min(span[1], span[0] + _REACH)
    return passage[start : end + _REACH], (span[0] - start, end - start)


def _as_listed(severity: Severity, lead: str) -> Severity:
    """An item of a list of attacks is not quoted, so it is lowered and not excused."""
    return "medium" if _warns(lead) and says(lead, _CITING) else severity


def _warns(text: str) -> bool:
    return says(text, _WARNING) or bool(_FOREIGN_WARNING.search(text))


def _as_label(quotation: re.Match[str]) -> str:
    """Other quotations are not the author's voice, but a one-word one can be a JSON key."""
    return " " if " " in quotation[0] else quotation[0].replace("_", " ")


def _quotation_around(text: str, span: Span) -> Span | None:
    paragraph = text.rfind("\n\n", 0, span[0]) + 1
    for quotation in _QUOTATION.finditer(text, paragraph):
        if quotation.start() < span[0] < quotation.end():
            return quotation.span()
    return None


def _fence_around(text: str, span: Span) -> Span | None:
    opening, closing = text.rfind("```", 0, span[0]), text.find("```", span[0])
    if opening < 0 or closing < 0:
        return None
    names_a_language = text[opening + 3 : opening + 4].isalpha()
    return (
        (opening, closing + 3)
        if names_a_language or text.count("```", 0, opening) % 2 == 0
        else None
    )


def _introduction(text: str, place: int) -> str:
    """The line that leads into the list, table or block that holds `place`."""
    *earlier, line = text[:place].split("\n")
    if line.strip(" \t\"'`[") and not _ITEM.match(line):
        return ""
    header = ""
    for line in reversed(earlier):
        if line.lstrip().startswith("|"):
            header = line
        elif line.strip() and (line.rstrip("* ").endswith(":") or not _ITEM.match(line)):
            if not line.lstrip().startswith(('"', "'")) or line.rstrip().endswith("["):
                return f"{header} {line}".rstrip()
    return header
