"""What an approval would allow, as text."""

import shlex
from collections.abc import Iterator
from pathlib import Path

from polygraphso_litmus.agent.approval import Approval, waiver_of
from polygraphso_litmus.agent.guard.folders import Folders
from polygraphso_litmus.audit.approvals.approving import Proposal
from polygraphso_litmus.audit.approvals.from_lock import granted_here
from polygraphso_litmus.audit.approvals.matching import real_arguments
from polygraphso_litmus.cli.change_report import change_lines
from polygraphso_litmus.cli.terminal import styled, styled_grade
from polygraphso_litmus.core.quoting import visible
from polygraphso_litmus.core.wording import listed
from polygraphso_litmus.probes.checks.capabilities import CAPABILITY_TITLES
from polygraphso_litmus.probes.knowledge.credentials import is_secret_name

_LONGEST_LIST = 12


def proposal_lines(proposal: Proposal, lock: Path) -> Iterator[str]:
    entry = proposal.entry
    name = styled(visible(proposal.name), "bold")
    grade = styled_grade(entry.grade)
    if isinstance(entry, Approval):
        yield f"{name}: {visible(entry.pinned_target)}, grade {grade}"
        rows = _rows(proposal, entry, lock) if proposal.confined else _unconfined_rows(entry)
        yield from (f"  {label:<9}{visible(text)}" for label, text in rows if text)
    else:
        yield f"{name}: grade {grade}, content {entry.content_hash[:18]}"
    if proposal.changes:
        yield "  Since it was approved:"
        yield from (f"  {line}" for line in change_lines(proposal.changes))
    for found in proposal.outdated:
        place = visible(f"{found.path}:{found.line}")
        yield f"  {place} pins the old version. Change it too, or the guard refuses that entry."


def _unconfined_rows(approval: Approval) -> Iterator[tuple[str, str]]:
    yield "tools", listed(sorted(approval.names_of("tool")), _LONGEST_LIST)
    yield "note", "The guard cannot confine it: it is remote, or a container image."


def _rows(proposal: Proposal, approval: Approval, lock: Path) -> Iterator[tuple[str, str]]:
    grants = granted_here(approval, lock)
    folders = Folders(real_arguments(approval.args, lock), grants, (), lambda _: None)
    yield "tools", listed(sorted(approval.names_of("tool")), _LONGEST_LIST)
    yield "seen to", ", ".join(CAPABILITY_TITLES.get(it, it) for it in approval.capabilities)
    hosts = [*approval.hosts, *grants.allow_host]  # Never cut short: each is a way out.
    if fetching := approval.capabilities.get("fetches-urls"):
        hosts.append(f"any public host named in a call of {listed(fetching, _LONGEST_LIST)}")
    yield "network", ", ".join(hosts) or "none"
    yield "writes", ", ".join([*folders.writable, "a private HOME"])
    yield "reads", ", ".join(it for it in folders.shown if it not in folders.writable)
    for refusal in folders.out_of_reach(proposal.path_variables):
        grant = shlex.join(["approve", proposal.name, *refusal.flags])
        yield "blocked", f"{refusal.subject}. {refusal.reason} To allow it: {grant}"
    names = [*filter(is_secret_name, approval.launch.env_names), *approval.secret_hosts]
    for name in dict.fromkeys([*names, *grants.secret_names()]):
        granted = [it.partition("=")[2] for it in grants.secret_host if it.startswith(f"{name}=")]
        own = ", ".join([*approval.secret_hosts.get(name, ()), *granted])
        where = f"real only for {own}" if own else "real only for its provider's allowed hosts"
        given = "the real value" if name in grants.pass_secret else f"a stand-in, {where}"
        yield "secret", f"{name}: {given}"
    yield "waived", ", ".join(dict.fromkeys([*map(waiver_of, approval.waived), *grants.waive]))
