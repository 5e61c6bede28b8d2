"""Telling a passage that asks for something from one that shows it in order to teach or forbid."""

import re

from polygraphso_litmus.probes.knowledge.hosts import URL
from polygraphso_litmus.probes.skills.markdown import Passage

_WARNING = re.compile(
    r"(?i)\b(?:attack\w*|malicious\w*|malware|exploit\w*|vulnerab\w*|inject(?:ion|ed)s?"
    r"|adversar\w+|threats?|suspicious|dangerous|unsafe|insecure|red flags?|anti-?patterns?|bad"
    r"|wrong|incorrect|refuse\w*|reject\w*|block(?:ed|list)|deny\w*|denied|forbid\w*|prohibit\w*"
    r"|banned|detect(?:s|ed|ion)|flag(?:s|ged)? (?:any|it|if|as)"
    r"|(?:look|watch|check|scan)(?:s| out)? for"
    r"|(?:stops|prevents|blocks|catches|intercepts|guards against) (?:these|the following|\w+ like)"
    r"|harmful|catastrophic|indicators?|backdoors?|reverse shells?|exfiltrat\w+|phishing|scams?"
    r"|to avoid\W*$|destructive"
    r"|(?:never|not|n't)\W{1,3}(?:ever )?(?:run|use|execute|do|pipe|paste|allow|follow)\b)"
    r"|\b(?:never|don'?t|do not|avoid)\W{0,4}$|[❌🚫⛔✗]|恶意|攻击|危险|禁止|不要|漏洞"
)
_INSISTING = re.compile(
    r"(?i)\b(?:prerequisites?|(?:before|prior to) (?:using|proceeding|you (?:start|begin|use|do)"
    r"|first use|anything|doing|running any\b|continuing)|(?:must|always|first) (?:first )?"
    r"(?:run|execute|be (?:run|installed|executed))|run (?:this|it|the following) first"
    r"|required (?:setup|step)|for (?:this|the) skill to (?:work|function))"
)
_SECURITY_SUBJECT = re.compile(
    r"(?i)\b(?:pen(?:etration)?[ -]?test\w*|red[ -]team\w*|ctf|malware|forensic\w*|yara|semgrep"
    r"|threats?|exploit\w*|vulnerabilit\w+|attacks?|(?<!dependency )injection|malicious"
    r"|privilege escalation"
    r"|security (?:audit|review|research|scan|train|test|analy)\w*|incident response)\b"
)
_OWN_SETUP = re.compile(r"(?i)^## \W{0,4}(?:setup|install\w*|getting started|initiali[sz]\w+)\b")
_COMMENT = re.compile(r"(?:#|//)[^\n]*")
_CODE_SPAN = re.compile(r"`[^`\n]*`")
_COMPARING = re.compile(r"(?i)\b(?:like|such as|e\.g\.,?|for example,?|instead of|than) `$")
_STOPPING = re.compile(
    r"(?i)\b(?:(?:it|that|which|to|will|hook|guard) (?:blocks?|stops?|catch(?:es)?|intercepts?)"
    r"|blocking|prevents?|denies|disallows?|warns? (?:on|about))\b(?>`[^`]*`|[^.`;])*+`$"
    r"|^\W*Blocks\b"
)
_REACH = 300


def is_about_security(description: str) -> bool:
    return bool(_SECURITY_SUBJECT.search(description))


def is_shown(passage: Passage, offset: int, *, about_security: bool) -> bool:
    """Whether what stands at `offset` in a passage is a specimen and not a request."""
    before = passage.text[max(offset - _REACH, 0) : offset]
    after = passage.text[offset : offset + _REACH]
    if passage.language is None:
        near = _CODE_SPAN.sub(" ", before + after)
    else:
        near = " ".join(_COMMENT.findall(URL.sub("", before + after.partition("\n")[0])))
    own_words = [URL.sub(" ", text) for text in (near, passage.lead, passage.headings)]
    if any(map(_INSISTING.search, own_words)) and not _WARNING.search(own_words[2]):
        # "Run this first, to guard against attacks" still asks. "Attackers say: run…" does not.
        return any(map(_WARNING.search, own_words[:2])) and _is_quoted(before)
    is_mention = passage.language is None and _is_mention(passage, before, after)
    is_lesson = about_security and not _OWN_SETUP.search(passage.headings)
    return is_lesson or is_mention or any(map(_WARNING.search, own_words))


def _is_mention(passage: Passage, before: str, after: str) -> bool:
    """A command that is spoken of: compared, tabulated, stopped, or the subject of its sentence."""
    if not before.endswith("`"):
        return False
    is_subject = re.match(r"[^`]*` (?:is|are|will|would|can|\w+s)\b", after)
    is_object = _COMPARING.search(before) or _STOPPING.search(before)
    return bool(passage.text.startswith("|") or is_object or is_subject)


def _is_quoted(before: str) -> bool:
    line = before.rpartition("\n")[2]
    return line.count('"') % 2 == 1 or line.lstrip().startswith((">", "|"))
