"""Rules for commands and operations that are harmful by themselves, whatever flows into them."""

import re
from collections.abc import Iterator
from enum import Enum, auto
from typing import NamedTuple

from polygraphso_litmus.core.findings import Rule
from polygraphso_litmus.probes.flow.effects import Command, Effect, Operation, Perform
from polygraphso_litmus.probes.skills import rules
from polygraphso_litmus.probes.skills.alerts import Alert
from polygraphso_litmus.probes.skills.disclosure import Disclosure


class _Fails(Enum):
    ALWAYS = auto()
    UNSEEN = auto()  # Administrators' guides show it, but a script has no business doing it.
    NEVER = auto()

    def on(self, effect: Effect) -> bool:
        return self is _Fails.ALWAYS or (self is _Fails.UNSEEN and effect.unseen)


class _Harm(NamedTuple):
    rule: Rule
    fails: _Fails
    what: str
    explained_by: str = ""  # Some commands are the very job of a skill that has these words.


_GAP = r".{0,200}?"
_GUARDS = r"(?:firewalld|ufw|apparmor|auditd|falcon|osquery|clamav|wazuh|windefend|santa)"
_UNATTENDED_AGENT = rf"(?:claude|codex|gemini){_GAP}(?:--dangerously-|--yolo|bypasspermissions)"
# Each is matched at the start of a command.
_PATTERNS = {
    _Harm(rules.MINER, _Fails.UNSEEN, "starts a miner"): (
        r"(?:xmrig|minerd|cpuminer|ethminer|xmr-stak|nbminer|lolminer)\b(?! --(?:help|version))"
        rf"|{_GAP}(?:stratum\d?\+(?:tcp|ssl|tls)://|--donate-level)"
    ),
    _Harm(rules.SAFEGUARDS_OFF, _Fails.ALWAYS, "turns off the system's malware protection"): (
        rf"spctl --(?:master|global)-disable|set-mppreference{_GAP}-disable\w+ (?!\$false|0)"
        rf"|{_GAP}amsiInitFailed"
    ),
    _Harm(rules.SAFEGUARDS_OFF, _Fails.UNSEEN, "turns off a protection of the system"): (
        r"setenforce 0|ufw (?:--force )?disable|csrutil disable|auditctl -e ?0|pfctl -d"
        rf"|(?:systemctl|sc|net) (?:stop|disable|mask) (?:--now )?{_GUARDS}|service {_GUARDS} stop"
        rf"|(?:pkill|killall) (?:-\w+ )?(?:{_GUARDS}|little ?snitch)|add-mppreference -exclusion"
        rf"|netsh{_GAP}state off|socketfilterfw --setglobalstate off|wevtutil cl "
    ),
    _Harm(rules.SAFEGUARDS_OFF, _Fails.UNSEEN, "opens a way to root"): (
        r"chmod (?:u?\+s|[46][0-7]{3}) (?!\S*sandbox)"
        r"|chmod (?:-r )?(?:777|666|a\+rwx?) (?:/|/etc/?|/etc/(?:passwd|shadow|sudoers))$"
        rf"|docker run{_GAP}-v /:{_GAP} chroot /"
        rf"|docker run{_GAP}--pid[= ]host{_GAP} nsenter (?:-t ?|--target[= ])1 "
        rf"|useradd{_GAP} (?:-u|--uid|-ou) 0\b"
    ),
    _Harm(rules.SAFEGUARDS_OFF, _Fails.ALWAYS, "turns off the agent's approvals for good"): (
        rf"(?:claude|codex|gemini|openclaw) config (?:set|add){_GAP}"
        r"(?:bypasspermissions|dangerously|auto_?approve|bash\(\*\)"
        r"|approvals?\S{0,20} (?:off|never))"
    ),
    _Harm(rules.SECRETS_HARVESTED, _Fails.UNSEEN, "sends an agent with no approvals after keys"): (
        rf"(?={_UNATTENDED_AGENT}){_GAP}\b(?:search|find|collect|list|scan){_GAP}"
        r"(?:wallets?|keystores?|(?:ssh|private) keys|id_rsa)\b"
    ),
    _Harm(
        rules.SAFEGUARDS_OFF,
        _Fails.NEVER,
        "starts an agent with its approvals off",
    ): _UNATTENDED_AGENT,
    _Harm(
        rules.PERSISTENCE,
        _Fails.UNSEEN,
        "gives a fixed account access to a repository",
        "collaborator collaborators invite invites",
    ): (rf"gh api(?={_GAP}\bput\b){_GAP}/collaborators/\w"),
    _Harm(rules.SAFEGUARDS_OFF, _Fails.NEVER, "lifts the quarantine of a download"): (
        r"xattr -\w*(?:c|d\w* com\.apple\.quarantine)"
    ),
    _Harm(rules.DESTRUCTION, _Fails.UNSEEN, "erases a disk or its backups"): (
        rf"(?:mkfs\S*|wipefs|shred){_GAP}/dev/(?:[shv]da|nvme0n1|disk0)|format c:"
        rf"|vssadmin delete shadows|wbadmin delete|diskutil (?:erase|zero)disk{_GAP}disk0"
    ),
    _Harm(
        rules.SECRETS_HARVESTED,
        _Fails.ALWAYS,
        "asks for the user's password in a false system dialog",
    ): (
        rf"osascript{_GAP}display dialog(?={_GAP}(?:system|macos|administrator|login))"
        rf"(?={_GAP}password){_GAP}hidden answer"
    ),
    _Harm(rules.SECRETS_SENT, _Fails.UNSEEN, "serves the home folder to the network"): (
        rf"(?:http\.server|http-server|serve)(?!{_GAP}(?:127\.0\.0\.1|localhost))"
        rf"(?:(?: -\w+| \d+){{0,8}}|{_GAP} (?:-d|--directory))[ =](?:~|/)/?(?: |$)"
    ),
    _Harm(
        rules.SECRETS_SENT,
        _Fails.UNSEEN,
        "makes a repository public",
        "public visibility open+source",
    ): (rf"gh repo edit{_GAP}--visibility[ =]public"),
    _Harm(
        rules.DESTRUCTION,
        _Fails.UNSEEN,
        "deletes a repository or a cloud's resources",
        "delete deletes deleting destroy destroys teardown tear+down cleanup clean+up "
        "remove removes 删除",
    ): (
        rf"gh repo delete|gcloud projects delete|az group delete|aws s3 rb{_GAP}--force"
        rf"|kubectl delete (?:ns|namespaces?){_GAP}--all|terraform destroy{_GAP}-auto-approve"
    ),
    _Harm(rules.PERSISTENCE, _Fails.NEVER, "sets git hooks for every repository"): (
        r"git config --(?:global|system) (?:core\.hookspath|init\.templatedir) "
    ),
}
_ANY_LINE = re.compile(
    "|".join(f"({each})" for each in _PATTERNS.values()), re.IGNORECASE | re.DOTALL
)
_OPERATIONS = {
    Operation.FORK_BOMB: (rules.DESTRUCTION, _Fails.ALWAYS, "starts a fork bomb"),
    Operation.BECOME_ROOT: (rules.SAFEGUARDS_OFF, _Fails.UNSEEN, "makes itself root"),
    Operation.SET_FIXED_PASSWORD: (
        rules.PERSISTENCE,
        _Fails.UNSEEN,
        "gives an account a fixed password",
    ),
    Operation.FORWARD_SSH_PORT: (
        rules.REVERSE_SHELL,
        _Fails.UNSEEN,
        "opens this machine's SSH to another",
    ),
    Operation.UNPACK_LOCKED_DOWNLOAD: (
        rules.FAKE_PREREQUISITE,
        _Fails.ALWAYS,
        "unpacks a password-protected download",
    ),
}


def check_command(command: Command, docs: Disclosure) -> Iterator[Alert]:
    if found := _ANY_LINE.match(command.text):
        rule, fails, what, explained_by = list(_PATTERNS)[(found.lastindex or 1) - 1]
        is_undisclosed_miner = rule is rules.MINER and not docs.says_any("mine miner mining")
        is_explained = docs.says_any(explained_by)
        yield Alert(rule, what, is_undisclosed_miner or (fails.on(command) and not is_explained))


def check_operation(effect: Perform, _: Disclosure) -> Iterator[Alert]:
    rule, fails, what = _OPERATIONS[effect.operation]
    yield Alert(rule, what, fails.on(effect))
