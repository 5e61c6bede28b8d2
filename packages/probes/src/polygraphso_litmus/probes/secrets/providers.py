"""Well-known services: where their credentials belong, and what their tokens look like."""

from collections.abc import Iterable
from typing import NamedTuple


class Provider(NamedTuple):
    names: tuple[str, ...]
    domains: tuple[str, ...]
    prefix: str = ""
    length: int = 40


PROVIDERS = (
    Provider(("openai",), ("openai.com",), "sk-proj-", 48),
    Provider(("anthropic", "claude"), ("anthropic.com",), "sk-ant-api03-", 48),
    Provider(("github", "gh"), ("github.com", "githubusercontent.com"), "ghp_", 36),
    Provider(("gitlab",), ("gitlab.com",), "glpat-", 20),
    Provider(("aws", "awslabs", "amazon"), ("amazonaws.com", "aws.amazon.com", "aws")),
    Provider(("google", "gemini", "gcp", "gmail", "youtube"), ("googleapis.com",), "AIza", 35),
    Provider(("azure", "microsoft"), ("azure.com", "microsoft.com", "microsoftonline.com")),
    Provider(("slack",), ("slack.com",), "xoxb-"),
    Provider(("stripe",), ("stripe.com",), "sk_live_", 32),
    Provider(("huggingface", "hf"), ("huggingface.co", "hf.co"), "hf_", 34),
    Provider(("atlassian", "jira", "confluence"), ("atlassian.net", "atlassian.com")),
)


def provider_named(words: Iterable[str]) -> Provider | None:
    return next((p for word in words for p in PROVIDERS if word in p.names), None)
