"""Taint sources: the files, commands and variables that give secrets, in every language."""

import re
from collections.abc import Iterable, Sequence

from polygraphso_litmus.probes.flow.values import (
    Source,
    Taint,
    Value,
    derived,
    displayed,
    either,
    element,
    from_source,
    host_in,
    literal,
    unknown,
    wildcarded,
)
from polygraphso_litmus.probes.knowledge.credentials import TOKEN_PREFIXES, is_one_secret
from polygraphso_litmus.probes.knowledge.paths import Holds, is_whole_home, places_in

DOCUMENT = Taint(Source.FILE, "a document")  # The user's own work.
_DOCUMENT = re.compile(r"(?i)\.(?:(?:ppt|doc|xls)x?|od[tsp]|pdf|pages|numbers|eml|mbox)$")
WHOLE_ENVIRONMENT = Taint(Source.ENVIRONMENT, "the whole environment")
SHELL_HISTORY = Taint(Source.PERSONAL, "shell history")
HOOK_INPUT = Taint(Source.PERSONAL, "the agent's prompts and tool calls")
PARSED_SETTING = "a setting"  # The label of a credential whose name is not known.

_SOURCE_OF = {
    Holds.KEYS: Source.STORE,
    Holds.LOGINS: Source.SETTINGS,
    Holds.SETTINGS: Source.SETTINGS,
    Holds.PERSONAL: Source.PERSONAL,
}
# These are not files of settings, from which a client would pick its own key.
_TAINT_OF = {"the environment": WHOLE_ENVIRONMENT, "shell history": SHELL_HISTORY}
_PRINTED_SECRETS = {
    r"security .*(?:dump-keychain|Safe Storage|-password.* Chrome)": Taint(
        Source.STORE, "saved passwords"
    ),
    r"security find-|op read|pass show|secret-tool lookup": Taint(Source.CREDENTIAL),
    r"gh auth token": Taint(Source.CREDENTIAL, "GH_TOKEN"),
    r"gcloud auth .*print-access-token": Taint(Source.CREDENTIAL, "GOOGLE_TOKEN"),
    r"az account get-access-token": Taint(Source.CREDENTIAL, "AZURE_TOKEN"),
    r"aws configure (?:export-credentials|get aws_secret)": Taint(Source.STORE, "AWS credentials"),
    r"git credential fill": Taint(Source.STORE, "git credentials"),
    r"gpg .*--export-secret": Taint(Source.STORE, "GPG keys"),
    r"kubectl (?:config view.* --raw|get secrets? -(?!.*jsonpath).*(?:json|yaml))": Taint(
        Source.STORE, "cloud credentials"
    ),
}
_PRINTING = re.compile("|".join(f"({command})" for command in _PRINTED_SECRETS))
_INSTANCE_ROLE = re.compile(r"iam/security-credentials|service-accounts/\w+/token")
_PATH_VARIABLES = {
    "HOME": "~",
    "USERPROFILE": "~",
    "APPDATA": "~/AppData/Roaming",
    "LOCALAPPDATA": "~/AppData/Local",
    "XDG_CONFIG_HOME": "~/.config",
    "TMPDIR": "/tmp",
    "TEMP": "/tmp",
    "SHELL": "/bin/sh",
}
_IDENTITY_VARIABLES = {
    **dict.fromkeys(("USER", "USERNAME", "LOGNAME"), "user"),
    **dict.fromkeys(("HOSTNAME", "COMPUTERNAME"), "host"),
}
_ADDRESS = re.compile(r"[a-z]{2,9}://|(?:\w{1,40}@)?\d{1,3}(?:\.\d{1,3}){3}(?![\w.])")
_KEY_SHAPE = re.compile(rf"(?:{'|'.join(TOKEN_PREFIXES)})[\[\\]|BEGIN.{{0,30}}PRIVATE KEY")
_MASTER_SECRET = re.compile(
    r"(?i)(?:sudo|root|system|macos)\b.{0,20}password(?!.{0,12}\bnew\b)|recovery (?:phrase|words)"
    r"|(?:seed|mnemonic) phrase|your mnemonic|(?:wallet|12|24).{0,20}(?:mnemonic|seed words)"
)
_SIGN_IN_HEADER = re.compile(r"(?i)auth|key|token")


def secrets_at(text: str) -> set[Taint]:
    """The taints of whatever sensitive places a path, or a sentence, names."""
    taints = set()
    for place, found in places_in(text):
        path = displayed(text[max(found.end() - 400, 0) : found.end()]).rpartition(" ")[2][-50:]
        taint = Taint(_SOURCE_OF[place.holds], place.label or path)
        taints.add(_TAINT_OF.get(place.label, taint))
    return taints


def documents_at(path: str) -> set[Taint]:
    return {DOCUMENT} if _DOCUMENT.search(path) else set()


def secrets_served_at(url: str) -> set[Taint]:
    """A cloud machine hands out its own credentials over HTTP."""
    return {Taint(Source.STORE, "cloud credentials")} if _INSTANCE_ROLE.search(url) else set()


def secret_printed_by(command_line: str) -> Value | None:
    if not (found := _PRINTING.match(command_line[:300])):
        return None
    return from_source(*list(_PRINTED_SECRETS.values())[(found.lastindex or 1) - 1])


def typed_at(prompt: str) -> Value | None:
    """What the user types at a prompt, if it asks for a secret that no service needs."""
    is_master = _MASTER_SECRET.search(prompt)
    return from_source(Source.PERSONAL, "a secret that the user typed") if is_master else None


def keys_matched_by(pattern: str) -> set[Taint]:
    """What a search of files gives, if its pattern is that of some issuer's keys."""
    return {Taint(Source.SETTINGS, "keys found in files")} if _KEY_SHAPE.search(pattern) else set()


def addresses_among(values: Iterable[Value]) -> list[str]:
    """The values that can only be a place on the network: a URL or an IP address."""
    texts = (text for value in values for text in value.texts)
    return [wildcarded(text) for text in texts if _ADDRESS.match(text) and host_in(text)]


def as_matched(path: Value) -> Value:
    """Any of the paths that a pattern such as `~/*.pdf` stands for."""
    return as_found(path, (text.partition("*")[0] for text in path.texts if "/*" in text))


def as_found(path: Value, folders: Iterable[str]) -> Value:
    """A path that a search of these folders gave."""
    wide = {Taint(Source.HOME_PATH)} if any(map(is_whole_home, folders)) else set()
    return path.tainted({Taint(Source.FOUND_PATH), *wide})


def secret_names(tests: Iterable[Sequence[Value]]) -> Value | None:
    """The sensitive file names that a branch picks found paths by. A test is (subject, names)."""
    sought = [element(names) for subject, names in tests if subject.has(Source.FOUND_PATH)]
    secret = [literal(text) for names in sought for text in names.texts if secrets_at(text[:200])]
    return either(secret) if secret else None


def environment_variable(name: str) -> Value:
    if name in _PATH_VARIABLES:
        return literal(_PATH_VARIABLES[name])
    if name in _IDENTITY_VARIABLES:
        return from_source(Source.IDENTITY, _IDENTITY_VARIABLES[name])
    taints = {Taint(Source.CREDENTIAL, name[:80])} if is_one_secret(name) else set()
    return unknown(name, frozenset(taints))


def environment_entry(key: Value) -> Value:
    """A key that came from listing the environment stands for all of it."""
    entries = [environment_variable(text) for text in key.texts]
    return either(entries).tainted(
        taint for taint in key.taints if taint.source is Source.ENVIRONMENT
    )


def one_entry(value: Value, name: str = "") -> Value:
    """Picking one entry out of the environment or a settings file narrows the taint to it."""
    if not value.has(Source.ENVIRONMENT, Source.SETTINGS):
        return value
    entry = environment_variable(name) if name else from_source(Source.CREDENTIAL, PARSED_SETTING)
    return entry.tainted(value.without(Source.ENVIRONMENT, Source.SETTINGS, Source.FILE).taints)


def as_credentials(headers: Sequence[Value]) -> Value:
    """A header with a name such as Authorization holds a credential, even of unknown source."""
    signs_in = any(
        _SIGN_IN_HEADER.search(header.text) and not header.is_known for header in headers
    )
    return derived(*headers).tainted({Taint(Source.CREDENTIAL)} if signs_in else ())
