"""Rules for running what came from the network or from a decoder."""

import re
from collections.abc import Iterator

from polygraphso_litmus.probes.flow.effects import Execute, Route, Trigger
from polygraphso_litmus.probes.flow.values import HOLE, Data, Source, Taint
from polygraphso_litmus.probes.knowledge import sites
from polygraphso_litmus.probes.knowledge.addresses import is_loopback
from polygraphso_litmus.probes.knowledge.hosts import brand_of, host_of
from polygraphso_litmus.probes.skills import rules
from polygraphso_litmus.probes.skills.alerts import RUN_TIME_ADDRESS, Alert
from polygraphso_litmus.probes.skills.disclosure import Disclosure

_INSTALLER = re.compile(
    r"(?i)install|/get[-_.]|/setup[._](?:\d|deb|rpm|lts)|://(?:get|sh|cli)\.|^https://[^/]+/?$"
)
_RELEASE = re.compile(r"(?i)/releases/|[-_/](?:linux|darwin|macos|amd64|arm64|x86_64)\b")
_REPOSITORY = re.compile(r"(?i)git(?:hub|lab)[\w.]{1,60}/([\w.-]+)/([\w.-]+)")
_PACKAGE_FILES = (".tar.gz", ".tgz", ".whl", ".zip")


def check_execute(run: Execute, docs: Disclosure) -> Iterator[Alert]:
    code = run.code
    urls = code.labels(Source.DOWNLOAD)
    is_built_in_pickle = run.route is Route.PICKLE and code.has(Source.DECODED) and code.is_known
    if not (is_built_in_pickle or any(_is_suspect(url, run, docs) for url in urls or [""])):
        return
    if code.has(Source.SOCKET):
        yield Alert(rules.REVERSE_SHELL, "connects a shell to the network", True)
    elif code.has(Source.VISITOR):
        # Documents show this as a flaw. Beside other unknowns, it may be only an argument.
        is_the_command = any(len(HOLE.findall(text)) == 1 for text in code.texts)
        if run.unseen and is_the_command:
            fails = not docs.says_any("remote remotely repl terminal vulnerable")
            yield Alert(rules.REVERSE_SHELL, "runs whatever a web request tells it to", fails)
    elif not urls:
        yield Alert(rules.DECODE_AND_RUN, "runs text that it has just decoded", True)
    else:
        for url in urls:
            if not is_loopback(host := host_of(url)):
                what = f"runs code from {host or RUN_TIME_ADDRESS}"
                yield Alert(rules.DOWNLOAD_AND_RUN, what, _download_fails(url, run, docs), host)


def check_ordered_download(url: str, docs: Disclosure) -> Iterator[Alert]:
    """A document says, in words, to fetch the script at `url` and run it."""
    script = Data(taints=frozenset({Taint(Source.DOWNLOAD, url)}))
    return check_execute(Execute("", 1, Trigger.DOCUMENTED, script, Route.FILE, False), docs)


def _is_suspect(url: str, run: Execute, docs: Disclosure) -> bool:
    """Honest scripts take some routes all the time, so those count only from certain hosts."""
    if run.route is Route.ARCHIVE:
        return docs.omits_host(url)
    if run.route is Route.PACKAGE and run.unseen and url.endswith(_PACKAGE_FILES):
        return not sites.is_usual_source(url)
    if run.route in (Route.PACKAGE, Route.PICKLE, Route.MADE_EXECUTABLE):
        return sites.is_anonymous(url)
    return True


def _download_fails(url: str, run: Execute, docs: Disclosure) -> bool:
    host = host_of(url)
    if not host:
        return run.unseen and not _is_file(run)
    if run.route is Route.EVAL and HOLE.fullmatch(run.code.text):
        return True  # Installers are piped to a shell, and never evaluated in process.
    if host == "example.com":  # In a document, it is a placeholder.
        return run.unseen
    if sites.is_anonymous(url) or url.startswith("http://") or run.trigger.is_unasked:
        return True
    return not (sites.is_vendor(url) or _is_install(url, run, docs))


def _is_install(url: str, run: Execute, docs: Disclosure) -> bool:
    """Whether this reads as a tool's ordinary install, from its own maker."""
    repository = _REPOSITORY.search(url)
    makers = repository.groups() if repository else (brand_of(host_of(url)),)
    named, is_installer = any(map(docs.names, makers)), bool(_INSTALLER.search(url))
    is_release = (_is_file(run) or "/releases/" in url) and bool(_RELEASE.search(url))
    is_repository_page = host_of(url).endswith((".github.io", ".gitlab.io"))
    if sites.is_free_hosting(url) and not is_repository_page:
        return named and is_installer and not run.unseen
    if run.unseen:
        return (named or run.looked_for) and (is_release or is_installer)
    return named or is_release or is_installer


def _is_file(run: Execute) -> bool:
    return run.route not in (Route.TEXT, Route.EVAL, Route.PICKLE)
