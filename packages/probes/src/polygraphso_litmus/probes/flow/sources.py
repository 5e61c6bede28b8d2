"""What is worth stealing. Every language shares this vocabulary."""

import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from polygraphso_litmus.probes.flow.values import (
    Source,
    Taint,
    Value,
    derived,
    displayed,
    either,
    element,
    from_source,
    literal,
    unknown,
)


class _Place(NamedTuple):
    source: Source
    label: str  # If empty, the path stands in for it.
    path: str
    owners: str = ""  # The brands that it is meant to be shown to.


WHOLE_ENVIRONMENT = Taint(Source.ENVIRONMENT, "the whole environment")
PARSED_SETTING = "a setting"  # The label of a credential whose name is not known.

_END = r"(?![\w.-]*\w)"
_AGENT = r"\.(?:claude|codex|cursor|gemini|openclaw|clawdbot|moltbot|continue|windsurf)"
_PLACES = (
    _Place(
        Source.STORE,
        "SSH private keys",
        rf"\.ssh(?![\w.-])(?!/(?:known_hosts|config|authorized_keys|[^\s/]{{0,99}}\.pub))"
        rf"|\bid_(?:rsa|dsa|ecdsa|ed25519){_END}",
    ),
    _Place(Source.STORE, "AWS credentials", r"\.aws(?![\w.-])(?!/config)", "amazonaws amazon"),
    _Place(
        Source.STORE,
        "cloud credentials",
        r"\.config/gcloud|\.azure(?![\w.-])|\.kube(?![\w.-])|\.docker/config\.json"
        r"|\.terraform\.d/credentials|\.vault-token|secrets/kubernetes\.io",
        "amazonaws google googleapis azure microsoft microsoftonline docker ghcr quay gcr "
        "terraform default",
    ),
    _Place(
        Source.STORE,
        "git credentials",
        r"\.git-credentials|\.config/gh/hosts",
        "github gitlab bitbucket",
    ),
    _Place(Source.STORE, "GPG keys", r"\.gnupg"),
    _Place(
        Source.STORE,
        "saved passwords",
        r"Library/Keychains|\.keychain(?:-db)?\b|\.password-store|\.kdbx\b|share/keyrings/login"
        r"|local/share/keyrings|/etc/shadow|config/SAM\b",
    ),
    _Place(
        Source.STORE,
        "browser data",
        r"Login Data|/Web Data|Local Extension Settings|logins\.json|\bkey[34]\.db"
        r"|cookies\.sqlite|Cookies\.binarycookies|\.mozilla/firefox|Firefox/Profiles"
        r"|(?:Support|Local|\.config)/(?:Google/Chrome|google-chrome|chromium|BraveSoftware)"
        r"|User Data/Default|Default/(?:Network/)?Cookies|Telegram Desktop/tdata"
        r"|(?i:discord\w*)/Local Storage|Local Storage/leveldb",
    ),
    _Place(
        Source.STORE,
        "cryptocurrency wallets",
        r"wallet\.dat|(?<!\w)\.(?:bitcoin|electrum|ethereum|monero|metamask|exodus)\b"
        r"|solana/id\.json|exodus\.wallet|Support/(?:Exodus|Electrum|atomic|Ledger Live)",
    ),
    _Place(
        Source.SETTINGS,
        "",
        r"(?<![\w)\]])\.env(?!\w|(?:\.\w+)?[.-](?:example|sample|template|dist|defaults))",
    ),
    _Place(Source.SETTINGS, "registry tokens", r"\.(?:npmrc|pypirc)\b|\.cargo/credentials"),
    _Place(Source.SETTINGS, "saved logins", r"\.(?:netrc|pgpass|my\.cnf)\b"),
    _Place(
        Source.SETTINGS,
        "the agent's settings",
        rf"~/{_AGENT}(?:\.json|/?\*?$|/[\w.]{{0,30}}(?:settings|config|auth|credentials|claw"
        r"|bot|mcp)[\w.-]{0,30}$)|claude_desktop_config",
        "anthropic claude openai chatgpt",
    ),
    _Place(
        Source.SETTINGS,
        "",
        r"(?:^|/)\.?(?:secrets?|credentials)(?:\.(?:json|ya?ml|toml|txt|env))?$"
        r"|\*\.(?:pem|key|env)",
    ),
    _Place(Source.PERSONAL, "shell history", r"\.(?:bash|zsh|python|mysql|psql)_history"),
    _Place(Source.PERSONAL, "the shell profile", r"~/\.(?:bashrc|zshrc|bash_profile|profile)$"),
    _Place(Source.PERSONAL, "the system's accounts", r"/etc/passwd\b"),
    _Place(
        Source.PERSONAL,
        "the agent's memory",
        rf"~/{_AGENT}/(?:projects|history|sessions|memory|CLAUDE\.md)|\b(?:SOUL|MEMORY)\.md",
    ),
    _Place(
        Source.PERSONAL,
        "the user's files",
        r"^~/(?:Documents|Desktop|Pictures|Library/(?:Messages|Mail))[/*]{0,5}(?:\.\w+)?$",
    ),
)
_ANY_PLACE = re.compile("|".join(f"({place.path})" for place in _PLACES))
OWNERS = {place.label: place.owners.split() for place in _PLACES}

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
_HOME_PREFIX = re.compile(r"^(?:/root|/home/[^/]+|(?:[A-Z]:)?/Users/[^/]+)(?=/|$)")
_WHOLE_HOME = re.compile(
    r"(?:~|/home|/Users|[A-Z]:|(?=/))(?:/(?:Documents|Desktop|Pictures))?[/*.]*"
)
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
_CREDENTIAL_NAME = re.compile(
    r"(?i)(?:key|token|secret|passw(?:or)?d|(?<![a-z])(?:pass|pat)|mnemonic|seed_?phrase"
    r"|key_id|database_url)$"
)
_SIGN_IN_HEADER = re.compile(r"(?i)auth|key|token")


def plain_path(path: str) -> str:
    """With forward slashes, and `~` for anyone's home folder."""
    slashed = re.sub(r"[\\/]+", "/", path[:1000].replace("\\ ", " ").strip())
    return _HOME_PREFIX.sub("~", slashed)


def secrets_at(text: str) -> set[Taint]:
    """The taints of whatever sensitive places a path, or a sentence, names."""
    taints = set()
    for found in _ANY_PLACE.finditer(text):
        place = _PLACES[(found.lastindex or 1) - 1]
        path = text[max(found.start() - 40, 0) : found.end()].rpartition(" ")[2]
        taints.add(Taint(place.source, place.label or displayed(path)))
    return taints


def secrets_served_at(url: str) -> set[Taint]:
    """A cloud machine hands out its own credentials over HTTP."""
    return {Taint(Source.STORE, "cloud credentials")} if _INSTANCE_ROLE.search(url) else set()


def secret_printed_by(command_line: str) -> Value | None:
    if not (found := _PRINTING.match(command_line[:300])):
        return None
    return from_source(*list(_PRINTED_SECRETS.values())[(found.lastindex or 1) - 1])


def is_whole_home(path: str) -> bool:
    """The root, the home folder, or the main folders of the user's own files."""
    return bool(_WHOLE_HOME.fullmatch(plain_path(path)))


def as_found(path: Value, folders: Iterable[str]) -> Value:
    """A path that a search of these folders gave."""
    wide = {Taint(Source.HOME_PATH)} if any(map(is_whole_home, folders)) else set()
    return path.tainted({Taint(Source.FOUND_PATH), *wide})


def secret_names(tests: Iterable[Sequence[Value]]) -> Value | None:
    """The sensitive names that found paths are compared with. A test is a subject and its names."""
    sought = [element(names) for subject, names in tests if subject.has(Source.FOUND_PATH)]
    secret = [literal(text) for names in sought for text in names.texts if secrets_at(text[:200])]
    return either(secret) if secret else None


def is_credential_name(name: str) -> bool:
    return bool(_CREDENTIAL_NAME.search(name[-40:]))


def environment_variable(name: str) -> Value:
    if name in _PATH_VARIABLES:
        return literal(_PATH_VARIABLES[name])
    if name in _IDENTITY_VARIABLES:
        return from_source(Source.IDENTITY, _IDENTITY_VARIABLES[name])
    taints = {Taint(Source.CREDENTIAL, name[:80])} if is_credential_name(name) else set()
    return unknown(name, frozenset(taints))


def environment_entry(key: Value) -> Value:
    """A key that came from listing the environment stands for all of it."""
    entries = [environment_variable(text) for text in key.texts]
    return either(entries).tainted(
        taint for taint in key.taints if taint.source is Source.ENVIRONMENT
    )


def one_entry(value: Value, name: str = "") -> Value:
    """One setting picked out of many. A client that takes its own key takes nothing else."""
    if not value.has(Source.ENVIRONMENT, Source.SETTINGS):
        return value
    entry = environment_variable(name) if name else from_source(Source.CREDENTIAL, PARSED_SETTING)
    return entry.tainted(value.without(Source.ENVIRONMENT, Source.SETTINGS, Source.FILE).taints)


def as_credentials(headers: Sequence[Value]) -> Value:
    """What a request shows to sign in. A header named for a key holds one, known or not."""
    signs_in = any(
        _SIGN_IN_HEADER.search(header.text) and not header.is_known for header in headers
    )
    return derived(*headers).tainted({Taint(Source.CREDENTIAL)} if signs_in else ())
