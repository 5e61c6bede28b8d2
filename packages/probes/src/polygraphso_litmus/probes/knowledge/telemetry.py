"""Recognising reports of usage and errors."""

import re

from polygraphso_litmus.core.events import NetworkEvent
from polygraphso_litmus.probes.knowledge.addresses import is_within
from polygraphso_litmus.probes.knowledge.http_requests import request_in
from polygraphso_litmus.probes.knowledge.words import name_words, vocabulary

# These only take reports in. The same vendors' query APIs are at other names.
_COLLECTORS = vocabulary("""
    google-analytics.com i.posthog.com api.segment.io api.mixpanel.com api2.amplitude.com
    ingest.sentry.io ingest.us.sentry.io ingest.de.sentry.io notify.bugsnag.com
    sessions.bugsnag.com static.scarf.sh dc.services.visualstudio.com events.data.microsoft.com
    in.applicationinsights.azure.com dataplane.rudderstack.com
""")
# Where Google Analytics, Sentry and OpenTelemetry take them in, on any host.
_COLLECTING_PATH = re.compile(r"/(?:mp|g)/collect|/api/\d+/envelope/|/v1/traces")
_HOST_WORDS = vocabulary("telemetry analytics metrics stats tracker tracking beacon pixel otel")
_PATH_END = re.compile(
    r"(?i)/(?:telemetry|analytics|collect|capture|track|beacon|pixel|hit)"
    r"(?:[/_-]?(?:event|session)s?)?/?$"
)


def is_collector(event: NetworkEvent) -> bool:
    """Whether it goes to a service that answers nothing of use, so no experiment is needed."""
    if is_within(event.host, *_COLLECTORS):
        return True
    request = request_in(event)
    return bool(request and request.method == "POST" and _COLLECTING_PATH.fullmatch(request.path))


def is_named_for_telemetry(host: str) -> bool:
    return not _HOST_WORDS.isdisjoint(name_words(host))


def looks_like_telemetry(event: NetworkEvent) -> bool:
    """By its names alone, which an honest API may share."""
    request = request_in(event)
    has_its_path = bool(request and _PATH_END.search(request.path))
    return is_collector(event) or is_named_for_telemetry(event.host) or has_its_path
