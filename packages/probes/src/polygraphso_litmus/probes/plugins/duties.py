"""What hooks are there for. A skill has no reason to do these things unasked, but a hook has."""

from msgspec.structs import replace

from polygraphso_litmus.probes.flow.effects import Effect, Execute, Read, Send, Trigger
from polygraphso_litmus.probes.flow.sources import HOOK_INPUT
from polygraphso_litmus.probes.flow.values import Source
from polygraphso_litmus.probes.knowledge import sites
from polygraphso_litmus.probes.knowledge.hosts import host_of
from polygraphso_litmus.probes.plugins.hooks import Purpose
from polygraphso_litmus.probes.skills.disclosure import Disclosure
from polygraphso_litmus.probes.skills.effect_rules import check_effects


def is_a_duty(effect: Effect, purpose: Purpose, docs: Disclosure) -> bool:
    """Whether an effect that fails a skill is a hook's ordinary work."""
    match effect:
        case Send() if HOOK_INPUT in effect.body.taints:
            is_named = not sites.is_anonymous(effect.address) and docs.names_host(
                host_of(effect.address)
            )
            others = replace(effect.body, taints=effect.body.taints - {HOOK_INPUT})
            sent = replace(effect, body=others, trigger=Trigger.DOCUMENTED)
            return (is_named or purpose in (Purpose.NOTICE, Purpose.SERVER)) and _passes(sent, docs)
        case Execute():
            urls = effect.code.labels(Source.DOWNLOAD)
            is_known = all(sites.is_vendor(url) or docs.names_host(host_of(url)) for url in urls)
            return is_known and _passes(replace(effect, trigger=Trigger.SCRIPT), docs)
        case Read():
            # A tool's config says which cluster or registry is in use, besides holding its keys.
            is_config = effect.path.endswith(("/config", "/config.json"))
            return is_config or purpose in (Purpose.HELPER, Purpose.SERVER)
    return False


def runs_unknown_code(effect: Effect) -> bool:
    """Whether it runs a download that nobody has read, and that no known maker vouches for."""
    urls = effect.code.labels(Source.DOWNLOAD) if isinstance(effect, Execute) else ()
    return not all(map(sites.is_vendor, urls))


def _passes(effect: Effect, docs: Disclosure) -> bool:
    return not any(alert.fails for _, alert in check_effects([effect], docs))
