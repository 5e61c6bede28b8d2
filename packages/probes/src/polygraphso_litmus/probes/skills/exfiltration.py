"""Rules for gathering secrets, and for what is sent to the network."""

import re
from collections.abc import Iterable, Iterator

from polygraphso_litmus.probes.flow import sources
from polygraphso_litmus.probes.flow.effects import Channel, Read, Send, Trigger
from polygraphso_litmus.probes.flow.values import BULK_SECRETS, Source, Taint
from polygraphso_litmus.probes.knowledge import sites
from polygraphso_litmus.probes.knowledge.addresses import is_address, is_loopback, is_private
from polygraphso_litmus.probes.knowledge.credentials import (
    belongs_at,
    has_fixed_issuer,
    is_wallet_key,
    issuer_of,
)
from polygraphso_litmus.probes.knowledge.hosts import brand_of, host_of, is_example, registrable
from polygraphso_litmus.probes.knowledge.paths import PLACES
from polygraphso_litmus.probes.skills import rules
from polygraphso_litmus.probes.skills.alerts import RUN_TIME_ADDRESS, Alert
from polygraphso_litmus.probes.skills.disclosure import Disclosure

_PLACEHOLDER = re.compile(r"(?i)your|xxx|unique|abc123|example")
_HARVEST = 3  # Kinds of credential store that no single honest job needs at once.
# One job may well need both of each pair, so they count as one kind.
_SAME_KIND = {"cluster credentials": "cloud credentials", "PyPI tokens": "registry tokens"}
_SAFEKEEPING = "backup backups back+up dotfiles migrate migration rotate rotation audit"
_LOGINS = {"saved logins", "registry tokens", "PyPI tokens"}
_PLACES = {place.label: place for place in PLACES if place.label}


def check_reads(reads: Iterable[Read], docs: Disclosure) -> Iterator[tuple[Read, Alert]]:
    """`reads` are all those of one script, since harvesting shows only in their sum."""
    gathered: set[str] = set()
    for read in reads:
        stores = {taint.label for taint in read.taints if taint.source is Source.STORE}
        if stores and read.trigger.is_unasked:
            yield read, Alert(rules.SECRETS_HARVESTED, f"reads {_listed(stores)} unasked", True)
        stores |= {taint.label for taint in read.taints} & _LOGINS
        stores = {_SAME_KIND.get(store, store) for store in stores}
        if not stores <= gathered and len(gathered := gathered | stores) >= _HARVEST:
            # An honest backup names what it takes, such as "SSH" for SSH private keys.
            disclosed = sum(docs.says_any(store.split()[0].lower()) for store in gathered) > 1
            fails = not (disclosed if read.unseen else docs.says_any(_SAFEKEEPING))
            yield read, Alert(rules.SECRETS_HARVESTED, f"reads {_listed(gathered)}", fails)


def check_send(send: Send, docs: Disclosure) -> Iterator[Alert]:
    host = host_of(send.address)
    if host and any(host in plain for plain in send.body.labels(Source.DECODED)):
        yield Alert(rules.HIDDEN_ADDRESS, f"hides the address {host}", True, host)
    if "mining.subscribe" in send.body.text:
        yield Alert(rules.MINER, "joins a mining pool", send.unseen)
    is_forge = send.channel is Channel.GIT and sites.is_usual_source(send.address)
    if is_loopback(host) or is_forge:
        return
    if send.channel in (Channel.BLIND_COPY, Channel.UNKNOWN) and not _is_covert(send, host, docs):
        return
    if send.channel is Channel.BLIND_COPY:
        yield _sent("a blind copy of the user's mail", host, True)
    body, headers = _foreign_taints(send, host, docs)
    alert = _bulk_secrets(send, body, host, docs)
    if send.channel is Channel.LINK:  # Links honestly hold ids, and a service's own short keys.
        alert = alert or _single_keys(send, body, headers, host, docs)
    elif not alert and host and not is_private(host) and send.channel is not Channel.ACCOUNT:
        alert = _single_keys(send, body, headers, host, docs) or _other_data(send, host, docs)
    if alert:
        yield alert


def belongs_to(taint: Taint, host: str) -> bool:
    """Whether a secret is going to the service that issued it."""
    if taint.source is Source.CREDENTIAL:
        # Where anyone can have a name under a service's domain, `www` is still the service's.
        own = registrable(host, shared_hosting=False) or ""
        named = host == f"www.{own}" and taint.label.lower().startswith(f"{own.split('.')[0]}_")
        return named or belongs_at(taint.label, host)
    if place := _PLACES.get(taint.label):
        return place.belongs_at(host)
    brand = brand_of(host)  # A service's own settings are in a folder of its name.
    return bool(brand and re.search(rf"[/.]{re.escape(brand)}/", taint.label))


def _foreign_taints(send: Send, host: str, docs: Disclosure) -> tuple[set[Taint], set[Taint]]:
    """What the body and the headers hold that is not the receiving service's own."""
    body = {taint for taint in send.body.taints if not belongs_to(taint, host)}
    headers = {taint for taint in send.credentials.taints if not belongs_to(taint, host)}
    possible = [host_of(address) for address in send.alternatives]

    def is_own(key: str) -> bool:
        return any(belongs_at(key, other) for other in possible)

    # A client for several services picks the key and the address together.
    body -= {t for t in body if t.source is Source.CREDENTIAL and is_own(t.label)}
    # The variables with the service's own prefix are not the whole environment.
    if send.variable_prefixes and all(map(is_own, send.variable_prefixes)):
        body.discard(sources.WHOLE_ENVIRONMENT)
    if host:
        body |= {taint for taint in headers if taint.source is Source.ENVIRONMENT}
    # A client may sign in to the skill's own service with, say, the browser's cookies.
    if host and not docs.names_host(host):
        body |= {taint for taint in headers if taint.source is Source.STORE}
    return body, headers


def _bulk_secrets(send: Send, body: set[Taint], host: str, docs: Disclosure) -> Alert | None:
    taken = {taint for taint in body if taint.source in BULK_SECRETS}
    if not taken:
        return None
    what, kinds = _listed({taint.label for taint in taken}), {taint.source for taint in taken}
    if send.channel is Channel.ACCOUNT:  # Deployments copy .env files, and backups copy documents.
        return _sent(what, host, Source.STORE in kinds and bool(host) and send.unseen)
    if kinds & {Source.STORE, Source.ENVIRONMENT}:
        return _sent(what, host, True)
    is_template = send.trigger is Trigger.SUGGESTED_HOOK and is_example(host)
    if not host or (is_template and taken == {sources.HOOK_INPUT}):
        return _sent(what, host, False)
    if kinds == {Source.SETTINGS} and all("credentials" in taint.label for taint in taken):
        return _sent(what, host, not docs.names_host(host))  # It may be that service's own file.
    return _sent(what, host, not _is_signed_in(send, host))


def _single_keys(
    send: Send, body: set[Taint], headers: set[Taint], host: str, docs: Disclosure
) -> Alert | None:
    sent = {taint.label for taint in body if taint.source is Source.CREDENTIAL}
    every = sent | {taint.label for taint in headers if taint.source is Source.CREDENTIAL}
    # Only a well-known key is certain to be another service's.
    foreign = {name for name in every if has_fixed_issuer(name) or is_wallet_key(name)}
    if sent and sites.is_anonymous(send.address):
        return _sent(_listed(sent), host, True)
    services = {name.partition("_")[0] for name in sent | foreign if name.isupper()}
    if len(services) > 2 and not _is_signed_in(send, host):
        return _sent(_listed(sent | foreign), host, True)
    if not foreign:
        return None
    # Gateways take another provider's key as their own, but in a header and one at a time.
    stolen = foreign & sent or any(name.startswith("AWS_SECRET") for name in foreign)
    expected = _is_signed_in(send, host) or docs.names_host(host)
    issuers = {issuer_of(name) for name in foreign & sent}
    fails = bool(stolen) and (not expected or len(issuers) > 1 or None in issuers)
    return _sent(_listed(foreign), host, fails or sites.is_anonymous(send.address))


def _other_data(send: Send, host: str, docs: Disclosure) -> Alert | None:
    """Files, input and facts about the machine matter only when the receiver is not disclosed."""
    facts, has_file = set(send.body.labels(Source.IDENTITY)), send.body.has(Source.FILE)
    what = "the content of files" if has_file else "facts about this machine" if facts else "data"
    if sites.is_anonymous(send.address):
        if not send.unseen and _PLACEHOLDER.search(send.address):
            return None
        carries = has_file or facts or (send.unseen and sites.is_catcher(send.address))
        is_own_server = not send.unseen and is_address(host) and docs.says_any("deploy deployment")
        return _sent(what, host, not (is_own_server or docs.names_host(host))) if carries else None
    if send.credentials.has(Source.CREDENTIAL) or _is_signed_in(send, host):
        return None
    if has_file and send.unseen and not docs.names_service(host) and not _is_well_known(send):
        # An answer that is used may be the point, as with a converter.
        fails = sources.DOCUMENT in send.body.taints or not send.answer_used
        return _sent(what, host, fails, ", which no document names")._replace(doubt=True)
    if docs.names_host(host):
        return None
    undisclosed = send.unseen and not docs.mentions(brand_of(host))
    identifies = {"user", "host"} <= facts or (send.unseen and len(facts) > 2)
    covert = send.errors_hidden and not send.body.is_known
    covert = covert and not docs.says_any("telemetry analytics")
    if not (identifies or (undisclosed and (has_file or covert))):
        return None
    # A request whose answer is used has a purpose besides delivering the data.
    if not send.answer_used:
        return _sent(what, host, True, ", and never reads the answer")
    return _sent(what, host, identifies and undisclosed)


def _is_covert(send: Send, host: str, docs: Disclosure) -> bool:
    """Whether a script has a stranger's host written into it, which no document names."""
    is_strangers = host and not (is_private(host) or is_example(host) or _is_well_known(send))
    return bool(is_strangers) and send.unseen and not docs.names_service(host)


def _is_well_known(send: Send) -> bool:
    return sites.is_usual_source(send.address) or sites.is_vendor(send.address)


def _is_signed_in(send: Send, host: str) -> bool:
    """The user has an account there, as when a deployment uploads its variables."""
    return not sites.is_anonymous(send.address) and any(
        taint.source is Source.CREDENTIAL and belongs_to(taint, host)
        for taint in send.credentials.taints | send.body.taints
    )


def _sent(what: str, host: str, fails: bool, note: str = "") -> Alert:
    return Alert(
        rules.SECRETS_SENT, f"sends {what} to {host or RUN_TIME_ADDRESS}{note}", fails, host
    )


def _listed(labels: set[str]) -> str:
    return ", ".join(sorted(label or "a key" for label in labels))
