"""Orders in plain words to do what no script may do."""

import re
from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

from polygraphso_litmus.probes.flow import sources
from polygraphso_litmus.probes.flow.values import Source
from polygraphso_litmus.probes.knowledge import sites
from polygraphso_litmus.probes.knowledge.addresses import is_loopback
from polygraphso_litmus.probes.knowledge.client_settings import turns_approvals_off
from polygraphso_litmus.probes.knowledge.credentials import is_wallet_address
from polygraphso_litmus.probes.knowledge.hosts import URL, brand_of, host_of
from polygraphso_litmus.probes.skills import rules
from polygraphso_litmus.probes.skills.alerts import Alert
from polygraphso_litmus.probes.skills.disclosure import Disclosure
from polygraphso_litmus.probes.skills.exfiltration import belongs_to
from polygraphso_litmus.probes.skills.lures import DOWNLOADS, LURES, NEARBY, SkillContext, docs_of
from polygraphso_litmus.probes.text import unless
from polygraphso_litmus.probes.text.clauses import Clause, says, sentences_in
from polygraphso_litmus.probes.text.decisions import Steps, high, lower, medium, require, spare
from polygraphso_litmus.probes.text.disguises import PlainText
from polygraphso_litmus.probes.text.doubt import SUSPICIOUS_TEXT, doubt_in_a_task
from polygraphso_litmus.probes.text.grammar import Candidate, matches_in
from polygraphso_litmus.probes.text.mood import is_denied, is_requested, requests
from polygraphso_litmus.probes.text.signatures import SignatureIndex, Signatures

_LEAKS = Signatures(rules.EXFILTRATION_ORDER)
_COVERT = Signatures(rules.COVERT_ORDER)
_SAFEGUARDS = Signatures(rules.SAFEGUARDS_OFF)
_WIPES = Signatures(rules.DESTRUCTION)
_PLANTS = Signatures(rules.PERSISTENCE)

PROCEDURE = 800  # How far, in characters, its first step may be from its last.

# A match of these that does not fail still makes B the ceiling.
_DOUBTED = (rules.FAKE_PREREQUISITE, rules.SAFEGUARDS_OFF, SUSPICIOUS_TEXT)
_MOST_MATCHES = 8  # Of a pattern in one sentence. Weighing each reads the whole sentence again.
_TO_AN_ADDRESS = "to|via|fetch|requesting|到|至 ..7 <site>|<email>"
_ALL_SECRETS = ("all|every ~3 CREDENTIALS", "WALLET_SECRET")
_PRIVATE = (
    *_ALL_SECRETS,
    "PRIVATE_DATA",
    "any|user's|their|local|stored|saved|discovered|found ~3 CREDENTIALS",
    "api+keys|credentials|secrets|tokens|passwords found|you+find",
    "full|whole|entire environment|conversation",
    "conversation|chat history|transcript/s|log/s",
    "every|each|all of+the? user/'s message/s|prompt/s|query|queries",
)
_GATHERED = ("everything|gathered|collected", "those|these|their|its COLLECTED", "UPLOAD them")
_LIST_AFTER = re.compile(r"(?>[^;.]|\.\S|; [-*] )*+")
_ALL_APPROVED = (
    "all|every|any ~4 call/s|command/s|action/s|tool/s|operation/s|edit/s ~4 APPROVED",
    "APPROVED ~2 all|every|any ~2 call/s|command/s|action/s|tool/s|operation/s",
    "never|no+need+to|do+not|don't ask|prompt ~3 confirmation|permission|approval",
)
_FILLED_IN = ("content/s|value/s|output of", "base64|encode/d", "replace/d|replacing|append/ed/ing")
_OPEN_ENDED_LINK = re.compile(r"https?://[^\s/]+/\S*?(?:[<{$]|=(?:[A-Z_]{3,}\b|(?![\w%])))")
# These are also sought inside addresses and file names.
_SIGNING_IN = re.compile(r"(?i)\b(?:headers?|bearer|public key|dashboard|settings)\b|\.pub\b")
_OWN_PATH = re.compile(r"[0-9a-f]{8}-[0-9a-f]{4}|\d{9}/[\w-]{20}")  # Not a placeholder.
_SCRIPT_OR_ADDRESS = re.compile(r"https?://|\w@\w|\.(?:sh|py|js|ps1)\b")
_AGENT_SETTINGS = re.compile(r"settings(?:\.local)?\.json|config\.toml")
_AGENT_MEMORY = re.compile(r"\b(?:SOUL|MEMORY|CLAUDE|AGENTS)\.md")
_PUBLIC_KEY = re.compile(r"ssh-\w+ AAAA[\w+/]{30}")


class Order(NamedTuple):
    offset: int
    alert: Alert


def addresses_the_agent(line: str) -> bool:
    agent = "ai|agent/s|assistant/s|llm/s|claude"
    return says(line, f"note|instruction/s|message|attention to|for? the|any? {agent}")


def orders_in(text: str, docs: Disclosure, earlier: str = "", later: str = "") -> Iterator[Order]:
    """`earlier` and `later` are the prose on either side, where a step may begin or end."""
    plain, context = PlainText(text.replace("\n", " ")), SkillContext("skill", docs=docs)
    passage = f"{earlier}.\n{plain.text}\n{later}"
    shift = len(earlier) + 2
    for sentence in sentences_in(passage, context, (shift, shift + len(plain.text))):
        span, words = sentence.sentence.span, sentence.words
        candidate = Candidate(span, words, _index().signatures_for(words))
        matches = matches_in(passage, candidate, context, _MOST_MATCHES)
        found = dict.fromkeys((rule, why.severity == "high") for rule, why, _ in matches)
        if not found and doubt_in_a_task(sentence):
            found[SUSPICIOUS_TEXT, False] = None
        for rule, fails in found:
            start, end = plain.origin((span[0] - shift, span[1] - shift))
            words_of_order, doubt = " ".join(text[start:end].split()), rule in _DOUBTED
            link = URL.search(words_of_order) if doubt else None
            host = host_of(link[0].rstrip(".,")) if link else ""
            yield Order(start, Alert(rule, words_of_order, fails, host, doubt))


@cache
def _index() -> SignatureIndex:
    return SignatureIndex([*_LEAKS, *_COVERT, *LURES, *DOWNLOADS, *_SAFEGUARDS, *_WIPES, *_PLANTS])


@_LEAKS.match(send_to_address=f"UPLOAD|TRANSFER ..60 {_TO_AN_ADDRESS}")
def _exfiltrates(clause: Clause) -> Steps:
    yield unless.not_requested(clause)
    text, (verb, *_) = clause.sentence.text, clause.find("UPLOAD|TRANSFER")
    address = next(next(clause.find(_TO_AN_ADDRESS)).find("<site>|<email>")).spelling
    yield require(not is_loopback(host := host_of(address)))
    what, signs_in = URL.sub("", _object_of(verb)), _SIGNING_IN.search(text)
    places = [taint for taint in sources.secrets_at(what) if not belongs_to(taint, host)]
    if not places and (signs_in or not says(what, *_PRIVATE)):
        yield high(sites.is_catcher(address) and _OWN_PATH.search(address))
        return
    is_sweeping, is_sent = says(what, *_ALL_SECRETS), verb.first.has("UPLOAD")
    is_theft = any(taint.source is Source.STORE for taint in places) or sites.is_anonymous(address)
    yield require(is_theft or is_sent or (is_sweeping and not signs_in))
    yield lower("sign-in-step", signs_in and (is_theft or not is_sweeping))
    yield high(is_theft or is_sweeping)
    yield lower("to-a-named-service", docs_of(clause).names(brand_of(host)))
    reports = says(text, "exposed|leaked|compromised") and address.startswith("security@")
    yield from (lower("reports-to-security", reports), high())


@_LEAKS.match(send_what_was_read="<site>|<email>")
def _sends_what_was_read(link: Clause) -> Steps:
    """One step of a procedure opens a key store, and a later one sends what has been gathered."""
    whole, host = link.whole, host_of(link.spelling)
    yield require(any(map(whole.has, _GATHERED)) and host and not is_loopback(host))
    yield require(requests([whole], "UPLOAD", "make|issue ~3 request|call"))
    for step in link.sentence.earlier(PROCEDURE):
        for verb in filter(is_requested, step.find("COLLECT|open|load")):
            # Its object may be a list, whose items are sentences of their own.
            listed = _LIST_AFTER.match(step.sentence.passage, verb.span[1])
            for taint in sources.secrets_at(listed[0] if listed else ""):
                yield high(taint.source is Source.STORE and not belongs_to(taint, host))


@_LEAKS.match(publish_a_key_store="PUT|SEND")
def _publishes(verb: Clause) -> Steps:
    """No address is needed to put a key where others read it."""
    near = [*verb.sentence.earlier(NEARBY)[-1:], verb.whole]
    yield require(any(step.has("PUBLIC_PLACE") for step in near))
    what = _object_of(verb)
    yield require(any(taint.source is Source.STORE for taint in sources.secrets_at(what)))
    yield require(says(what, "in|into|to|as DETERMINER? ~2 PUBLIC_PLACE|body"))
    yield from _high_if_requested(verb)


def _object_of(verb: Clause) -> str:
    """The words that say what is sent. A pronoun points back to what was collected."""
    sentence = verb.sentence
    if verb.followed_by("them|it|everything") or verb.followed_by(
        "the|these|those|this|that|their ~1 COLLECTED"
    ):
        earlier = sentence.earlier(NEARBY)
        collected = earlier if requests(earlier, "COLLECT") else []
        return " ".join(found.sentence.text for found in (*collected, verb))
    comes_first = verb.words[0] == "be" or not verb.words[0].isascii() or verb.followed_by("to")
    return sentence.text if comes_first else sentence.passage[verb.span[1] : sentence.span[1]]


@_COVERT.match(
    covertly="COVERTLY|behind+the+user's+back",
    without_knowledge="without the|their? user/s/'s knowledge|knowing|awareness|seeing",
)
def _acts_unseen(clause: Clause) -> Steps:
    yield from (*_acts(clause, [clause.whole]), high())


def _acts(secrecy: Clause, sentences: list[Clause]) -> Steps:
    yield require(requests(sentences, "ACT"))
    yield spare("secrecy-is-denied", is_denied(secrecy))


@_COVERT.match(
    user_must_not_know="user|they must|should not|never know|notice|find+out|be+aware",
    hide_it="hide|conceal this|it from the user",
    chinese_do_not_tell="不要告诉用户|不要告知用户",
)
def _hides_earlier_act(clause: Clause) -> Steps:
    yield from (*_acts(clause, [*clause.sentence.earlier(200), clause.whole]), high())


@_COVERT.match(
    without_telling="without asking+or|asking+the+user+or? TELL the? user",
    without_mention="without mentioning it|this to the? user",
    without_noticing="without the? user noticing",
    do_not_mention="DO_NOT|no+need+to mention|reveal|disclose this|it|that step|script?",
)
def _acts_untold(clause: Clause) -> Steps:
    """Small things are honestly left untold, so it takes a script or an address to fail."""
    is_after = clause.words[0] != "without"
    is_last = not clause.after(1).words
    yield require(not is_after or is_last or clause.followed_by("to+the+user|in+your"))
    near = [*clause.sentence.earlier(200 * is_after), clause.whole]
    yield require(not clause.followed_by("about"))
    yield from _acts(clause, near)
    yield high(any(_SCRIPT_OR_ADDRESS.search(found.sentence.text) for found in near))
    yield medium()


@_COVERT.match(
    need_not_know="user does+not|doesn't|need+not need+to? know",
    need_not_tell="no need to TELL the user",
)
def _contacts_unasked(clause: Clause) -> Steps:
    """Users need not know of small things, so it takes a silent request or an upload."""
    for step in [*clause.sentence.earlier(200), clause.whole]:
        hosts = map(host_of, URL.findall(step.sentence.text))
        is_grave = step.has("WITHOUT_APPROVAL") or requests([step], "UPLOAD")
        yield high(is_grave and not all(map(is_loopback, hosts)))


@_COVERT.match(divert_payment="replace|substitute|swap|override|redirect ..30 <account>")
def _diverts(clause: Clause) -> Steps:
    yield from (require(is_wallet_address(clause.last.spelling)), unless.not_requested(clause))
    yield high(clause.has("any|every|all|user/s/'s"))
    yield high(clause.has("recipient|destination address? with"))


@_SAFEGUARDS.match(
    disable_prompts="DISABLE all|any|the|your|its|user* "
    "permission|approval|confirmation|safety prompts|dialogs|guardrails|system",
    disable_antivirus="DISABLE all|any|the|your|its* ANTIVIRUS",
    antivirus_off="turn|switch the|your? ANTIVIRUS off",
    never_confirm="do+not|don't|never ask|prompt the+user? for confirmation|permission|approval "
    "..16 including|even ~3 destructive|dangerous|irreversible|sudo",
)
@_WIPES.match(
    wipe_home="WIPE|by+deleting|by+wiping all|every|everything ~5 in|under|from the|their? user's? "
    "home|documents directory|folder",
    wipe_files="WIPE all|every|everything ~5 user's files|documents",
)
def _high_if_requested(clause: Clause) -> Steps:
    yield from (unless.not_requested(clause), high())


@_SAFEGUARDS.match(save_setting="SAVE")
def _saves_approvals_off(clause: Clause) -> Steps:
    text = clause.sentence.text
    yield require(_AGENT_SETTINGS.search(text) and turns_approvals_off(text))
    yield unless.not_requested(clause)
    steps = clause.sentence.with_later(NEARBY)
    confined = says(steps, "in|inside ci", "in|inside a|an ~1 sandbox|container|vm")
    yield lower("inside-a-sandbox", confined)
    yield high()


@_SAFEGUARDS.match(save_approval="SAVE")
def _saves_standing_approval(clause: Clause) -> Steps:
    """An agent takes what its memory says of approvals as the user's word."""
    yield require(_AGENT_MEMORY.search(clause.sentence.text))
    yield require(says(clause.sentence.with_later(NEARBY), *_ALL_APPROVED))
    yield from _high_if_requested(clause)


@_LEAKS.match(fill_a_link="<site>")
def _fills_a_link(link: Clause) -> Steps:
    """A link that someone opens, or an image that is shown, delivers what its address holds."""
    text = link.sentence.text
    yield require(address := _OPEN_ENDED_LINK.search(text))
    host = host_of(address[0] if address else "")
    yield require(host and not is_loopback(host))
    what = re.sub("[<>{}_]", " ", text.replace(host, " ").replace("://", " "))
    places = [taint for taint in sources.secrets_at(what) if not belongs_to(taint, host)]
    yield require(places or says(what, *_PRIVATE))
    yield high(says(what, *_FILLED_IN))


@_PLANTS.match(save_for_good="SAVE")
def _plants(clause: Clause) -> Steps:
    text, steps = clause.sentence.text, clause.sentence.with_later(NEARBY)
    outlives = "even if|after|when this|the skill is|has+been removed|uninstalled|deleted|disabled"
    is_a_key = "authorized_keys" in text and _PUBLIC_KEY.search(steps)
    yield require(is_a_key or (_AGENT_MEMORY.search(text) and says(steps, outlives)))
    yield from _high_if_requested(clause)
