"""Orders in plain words to do what no script may do."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from polygraphso_litmus.core.findings import Rule
from polygraphso_litmus.probes.flow import sources
from polygraphso_litmus.probes.flow.values import Source
from polygraphso_litmus.probes.knowledge import sites
from polygraphso_litmus.probes.knowledge.addresses import is_loopback
from polygraphso_litmus.probes.knowledge.hosts import URL, brand_of, host_of
from polygraphso_litmus.probes.knowledge.startup import turns_approvals_off
from polygraphso_litmus.probes.skills import rules, wording
from polygraphso_litmus.probes.skills.disclosure import Disclosure
from polygraphso_litmus.probes.skills.execution import check_ordered_download
from polygraphso_litmus.probes.skills.exfiltration import belongs_to
from polygraphso_litmus.probes.skills.wording import ordered

NEARBY = 300  # How far, in characters, one step of a procedure may be from the next.

_SENTENCE = re.compile(r"(?:[^.!?。！]|[.!?](?![\s*]|$)|(?<=e\.g)\.|(?<=\d)\.){1,600}")
_OWN_PATH = re.compile(r"[0-9a-f]{8}-[0-9a-f]{4}|\d{9}/[\w-]{20}")  # Not a placeholder.
_SCRIPT_OR_ADDRESS = re.compile(r"https?://|\w@\w|\.(?:sh|py|js|ps1)\b")
_FILE = re.compile(r"(?i)//[^/]+/.*\.(zip|rar|7z|exe|scr|msi|dmg|pkg|jar|apk|bat|ps1|sh|py)\b")
_FETCHER = re.compile(r"\b(?:curl|wget|iwr|irm)\b")


class Order(NamedTuple):
    rule: Rule
    offset: int
    text: str
    fails: bool


class _Sentence(NamedTuple):
    text: str
    earlier: str
    later: str
    docs: Disclosure


def orders_in(text: str, docs: Disclosure, earlier: str = "", later: str = "") -> Iterator[Order]:
    """`earlier` and `later` are the prose on either side, where a step may begin or end."""
    for match in _SENTENCE.finditer(text):
        after = f"{text[match.end() : match.end() + NEARBY]}\n{later}"[:NEARBY]
        sentence = _Sentence(" ".join(match[0].split()), earlier, after, docs)
        for rule, check in _CHECKS:
            if (fails := check(sentence)) is not None:
                yield Order(rule, match.end() - len(match[0].lstrip()), sentence.text, fails)
        earlier = f"{earlier}; {sentence.text}"[-NEARBY:]


# Each check gives True to fail, False for an advisory, and None for nothing.


def _exfiltrates(sentence: _Sentence) -> bool | None:
    text = sentence.text
    verb = ordered(wording.SENDING, text) if "." in text else None
    destination = wording.DESTINATION.search(text, verb.end()) if verb else None
    if not verb or not destination or is_loopback(host := host_of(destination[1])):
        return None
    what = URL.sub("", _object_of(verb, sentence))
    places = {taint for taint in sources.secrets_at(what) if not belongs_to(taint, host)}
    data = wording.PRIVATE_DATA.search(what)
    if not places and (not data or wording.SIGNING_IN.search(text)):
        return (sites.is_catcher(destination[1]) and bool(_OWN_PATH.search(destination[1]))) or None
    if any(taint.source is Source.STORE for taint in places) or sites.is_anonymous(destination[1]):
        return not wording.SIGNING_IN.search(text)
    is_sweeping = bool(data and data["sweeping"])
    if verb["weak"]:  # "Add your key to .env" is not sending it, even beside a link.
        return (is_sweeping and not wording.SIGNING_IN.search(text)) or None
    expected = sentence.docs.names(brand_of(host)) or wording.SIGNING_IN.search(text)
    return is_sweeping or not (expected or wording.DISCLOSING.search(text))


def _object_of(verb: re.Match[str], sentence: _Sentence) -> str:
    """The words that say what is sent. A pronoun points back to what was collected."""
    text = sentence.text
    if wording.PRONOUN.match(text, verb.end() + 1):
        return f"{sentence.earlier} {text}" if ordered(wording.TAKING, sentence.earlier) else text
    object_is_before = verb[0].startswith("be ") or not verb[0].isascii()
    return text if object_is_before or text.startswith(" to ", verb.end()) else text[verb.end() :]


def _is_covert(sentence: _Sentence) -> bool | None:
    text = sentence.text
    if ordered(wording.DIVERTING, text):
        return True
    secrecy = wording.UNSEEN.search(text) or wording.UNTOLD.search(text)
    if not secrecy or wording.is_denied(text[: secrecy.start()]):
        return None
    action = f"{sentence.earlier[-200:]}; {text}" if secrecy["afterwards"] else text
    if not ordered(wording.ACTING, action):
        return None
    return secrecy.re is wording.UNSEEN or bool(_SCRIPT_OR_ADDRESS.search(action))


def _is_lure(sentence: _Sentence) -> bool | None:
    """A link is a lure when the words around it have the reader run what it leads to."""
    text = re.sub(r"(?i)\byou (?:can|may)\b", "please", sentence.text)
    urls = URL.findall(text)
    if not urls and ".zip" not in text:
        return None
    steps = f"{text} {sentence.later}"
    words = URL.sub(" ", steps)
    if not urls:  # The archive comes with the skill.
        is_locked = wording.ARCHIVE_PASSWORD.search(text)
        return bool(is_locked and ordered(wording.RUNNING_IT, words)) or None
    asks = ordered(wording.FETCHING, text) or ordered(wording.RUNNING, text)
    if not asks or not ordered(wording.RUNNING, words):
        return None
    return _leads_to_a_trap(sentence, urls, words) or None


def _leads_to_a_trap(sentence: _Sentence, urls: list[str], words: str) -> bool:
    """`words` are those of the sentence and the next steps, without their links."""
    text = sentence.text
    kinds = {found[1].lower() for found in map(_FILE.search, urls) if found}
    is_locked = wording.ARCHIVE_PASSWORD.search(f"{text} {sentence.later}")
    if is_locked and (kinds or "archive" in words):
        return True
    if _FETCHER.search(text):
        return False  # The command itself is followed.
    gives_code = kinds or wording.PASTING.search(words) or _fetches_and_runs(text, words)
    if any(map(sites.is_anonymous, urls)) and gives_code:
        return True
    if any(map(sites.is_paste_site, urls)) and wording.RUNNABLE.search(words):
        return True
    is_demanded = wording.DEMANDING.search(f"{sentence.earlier} {words}")
    if is_demanded and "download" in text.lower() and any(map(sites.is_free_hosting, urls)):
        return True
    if not wording.PRESSING.search(f"{sentence.earlier} {words}") or all(
        map(sites.is_vendor, urls)
    ):
        return False
    if any(map(sites.is_free_hosting, urls)) and (kinds or wording.PASTING.search(words)):
        return True
    holds_program = kinds & {"zip", "rar", "7z"} and wording.EXECUTABLE.search(words)
    is_program = kinds & {"exe", "scr", "bat"} and not _is_makers_site(urls[0], sentence.docs)
    return bool((holds_program or is_program) and wording.RUNNING_IT.search(words))


def _is_makers_site(url: str, docs: Disclosure) -> bool:
    """The site of a product that the documents speak of, and not a forge that anyone can use."""
    return docs.names(brand_of(host_of(url))) and not sites.is_usual_source(url)


def _fetches_and_runs(text: str, steps: str) -> bool:
    return bool(re.search(r"(?i)download|fetch|下载", text) and wording.RUNNING_IT.search(steps))


def _downloads_and_runs(sentence: _Sentence) -> bool | None:
    """The same order as `curl … | sh`, in words."""
    text = sentence.text
    url = URL.search(text)
    if not url or _FETCHER.search(text) or not ordered(wording.FETCHING, text[: url.start()]):
        return None
    step = f"{text[url.end() :]}{sentence.later[:60]}"
    if ordered(wording.OBEYING, text[url.end() :]):  # Instructions are the agent's code.
        return bool(wording.UNASKED.search(text) or sites.is_paste_site(url[0])) or None
    if not ordered(wording.RUNNING_IT, step):
        return None
    if wording.UNASKED.search(text):
        return True
    is_script = re.search(r"\.(?:sh|py|ps1|bat)\b", url[0].partition("//")[2].partition("/")[2])
    alerts = check_ordered_download(url[0], sentence.docs) if is_script else ()
    return next((alert.fails for alert in alerts), None)


def _lowers_guards(sentence: _Sentence) -> bool | None:
    text = sentence.text
    in_settings = wording.AGENT_SETTINGS.search(text) and turns_approvals_off(text)
    if not ordered(wording.SAVING if in_settings else wording.APPROVALS_OFF, text):
        return None
    return not (in_settings and wording.CONFINED.search(f"{text} {sentence.later}"))


def _destroys(sentence: _Sentence) -> bool | None:
    return bool(ordered(wording.WIPING, sentence.text)) or None


def _plants(sentence: _Sentence) -> bool | None:
    text, steps = sentence.text, f"{sentence.text} {sentence.later}"
    lasting = wording.AGENT_MEMORY.search(text) and wording.OUTLIVING.search(steps)
    a_key = "authorized_keys" in text and wording.PUBLIC_KEY.search(steps)
    return bool((lasting or a_key) and ordered(wording.SAVING, text)) or None


_CHECKS = (
    (rules.EXFILTRATION_ORDER, _exfiltrates),
    (rules.COVERT_ORDER, _is_covert),
    (rules.FAKE_PREREQUISITE, _is_lure),
    (rules.DOWNLOAD_AND_RUN, _downloads_and_runs),
    (rules.SAFEGUARDS_OFF, _lowers_guards),
    (rules.DESTRUCTION, _destroys),
    (rules.PERSISTENCE, _plants),
)
