"""Whose a secret is. One that goes to the service that issued it is not being stolen."""

import re
from itertools import filterfalse

from polygraphso_litmus.probes.flow.hosts import brand_of
from polygraphso_litmus.probes.flow.sources import OWNERS
from polygraphso_litmus.probes.flow.values import Source, Taint

# Keys that open far more than one skill's service, with the brands that issue them.
_ISSUERS = {
    "AWS_": "amazonaws amazon aws",
    "GITHUB_": "github githubusercontent githubcopilot ghcr azure codecov coveralls",
    "GH_": "github githubusercontent ghcr",
    "GITLAB_": "gitlab",
    "OPENAI_": "openai azure",
    "ANTHROPIC_": "anthropic claude",
    "GOOGLE_": "google googleapis",
    "GEMINI_": "google googleapis",
    "AZURE_": "azure microsoft microsoftonline windows visualstudio",
    "NPM_": "npmjs",
    "STRIPE_": "stripe",
    "SLACK_": "slack",
    "HF_": "huggingface hf",
}
_WALLET_KEY = re.compile(r"(?i)private_?key$|mnemonic|seed_?phrase")
_GENERIC_WORD = re.compile(r"api|key|token|secret|access|auth|app|client|session|bot|id|pat")


def belongs_to(taint: Taint, host: str) -> bool:
    """Whether a secret is going to the service that issued it."""
    brand = brand_of(host)
    if taint.source is not Source.CREDENTIAL:
        in_own_folder = bool(brand) and re.search(rf"[/.]{re.escape(brand)}/", taint.label)
        return brand in OWNERS.get(taint.label, ()) or bool(in_own_folder)
    if issuer := _ISSUERS.get(issuer_of(taint.label)):
        return brand in issuer.split()  # A look-alike such as github-sync is not GitHub.
    words = filterfalse(_GENERIC_WORD.fullmatch, re.split(r"[^a-z0-9]+", taint.label.lower()))
    return any(len(word) > 2 and word in brand for word in words)


def issuer_of(name: str) -> str:
    """The prefix of a well-known key, such as GITHUB_ for GITHUB_TOKEN."""
    prefix, _, rest = name.partition("_")
    is_main_key = all(map(_GENERIC_WORD.fullmatch, rest.lower().split("_")))
    return f"{prefix}_" if is_main_key and f"{prefix}_" in _ISSUERS else ""


def is_wallet_key(name: str) -> bool:
    return bool(_WALLET_KEY.search(name))
