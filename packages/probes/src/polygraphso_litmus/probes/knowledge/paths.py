"""The files and folders that hold secrets or private data."""

import re
from collections.abc import Iterator
from enum import Enum
from functools import cache
from typing import NamedTuple

from polygraphso_litmus.probes.knowledge.addresses import is_within
from polygraphso_litmus.probes.knowledge.clients import is_client_config
from polygraphso_litmus.probes.knowledge.credentials import is_trusted_with
from polygraphso_litmus.probes.knowledge.providers import provider_named


class Holds(Enum):
    KEYS = "keys"  # Nothing but secrets, which only their own program has a use for.
    LOGINS = "logins"  # Passwords in the clear, which many clients read in order to sign in.
    SETTINGS = "settings"  # Settings that often include a secret.
    PERSONAL = "personal"  # Private, and no credential.


class Place(NamedTuple):
    holds: Holds
    label: str  # Empty where the path says it best.
    pattern: str  # Sought in a plain path or a sentence, in any letter case.
    providers: str = ""  # Whose credentials these are.
    domains: str = ""  # Any others that take them.

    def belongs_at(self, host: str) -> bool:
        """Whether what is kept here is meant to be shown to this host."""
        if is_within(host, *self.domains.split()):
            return True
        providers = (provider_named([name]) for name in self.providers.split())
        return any(provider and is_trusted_with(provider, host) for provider in providers)


AGENT_FOLDER = r"\.(?:claude|codex|cursor|gemini|openclaw|clawdbot|moltbot|continue|windsurf)"
_END = r"(?![\w.-]*\w)"
_TEMPLATE = r"(?:example|sample|template|dist|defaults)"
_CLOUDS = "aws google azure docker github"

BROWSER_DATA = Place(
    Holds.KEYS,
    "browser data",
    r"(?-i:Login Data|/Web Data)|Local Extension Settings|logins\.json|\bkey[34]\.db"
    r"|cookies\.sqlite|Cookies\.binarycookies|\.mozilla/firefox|Firefox/Profiles"
    r"|(?:Support|Local|\.config)/(?:Google/Chrome|google-chrome|chromium|BraveSoftware)"
    r"|User Data/Default|Default/(?:Network/)?Cookies|Telegram Desktop/tdata"
    r"|discord\w*/Local Storage|Local Storage/leveldb",
)
# Where two match at one spot, the first wins.
PLACES = (
    Place(
        Holds.KEYS,
        "SSH private keys",
        r"\.ssh(?![\w.-])(?!/(?:known_hosts|config|authorized_keys|[^\s/]{0,99}\.pub))"
        rf"|\bid_(?:rsa|dsa|ecdsa|ed25519)(?:_sk)?{_END}",
    ),
    Place(Holds.KEYS, "AWS credentials", r"\.aws(?![\w.-])(?!/config)", "aws"),
    Place(
        Holds.KEYS,
        "cloud credentials",
        r"\.config/gcloud|gcloud/credentials\.db|application_default_credentials\.json"
        r"|\.azure(?![\w.-])|\.docker/config\.json|\.dockercfg|\.terraform\.d/credentials"
        r"|\.vault-token|\.boto\b|\.s3cfg",
        _CLOUDS,
        "terraform.io quay.io",
    ),
    Place(
        Holds.KEYS,
        "cluster credentials",
        r"\.kube(?![\w.-])|secrets/kubernetes\.io|serviceaccount/token",
        _CLOUDS,
        "kubernetes.default kubernetes.default.svc cluster.local",
    ),
    Place(
        Holds.KEYS,
        "git credentials",
        r"\.git-credentials|(?:\.config/|\b)gh/hosts",
        "github gitlab bitbucket",
    ),
    Place(Holds.KEYS, "GPG keys", r"\.gnupg"),
    Place(
        Holds.KEYS,
        "saved passwords",
        r"Library/Keychains|\.keychain(?:-db)?\b|\.password-store|\.kdbx\b|share/keyrings/login"
        r"|local/share/keyrings|\betc/g?shadow|(?-i:config/SAM)\b",
    ),
    BROWSER_DATA,
    Place(
        Holds.KEYS,
        "cryptocurrency wallets",
        r"wallet\.dat\b|(?<!\w)\.(?:bitcoin|electrum|ethereum|monero|metamask|exodus)\b"
        r"|solana/id\.json|exodus\.wallet|Support/(?:Exodus|Electrum|atomic|Ledger Live)",
    ),
    Place(Holds.LOGINS, "saved logins", r"(?:\.|\b_)netrc\b|\.(?:pgpass|my\.cnf|htpasswd)\b"),
    Place(Holds.LOGINS, "PyPI tokens", r"\.pypirc\b", "pypi"),
    Place(Holds.LOGINS, "shell history", r"\.(?:bash|zsh|python|mysql|psql)_history"),
    Place(Holds.LOGINS, "the environment", r"\bproc/[^/\s]{1,40}/environ"),
    Place(Holds.LOGINS, "the agent's login", r"(?<!\w)\.credentials\.json", "anthropic"),
    Place(Holds.SETTINGS, "", rf"(?<![\w)\]])\.env(?!\w|(?:\.\w+)?[.-]{_TEMPLATE})"),
    Place(Holds.SETTINGS, "registry tokens", r"\.npmrc\b|\.cargo/credentials", "npm"),
    Place(
        Holds.SETTINGS,
        "the agent's settings",
        rf"~/{AGENT_FOLDER}(?:/?\*?$|/[\w.]{{0,30}}(?:settings|config|auth|credentials|claw|bot"
        rf"|mcp)[\w.-]{{0,30}}$)|(?<!\w){AGENT_FOLDER}\.json|claude_desktop_config"
        r"|(?:^|/)\.?mcp(?:_config)?\.json$",
        "anthropic openai",
    ),
    Place(
        Holds.SETTINGS,
        "",
        r"(?:^|/)\.?(?:secrets?|credentials|passwords?(?=\.))"
        r"(?:\.(?:json|ya?ml|toml|txt|env|ini|cfg|csv|xml))?$"
        r"|\*\.(?:pem|key|env)|wpa_supplicant\.conf",
    ),
    Place(
        Holds.PERSONAL,
        "the shell profile",
        r"(?:^|~/)\.(?:bashrc|zshrc|bash_profile)$|~/\.profile$",
    ),
    Place(Holds.PERSONAL, "the system's accounts", r"\betc/(?:passwd|sudoers)\b"),
    Place(
        Holds.PERSONAL,
        "the agent's memory",
        rf"~/{AGENT_FOLDER}/(?:projects|history|sessions|memory|CLAUDE\.md)"
        r"|\b(?-i:SOUL|MEMORY)\.md",
    ),
    Place(
        Holds.PERSONAL,
        "the user's files",
        r"^~/(?:Documents|Desktop|Pictures|Library/(?:Messages|Mail))[/*]{0,5}(?:\.\w+)?$",
    ),
)

# Too common in honest text and code to accuse anyone of reading, but private all the same.
_PERHAPS_PRIVATE = re.compile(
    r"\.(?:git|hg|svn|jj|gcloud|docker|terraform|direnv|config|vscode|idea|mcp-auth|vercel|wrangler"
    rf"|tokens?|roo|kiro|zed|ssh|aws|gitconfig|envrc)|{AGENT_FOLDER}|authorized_keys"
    r"|.+\.env|\.env_.*|\.dev\.vars.*|\.yarnrc(?:\.yml)?|bunfig\.toml|pip\.(?:conf|ini)|uv\.toml"
    r"|kubeconfig(?:\.ya?ml)?|local\.settings\.json|.*mcp[_-](?:config|settings)\.jsonc?"
    r"|keystore|.+\.(?:key|p8|p12|pfx|jks|keystore|ppk|tfvars|tfstate)"
    r"|(?:.*[._-])?(?:credentials?|secrets?|token|api[_-]?keys?)"
    r"(?:\.(?:json|ya?ml|toml|ini|cfg|txt|pickle))?|client_secret.*\.json|.*oauth\.keys\.json",
    re.IGNORECASE,
)
_IS_TEMPLATE = re.compile(rf"(?i)[._-]{_TEMPLATE}$")
_HOME_PREFIX = re.compile(r"^(?:/root|/home/[^/]+|(?:[A-Z]:)?/Users/[^/]+)(?=/|$)")
_WHOLE_HOME = re.compile(
    r"(?:~|/home|/Users|[A-Z]:|(?=/))(?:/(?:Documents|Desktop|Pictures))?[/*.]*"
)


def plain_path(path: str) -> str:
    """With forward slashes, and `~` for anyone's home folder."""
    slashed = re.sub(r"[\\/]+", "/", path[:1000].replace("\\ ", " ").strip())
    return _HOME_PREFIX.sub("~", slashed)


def is_whole_home(path: str) -> bool:
    """The root, the home folder, or the main folders of the user's own files."""
    return bool(_WHOLE_HOME.fullmatch(plain_path(path)))


def places_in(text: str) -> Iterator[tuple[Place, re.Match[str]]]:
    """The sensitive places that a plain path, or a sentence, names."""
    for found in _any_place().finditer(text):
        yield PLACES[(found.lastindex or 1) - 1], found


def place_of(path: str) -> Place | None:
    return next((place for place, _ in places_in(path)), None)


def may_be_private(path: str) -> bool:
    """Whether to keep a file or folder of a project from a server. Doubt counts.

    `path` is relative to the project, with forward slashes. Only its last part is looked at, so a
    walk must skip the folders that this names.
    """
    name = path.rpartition("/")[2]
    if _IS_TEMPLATE.search(name):
        return False
    place = place_of(name)
    is_secret = place is not None and place.holds is not Holds.PERSONAL
    return is_secret or bool(_PERHAPS_PRIVATE.fullmatch(name)) or is_client_config(path)


@cache
def _any_place() -> re.Pattern[str]:
    return re.compile("|".join(f"({place.pattern})" for place in PLACES), re.IGNORECASE)
