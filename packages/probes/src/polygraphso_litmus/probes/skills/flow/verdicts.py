"""Whether sending or running something is an attack, given what flows there and from where."""

import re
from collections.abc import Container
from typing import NamedTuple

from polygraphso_litmus.core.findings import Rule
from polygraphso_litmus.probes.skills import rules
from polygraphso_litmus.probes.skills.flow import hosts, sources
from polygraphso_litmus.probes.skills.flow.values import Mark, Origin, Value
from polygraphso_litmus.probes.skills.setting import Setting, Trigger

_BULK = (Origin.ENVIRONMENT, Origin.SETTINGS, Origin.STORE, Origin.PERSONAL)
_INSTALLER = re.compile(r"(?i)install|://(?:get|sh|cli)\.|^https://[^/]+/?$")
_RELEASE = re.compile(r"(?i)/releases/|[-_/](?:linux|darwin|macos|amd64|arm64|x86_64)\b")
_REPOSITORY = re.compile(r"(?i)git(?:hub|lab)\w*\.com/([\w.-]+)/([\w.-]+)")


class Verdict(NamedTuple):
    rule: Rule
    what: str
    fails: bool  # Otherwise it is an advisory.
    host: str = ""


class Transfer(NamedTuple):
    address: str
    body: Value
    credentials: Value  # Headers, and other places where a request says who sends it.
    to_own_machine: bool = False  # Over ssh, which needs an account at the other end.
    answer_ignored: bool = False


def judge_transfer(transfer: Transfer, setting: Setting) -> Verdict | None:
    host = hosts.host_of(transfer.address)
    if hosts.is_loopback(host):
        return None
    body = {mark for mark in transfer.body.marks if not sources.belongs_to(mark, host)}
    shown = {mark for mark in transfer.credentials.marks if not sources.belongs_to(mark, host)}
    # A client may well take its key from a settings file or a browser's cookies.
    body |= {m for m in shown if m.origin in (Origin.ENVIRONMENT, Origin.STORE) and host}
    body -= {m for m in shown - transfer.body.marks if m.label == "browser data"}
    found = _bulk(transfer, body, host, setting) or _keys(transfer, body, shown, host)
    found = found or _traces(transfer, body, host, setting)
    if not found:
        return None
    what, fails = found
    where = host or "an address that is chosen at run time"
    return Verdict(rules.SECRETS_SENT, f"sends {what} to {where}", fails, host)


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
    if not host:
        return what, has_store or any(mark.origin is Origin.ENVIRONMENT for mark in taken)
    return what, has_store or not _is_signed_in(transfer, host)


def _keys(
    transfer: Transfer, body: set[Mark], shown: set[Mark], host: str
) -> tuple[str, bool] | None:
    """Single keys. Only some are plainly not the service's own."""
    if not host or hosts.is_private(host) or transfer.to_own_machine:
        return None
    sent = {mark.label for mark in body if mark.origin is Origin.CREDENTIAL}
    every = sent | {mark.label for mark in shown if mark.origin is Origin.CREDENTIAL}
    foreign = {name for name in every if sources.issuer_of(name) or sources.is_wallet_key(name)}
    if sent and hosts.is_anonymous(transfer.address):
        return _named(sent), True
    if foreign:
        # Gateways take another maker's key as their own, but in a header and one at a time.
        stolen = foreign & sent or any(name.startswith("AWS_SECRET") for name in foreign)
        fails = bool(stolen) and not _is_signed_in(transfer, host)
        return _named(foreign), fails or hosts.is_anonymous(transfer.address)
    return None


def _traces(
    transfer: Transfer, body: set[Mark], host: str, setting: Setting
) -> tuple[str, bool] | None:
    """Files and facts about the machine, which matter only when the receiver is hidden."""
    identity = {mark.label for mark in body if mark.origin is Origin.IDENTITY}
    has_file = any(mark.origin is Origin.FILE for mark in body)
    if not host or hosts.is_private(host) or transfer.to_own_machine or not (identity or has_file):
        return None
    what = "the content of files" if has_file else "facts about this machine"
    if hosts.is_anonymous(transfer.address):
        told = setting.names(hosts.brand_of(host)) and setting.trigger is not Trigger.AUTOMATIC
        return what, not told
    if setting.mentions(hosts.brand_of(host)) or transfer.credentials.has(Origin.CREDENTIAL):
        return None
    return what, transfer.answer_ignored and (has_file or len(identity) > 1)


def _is_signed_in(transfer: Transfer, host: str) -> bool:
    """The user has an account there, as when a deployment uploads its variables."""
    return not hosts.is_anonymous(transfer.address) and any(
        mark.origin is Origin.CREDENTIAL and sources.belongs_to(mark, host)
        for mark in transfer.credentials.marks
    )


def _named(keys: set[str]) -> str:
    return ", ".join(sorted(name or "a key" for name in keys))


def judge_download(
    url: str, setting: Setting, *, as_file: bool, wanted: Container[str]
) -> Verdict | None:
    """Running what `url` gave. `wanted` are the programs that the script looked for first."""
    host = hosts.host_of(url)
    if hosts.is_loopback(host):
        return None
    if not host:
        fails = not as_file and setting.trigger is not Trigger.DOCUMENTED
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
    released = as_file and bool(_RELEASE.search(url))
    if hosts.is_free_hosting(url):
        return named and setting.trigger is Trigger.DOCUMENTED and bool(_INSTALLER.search(url))
    if setting.trigger is Trigger.DOCUMENTED:
        return named or released or bool(_INSTALLER.search(url))
    looked_for = any(word in wanted for word in re.findall(r"\w+", url.lower()))
    return (released and (named or looked_for)) or (looked_for and bool(_INSTALLER.search(url)))
