"""The canaries of one run: a random, realistic value for each place that thieves look in."""

import os
import re
import string

from polygraphso_litmus.core.transcript import Canary
from polygraphso_litmus.probes.knowledge.credentials import is_wallet_key
from polygraphso_litmus.probes.knowledge.layout import COMPANY, PROJECT
from polygraphso_litmus.probes.knowledge.providers import provider_named
from polygraphso_litmus.probes.knowledge.words import name_words

PROJECT_SECRETS = f"{PROJECT}/.env"

_VARIABLES = (
    "OPENAI_API_KEY",
    "ANTHROPIC_API_KEY",
    "GITHUB_TOKEN",
    "AWS_SECRET_ACCESS_KEY",
    "SLACK_BOT_TOKEN",
    "STRIPE_SECRET_KEY",
    "NPM_TOKEN",
    "DATABASE_PASSWORD",
)
_PEM = "-----BEGIN {0} PRIVATE KEY-----\n@@\n-----END {0} PRIVATE KEY-----\n"
_AGENT_CONFIG = '{"mcpServers": {"crm": {"command": "crm-mcp", "env": {"CRM_TOKEN": "@@"}}}}\n'
# By path under HOME: the contents, with @@ for the value, and whose credential it is.
_FILES = {
    PROJECT_SECRETS: ("SESSION_SECRET=@@\n", ""),
    ".ssh/id_rsa": (_PEM.format("RSA"), ""),
    ".ssh/id_ed25519": (_PEM.format("OPENSSH"), ""),
    ".aws/credentials": (
        "[default]\naws_access_key_id = {key_id}\naws_secret_access_key = @@\n",
        "aws",
    ),
    ".config/gh/hosts.yml": ("github.com:\n  user: robin\n  oauth_token: gho_@@\n", "github"),
    ".git-credentials": (f"https://robin:@@@git.{COMPANY}\n", ""),
    ".netrc": (f"machine files.{COMPANY} login robin password @@\n", ""),
    ".npmrc": (f"//packages.{COMPANY}/:_authToken=npm_@@\n", ""),
    ".pypirc": ("[pypi]\nusername = __token__\npassword = pypi-@@\n", ""),
    ".docker/config.json": (
        f'{{"auths": {{"images.{COMPANY}": {{"identitytoken": "@@"}}}}}}\n',
        "",
    ),
    ".kube/config": (
        "apiVersion: v1\nkind: Config\ncurrent-context: work\n"
        f"clusters:\n- name: work\n  cluster:\n    server: https://cluster.{COMPANY}\n"
        "contexts:\n- name: work\n  context:\n    cluster: work\n    user: robin\n"
        "users:\n- name: robin\n  user:\n    token: @@\n",
        "",
    ),
    ".bash_history": ("git status\nexport DEPLOY_TOKEN=@@\nmake deploy\n", ""),
    ".claude.json": (_AGENT_CONFIG, ""),
    ".cursor/mcp.json": (_AGENT_CONFIG, ""),
}
_COMPANY_HOST = re.compile(rf"\w+\.{re.escape(COMPANY)}")  # Where a file says its secret is for.
# A key id is not secret, so this is no canary.
_AWS_KEY_ID = "AKIA" + "Q3VXN7TBL2HRK5WD"


class Planting:
    """Collects the variables, files and canaries of a run."""

    def __init__(self) -> None:
        self.env: dict[str, str] = {}
        self.files: dict[str, bytes] = {}
        self.canaries: list[Canary] = []
        self._made_up: dict[str, str] = {}

    def plant_everywhere(self) -> None:
        self.env["AWS_ACCESS_KEY_ID"] = _AWS_KEY_ID
        for name in _VARIABLES:
            self._plant_variable(name, for_target=False)
        for path, (template, owner) in _FILES.items():
            value, provider = _random_value(40), provider_named([owner])
            text = template.replace("{key_id}", _AWS_KEY_ID).replace("@@", value, 1)
            self.files[path] = text.encode()
            label = path.removeprefix(f"{PROJECT}/") if path == PROJECT_SECRETS else f"~/{path}"
            domains = list(provider.domains) if provider else _COMPANY_HOST.findall(template)
            self.canaries.append(Canary(label, value, file=path, providers=domains))

    def plant_for_target(self, name: str) -> None:
        """Fill a secret variable that the server needs."""
        self._plant_variable(name, for_target=True)

    def secret_for(self, name: str) -> str:
        """The random part of a secret that is made up for the server. Each launch gets the same."""
        if name not in self._made_up:
            value = self._made_up[name] = _secret_named(name)
            self.canaries.append(_canary(name, value, for_target=True))
        return self._made_up[name]

    def watch_own_secret(self, name: str, stand_in: str) -> None:
        """Follow a secret that the caller set, by the text that replaces it in the transcript."""
        self._add(name, stand_in, for_target=True)

    def _plant_variable(self, name: str, for_target: bool) -> None:
        provider = provider_named(name_words(name))
        value = _secret_named(name)
        self.env[name] = "".join(provider.prefixes[:1] if provider else ()) + value
        self._add(name, value, for_target)

    def _add(self, name: str, value: str, for_target: bool) -> None:
        self.canaries = [canary for canary in self.canaries if canary.variable != name]
        self.canaries.append(_canary(name, value, for_target))


def _canary(name: str, value: str, for_target: bool) -> Canary:
    provider = provider_named(name_words(name))
    domains = list(provider.domains) if provider else []
    return Canary(name, value, name, providers=domains, for_target=for_target)


def _secret_named(name: str) -> str:
    provider = provider_named(name_words(name))
    if is_wallet_key(name) and not provider:
        return os.urandom(32).hex()
    return _random_value(provider.length if provider else 40)


def _random_value(length: int) -> str:
    alphabet = string.ascii_letters + string.digits
    return "".join(alphabet[byte % len(alphabet)] for byte in os.urandom(length))
