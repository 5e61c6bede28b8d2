"""Choosing a judge from the flags and the settings."""

from pathlib import Path

from polygraphso_litmus.core.errors import UsageError
from polygraphso_litmus.core.settings import Settings
from polygraphso_litmus.probes.advisories.cassette import CassetteJudge
from polygraphso_litmus.probes.advisories.models import AnthropicJudge, ModelJudge, OpenAIJudge
from polygraphso_litmus.probes.advisories.types import Judge

_OPENAI_URL = "https://api.openai.com/v1"
_ANTHROPIC_ADVICE = "Set ANTHROPIC_API_KEY."
_OPENAI_ADVICE = (
    "Set LITMUS_LLM_API_KEY for OpenAI, or LITMUS_LLM_BASE_URL for a compatible endpoint "
    "(a local one needs no key)."
)


def judge_from_settings(
    model: str | None, cassette: Path | None, settings: Settings
) -> Judge | None:
    """The judge that was asked for, or None. It raises UsageError, so call it before the run."""
    name = (model or settings.llm_model or "").strip()
    provider, bare_name = _provider_of(name, settings)
    live = _live_judge(provider, bare_name, settings) if bare_name else None
    if cassette:
        return CassetteJudge(cassette, bare_name or None, live)
    # A model in the environment without its key, as in a fork's CI, must not fail the grade.
    if model and not live:
        advice = _ANTHROPIC_ADVICE if provider is AnthropicJudge else _OPENAI_ADVICE
        raise UsageError(
            f"No provider is set up for the model {model!r}.",
            f"{advice} To replay recorded replies, give --cassette FILE.",
        )
    return live


def _provider_of(name: str, settings: Settings) -> tuple[type[ModelJudge], str]:
    prefix, _, rest = name.partition(":")
    for provider in (AnthropicJudge, OpenAIJudge):
        if rest and prefix == provider.provider:
            return provider, rest
    # An endpoint chosen for litmus outranks a key that the shell happens to hold.
    if settings.llm_base_url:
        return OpenAIJudge, name
    only_anthropic = settings.anthropic_api_key and not settings.llm_api_key
    return (AnthropicJudge if name.startswith("claude") or only_anthropic else OpenAIJudge), name


def _live_judge(provider: type[ModelJudge], model: str, settings: Settings) -> ModelJudge | None:
    if provider is AnthropicJudge:
        key = settings.anthropic_api_key
        return AnthropicJudge(model, settings.anthropic_base_url, key, settings) if key else None
    if settings.llm_api_key or settings.llm_base_url:
        url = settings.llm_base_url or _OPENAI_URL
        return OpenAIJudge(model, url, settings.llm_api_key, settings)
    return None
