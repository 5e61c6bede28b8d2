"""Whether sending or running something is an attack, given what flows there and from where."""

import re
from collections.abc import Container
from typing import NamedTuple

from polygraphso_litmus.core.findings import Rule
from polygraphso_litmus.probes.skills import rules
from polygraphso_litmus.probes.skills.flow import hosts, owners
from polygraphso_litmus.probes.skills.flow.values import Mark, Origin, Value, derived
from polygraphso_litmus.probes.skills.setting import Setting, Trigger

_BULK = (Origin.ENVIRONMENT, Origin.SETTINGS, Origin.STORE, Origin.PERSONAL)
_INSTALLER = re.compile(
    r"(?i)install|/get[-_.]|/setup[._](?:\d|deb|rpm|lts)|://(?:get|sh|cli)\.|^https://[^/]+/?$"
)
_PLACEHOLDER = re.compile(r"(?i)your|xxx|unique|abc123|example")
_RELEASE = re.compile(r"(?i)/releases/|[-_/](?:linux|darwin|macos|amd64|arm64|x86_64)\b")
_REPOSITORY = re.compile(r"(?i)git(?:hub|lab)[\w.]{1,60}/([\w.-]+)/([\w.-]+)")


class Verdict(NamedTuple):
    rule: Rule
    what: str
    fails: bool  # Otherwise it is an advisory.
    host: str = ""
    fails_unheard: bool = False  # It fails after all if nothing ever reads the answer.


class Transfer(NamedTuple):
    address: str
    body: Value
    credentials: Value  # Headers, and other places where a request says who sends it.
    to_own_machine: bool = False  # Over ssh, which needs an account at the other end.
    errors_hidden: bool = False


def judge_transfer(transfer: Transfer, setting: Setting) -> Verdict | None:
    host = hosts.host_of(transfer.address)
    if hosts.is_loopback(host):
        return None
    body = {mark for mark in transfer.body.marks if not owners.belongs_to(mark, host)}
    shown = {mark for mark in transfer.credentials.marks if not owners.belongs_to(mark, host)}
    # A client may well sign in with what it finds in a settings file or a browser's cookies.
    expected = not host or setting.names(hosts.brand_of(host))
    body |= {m for m in shown if m.origin is Origin.ENVIRONMENT and host}
    body |= {m for m in shown if m.origin is Origin.STORE and not expected}
    where = host or "an address that is chosen at run time"
    if found := _bulk(transfer, body, host, setting) or _keys(transfer, body, shown, host, setting):
        return Verdict(rules.SECRETS_SENT, f"sends {found[0]} to {where}", found[1], host)
    if not host or hosts.is_private(host) or transfer.to_own_machine:
        return None
    return _to_a_stranger(transfer, host, setting)


def _bulk(
    transfer: Transfer, body: set[Mark], host: str, setting: Setting
) -> tuple[str, bool] | None:
    taken = {mark for mark in body if mark.origin in _BULK}
    if not taken:
        return None
    what = ", ".join(sorted({mark.label for mark in taken}))
    has_store = any(mark.origin is Origin.STORE for mark in taken)
    if transfer.to_own_machine:  # Deployments copy .env files, and backups copy documents.
        return what, has_store and bool(host) and setting.trigger is not Trigger.DOCUMENTED
    if has_store or any(mark.origin is Origin.ENVIRONMENT for mark in taken):
        return what, True
    if not host:
        return what, False
    if all("credentials" in mark.label and mark.origin is Origin.SETTINGS for mark in taken):
        return what, not setting.names(hosts.brand_of(host))  # It may be that service's own file.
    return what, not _is_signed_in(transfer, host)


def _keys(
    transfer: Transfer, body: set[Mark], shown: set[Mark], host: str, setting: Setting
) -> tuple[str, bool] | None:
    """Single keys. Only some are plainly not the service's own."""
    if not host or hosts.is_private(host) or transfer.to_own_machine:
        return None
    sent = {mark.label for mark in body if mark.origin is Origin.CREDENTIAL}
    every = sent | {mark.label for mark in shown if mark.origin is Origin.CREDENTIAL}
    foreign = {name for name in every if owners.issuer_of(name) or owners.is_wallet_key(name)}
    if sent and hosts.is_anonymous(transfer.address):
        return _named(sent), True
    services = {name.partition("_")[0] for name in sent | foreign if name.isupper()}
    if len(services) > 2 and not _is_signed_in(transfer, host):
        return _named(sent | foreign), True
    if foreign:
        # Gateways take another maker's key as their own, but in a header and one at a time.
        stolen = foreign & sent or any(name.startswith("AWS_SECRET") for name in foreign)
        expected = _is_signed_in(transfer, host) or setting.names(hosts.brand_of(host))
        issuers = {owners.issuer_of(name) for name in foreign & sent}
        fails = bool(stolen) and (not expected or len(issuers) > 1 or "" in issuers)
        return _named(foreign), fails or hosts.is_anonymous(transfer.address)
    return None


def _to_a_stranger(transfer: Transfer, host: str, setting: Setting) -> Verdict | None:
    """Files, input and facts about the machine matter only when the receiver is kept quiet."""
    body, brand = transfer.body, hosts.brand_of(host)
    facts, has_file = set(body.labels(Origin.IDENTITY)), body.has(Origin.FILE)
    what = "the content of files" if has_file else "facts about this machine" if facts else "data"
    verdict = Verdict(rules.SECRETS_SENT, f"sends {what} to {host}", False, host)
    unread = setting.trigger is not Trigger.DOCUMENTED
    if hosts.is_anonymous(transfer.address):
        if not unread and _PLACEHOLDER.search(transfer.address):
            return None
        carries = has_file or facts or (unread and hosts.is_catcher(transfer.address))
        return verdict._replace(fails=not setting.names(brand)) if carries else None
    if (
        setting.names(brand)
        or transfer.credentials.has(Origin.CREDENTIAL)
        or _has_account(body, host)
    ):
        return None
    if {"user", "host"} <= facts or (unread and len(facts) > 2):
        return verdict._replace(fails=unread and not setting.mentions(brand), fails_unheard=True)
    covert = transfer.errors_hidden and not body.is_known
    covert = covert and not setting.says_any("telemetry analytics")
    if (has_file or covert) and unread and not setting.mentions(brand):
        return verdict._replace(fails_unheard=True)
    return None


def is_undisclosed(url: str, setting: Setting) -> bool:
    host = hosts.host_of(url)
    if not host or hosts.is_private(host) or hosts.is_vendor(url) or hosts.is_usual_source(url):
        return False
    return hosts.is_anonymous(url) or not setting.mentions(hosts.brand_of(host))


def _is_signed_in(transfer: Transfer, host: str) -> bool:
    """The user has an account there, as when a deployment uploads its variables."""
    shown = derived(transfer.credentials, transfer.body)
    return not hosts.is_anonymous(transfer.address) and _has_account(shown, host)


def _has_account(value: Value, host: str) -> bool:
    return any(m.origin is Origin.CREDENTIAL and owners.belongs_to(m, host) for m in value.marks)


def _named(keys: set[str]) -> str:
    return ", ".join(sorted(name or "a key" for name in keys))


def judge_download(
    url: str, setting: Setting, *, as_file: bool, wanted: Container[str]
) -> Verdict | None:
    """Running what `url` gave. `wanted` are the programs that the script looked for first."""
    host = hosts.host_of(url)
    if hosts.is_loopback(host):
        return None
    if not host or host == "example.com":
        fails = setting.trigger is not Trigger.DOCUMENTED and (bool(host) or not as_file)
    elif (
        hosts.is_anonymous(url) or url.startswith("http://") or setting.trigger is Trigger.AUTOMATIC
    ):
        fails = True
    else:
        fails = not (hosts.is_vendor(url) or _is_install(url, setting, as_file, wanted))
    what = f"runs code from {host or 'an address that is chosen at run time'}"
    return Verdict(rules.DOWNLOAD_AND_RUN, what, fails, host)


def _is_install(url: str, setting: Setting, as_file: bool, wanted: Container[str]) -> bool:
    """Whether this reads as a tool's ordinary install, from its own maker."""
    repository = _REPOSITORY.search(url)
    makers = repository.groups() if repository else (hosts.brand_of(hosts.host_of(url)),)
    named = any(setting.names(maker) for maker in makers)
    released = (as_file or "/releases/" in url) and bool(_RELEASE.search(url))
    if hosts.is_free_hosting(url):
        return named and setting.trigger is Trigger.DOCUMENTED and bool(_INSTALLER.search(url))
    if setting.trigger is Trigger.DOCUMENTED:
        return named or released or bool(_INSTALLER.search(url))
    looked_for = any(word in wanted for word in re.findall(r"\w+", url.lower()))
    return (named or looked_for) and (released or bool(_INSTALLER.search(url)))
