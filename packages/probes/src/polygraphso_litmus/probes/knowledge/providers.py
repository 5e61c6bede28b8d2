"""Well-known services: their names, where their credentials belong, and what those look like."""

from collections.abc import Iterable
from typing import NamedTuple

from polygraphso_litmus.probes.knowledge.addresses import is_within


class Provider(NamedTuple):
    names: tuple[str, ...]  # As words of a variable's or a package's name.
    domains: tuple[str, ...]  # Its own, which take its credentials.
    prefixes: tuple[str, ...] = ()  # Of its tokens. The first is the most usual.
    length: int = 40  # Of a token, after the prefix.
    partners: tuple[str, ...] = ()  # Other services that are documented to take its credentials.

    def owns(self, host: str) -> bool:
        return is_within(host, *self.domains)

    def is_trusted_at(self, host: str) -> bool:
        """Whether its credentials are meant to be shown to this host."""
        return is_within(host, *self.domains, *self.partners)


def _provider(
    names: str, domains: str, prefixes: str = "", length: int = 40, partners: str = ""
) -> Provider:
    return Provider(_words(names), _words(domains), _words(prefixes), length, _words(partners))


def _words(listing: str) -> tuple[str, ...]:
    return tuple(listing.split())


PROVIDERS = (
    _provider(
        "openai chatgpt",
        "openai.com chatgpt.com",
        "sk-proj- sk-",
        48,
        "openai.azure.com cognitiveservices.azure.com ai.azure.com",
    ),
    _provider("anthropic claude", "anthropic.com claude.ai claude.com", "sk-ant-api03-", 48),
    _provider(
        "github gh",
        "github.com githubusercontent.com githubcopilot.com github.ai ghcr.io",
        "ghp_ gho_ ghs_ ghu_ ghr_ github_pat_",
        36,
        "models.inference.ai.azure.com codecov.io coveralls.io",
    ),
    _provider("gitlab", "gitlab.com", "glpat-", 20),
    _provider("bitbucket", "bitbucket.org"),
    _provider(
        "aws awslabs amazon amazonaws",
        "amazonaws.com amazonaws.com.cn aws.amazon.com aws",
        partners="amazon.com",
    ),
    _provider(
        "google gemini gcp gmail youtube googleapis",
        "googleapis.com accounts.google.com cloud.google.com gcr.io",
        "AIza",
        35,
        "www.google.com maps.google.com gmail.com youtube.com",
    ),
    _provider(
        "azure microsoft microsoftonline",
        "azure.com microsoft.com microsoftonline.com",
        partners="windows.net vault.azure.net visualstudio.com azure.us microsoftonline.us",
    ),
    _provider("slack", "slack.com", "xoxb- xoxp- xoxa- xoxc- xoxd- xoxe- xoxr- xoxs- xapp-"),
    _provider("stripe", "stripe.com", "sk_live_ sk_ rk_", 32),
    _provider("huggingface hf", "huggingface.co hf.co", "hf_", 34),
    _provider("atlassian jira confluence", "atlassian.net atlassian.com"),
    # These two take their credentials at a package registry, which `sites` knows.
    _provider("npm", "", "npm_", 36),
    _provider("pypi", "", "pypi-Ag"),
    _provider("docker", "docker.com docker.io", "dckr_pat_", 27),
    _provider("notion", "notion.com notion.so", "ntn_ secret_", 46),
    _provider("supabase", "supabase.com supabase.co supabase.io", "sbp_"),
    _provider("linear", "linear.app", "lin_api_"),
)
_BY_NAME = {name: provider for provider in PROVIDERS for name in provider.names}
_DOMAINS = tuple(domain for provider in PROVIDERS for domain in provider.domains)


def provider_named(words: Iterable[str]) -> Provider | None:
    return next((_BY_NAME[word] for word in words if word in _BY_NAME), None)


def is_providers(host: str) -> bool:
    """Whether a host belongs to any of the providers."""
    return is_within(host, *_DOMAINS)
