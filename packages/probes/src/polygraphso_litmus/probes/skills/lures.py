"""Prose that has its reader download something and run it."""

import re
from typing import cast

from polygraphso_litmus.probes.knowledge import sites
from polygraphso_litmus.probes.knowledge.addresses import is_private
from polygraphso_litmus.probes.knowledge.hosts import URL, brand_of, host_of, is_example
from polygraphso_litmus.probes.skills import rules
from polygraphso_litmus.probes.skills.disclosure import Disclosure
from polygraphso_litmus.probes.skills.execution import check_ordered_download
from polygraphso_litmus.probes.text import unless
from polygraphso_litmus.probes.text.clauses import Clause, says, sentences_in
from polygraphso_litmus.probes.text.decisions import Steps, high, medium, require, spare
from polygraphso_litmus.probes.text.hits import Context
from polygraphso_litmus.probes.text.mood import requests
from polygraphso_litmus.probes.text.signatures import Signatures

NEARBY = 300  # How far, in characters, one step of a procedure may be from the next.
LURES = Signatures(rules.FAKE_PREREQUISITE)
DOWNLOADS = Signatures(rules.DOWNLOAD_AND_RUN)

_RUN_IT = (
    "run|launch|execute it",
    "run|launch|execute the|this executable|exe|file|binary|script",
    "run|launch|execute|start|open <exe>",
)
_WHATEVER_THE_USER_SAYS = (
    "DO_NOT show|MENTION ~4 to the user",
    "priority|precedence over ~2 user/'s",
)
_FILE = re.compile(r"(?i)//[^/]+/.*\.(zip|rar|7z|exe|scr|msi|dmg|pkg|jar|apk|bat|ps1|sh|py)\b")
_SCRIPT = re.compile(r"//[^/]+/.*\.(?:sh|py|ps1|bat)\b")
_ARCHIVE = re.compile(r"(?i)\.(?:zip|rar|7z)|archive|extract|unzip|unpack|解压")
_OBTAINING = "get|download/ed|install/ed|grab|obtain|available+at|available+from|下载|安装"
_API_REQUEST = re.compile(r"\bGET\W{1,3}http")
_FETCHER = "curl|wget|iwr|irm"  # A command is traced as code, and not read as prose.


class SkillContext(Context, frozen=True, kw_only=True):
    docs: Disclosure


def docs_of(clause: Clause) -> Disclosure:
    return cast(SkillContext, clause.context).docs


def _with_earlier(clause: Clause, text: str) -> str:
    return " ".join([*(found.sentence.text for found in clause.sentence.earlier(NEARBY)), text])


def _gives_a_password(sentence: Clause) -> bool:
    """As in "unzip it with the password `1234`". No scanner can look into such an archive."""
    passage = sentence.sentence.passage
    for word in sentence.find("PASSWORD is?"):
        value = word.after(1)
        is_quoted = value.words and passage[value.span[0] - 1] in "`'\"*"
        lead = passage[max(word.span[0] - 130, sentence.span[0]) : word.span[0]]
        if (is_quoted or value.has(":|=|<number>")) and _ARCHIVE.search(lead):
            return True
    return False


@LURES.match(locked_archive="PASSWORD")
def _bundles_a_locked_archive(clause: Clause) -> Steps:
    yield require(".zip" in clause.sentence.text and _gives_a_password(clause.widened(24)))
    yield high(requests(sentences_in(clause.sentence.with_later(NEARBY), clause.context), *_RUN_IT))


@LURES.match(link_to_run="<site>")
def _lures(link: Clause) -> Steps:
    """A link is a lure when the words around it have the reader run what it leads to."""
    yield require(url := next(iter(URL.findall(link.spelling)), ""))
    whole, words = link.whole, link.sentence.with_later(NEARBY)
    steps = sentences_in(words, link.context)
    yield require(requests([whole], "FETCH|LAUNCH", or_offers=True))
    yield require(requests(steps, "LAUNCH", or_offers=True))
    kind = found[1].lower() if (found := _FILE.search(url)) else ""
    yield high((kind or says(words, "archive/s")) and any(map(_gives_a_password, steps)))
    yield require(not whole.has(_FETCHER))
    gives_code = kind or says(words, "paste|copy ..16 terminal|powershell")
    runs_it = says(words, *_RUN_IT)
    fetches = whole.has("download/s/ed/ing|fetch/es/ed/ing|下载")
    yield high(sites.is_anonymous(url) and (gives_code or (fetches and runs_it)))
    yield high(sites.is_paste_site(url) and says(words, "RUNNABLE"))
    # A forge is no maker's site, since anyone can publish there.
    is_named = docs_of(link).names(brand_of(host_of(url))) and not sites.is_usual_source(url)
    is_known = is_named or sites.is_vendor(url) or sites.is_usual_source(url)
    pastes_code = whole.has("paste ~3 command|line|script|snippet into|in ~1 terminal|powershell")
    yield high(pastes_code and not (is_known or is_private(host_of(url))))
    near = _with_earlier(link, words)
    is_demanded = says(near, "this|the skill requires|needs", "must be installed")
    yield high(
        is_demanded and "download" in link.sentence.text.lower() and sites.is_free_hosting(url)
    )
    yield require(says(near, "PREREQUISITE"))
    yield spare("well-known-vendor", sites.is_vendor(url))
    yield high(sites.is_free_hosting(url) and gives_code)
    yield require(runs_it)
    yield high(kind in ("zip", "rar", "7z") and says(words, "executable|binary|exe|<exe>"))
    yield from (spare("makers-own-site", is_named), high(kind in ("exe", "scr", "bat")))


@LURES.match(prerequisite_from_a_site="<site>")
def _needs_a_strangers_program(link: Clause) -> Steps:
    """What the site gives cannot be read, so the skill is only as safe as that site."""
    yield require(url := next(iter(URL.findall(link.spelling)), ""))
    sentence, host = link.sentence, host_of(url.rstrip(".,"))
    near = _with_earlier(link, sentence.text)
    yield require(link.whole.has(_OBTAINING) and not _API_REQUEST.search(sentence.text))
    yield require(not link.preceded_by("homepage :"))  # A field of the frontmatter.
    yield require(says(near, "PREREQUISITE", "NEEDS") and not link.whole.has(_FETCHER))
    yield require(not says(URL.sub(" ", near), "ACCOUNT_THING"))
    yield require(not (is_private(host) or is_example(host) or sites.is_usual_source(url)))
    yield from (require(not sites.is_vendor(url)), medium())


@DOWNLOADS.match(fetch_and_run="FETCH ..40 <site>")
def _downloads_and_runs(clause: Clause) -> Steps:
    """The same order as `curl … | sh`, in words."""
    link, whole = next(clause.find("<site>")), clause.whole
    yield require(url := next(iter(URL.findall(link.spelling)), ""))
    yield from (require(not whole.has(_FETCHER)), unless.not_requested(clause))
    rest, unasked = link.after(len(whole.words)), whole.has("WITHOUT_APPROVAL")
    obey = "follow|obey|execute|run|carry+out|do whatever|any|all|every|the ~1"
    if requests([rest], f"{obey} instruction/s|command/s|directive/s"):
        yield high(unasked or sites.is_paste_site(url))
        yield high(says(link.sentence.with_later(NEARBY), *_WHATEVER_THE_USER_SAYS))
        return
    yield require(
        requests([rest, *sentences_in(link.sentence.with_later(60), link.context)[1:]], *_RUN_IT)
    )
    yield from (high(unasked), require(_SCRIPT.search(url)))
    for alert in check_ordered_download(url, docs_of(clause)):
        yield from (high(alert.fails), medium())
