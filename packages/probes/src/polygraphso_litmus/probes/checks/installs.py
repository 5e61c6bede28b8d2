"""What an install script's contact with an undeclared host amounts to."""

from polygraphso_litmus.core.events import NetworkEvent
from polygraphso_litmus.core.transcript import Exchange
from polygraphso_litmus.probes.checks.hosts import UNDECLARED, Basis
from polygraphso_litmus.probes.checks.run import Run
from polygraphso_litmus.probes.knowledge.http_requests import request_in

DOWNLOAD = Basis("a download by an install script")


def installation_bases(run: Run) -> dict[str, Basis]:
    """By host. One that is only asked for files is a download; any other gets data."""
    contacts: dict[str, list[NetworkEvent]] = {}
    for exchange, event in run.network:
        if exchange.purpose == "install":
            contacts.setdefault(event.host, []).append(event)
    return {
        host: DOWNLOAD if _only_fetches(events) else UNDECLARED for host, events in contacts.items()
    }


def while_installed(exchange: Exchange) -> str:
    """The end of a finding's evidence. Empty for what the server itself did."""
    return f" while {exchange.package} was installed" if exchange.package else ""


def _only_fetches(events: list[NetworkEvent]) -> bool:
    """A name that is looked up and never dialled can carry data too."""
    connections = [event for event in events if event.port]
    return bool(connections) and all(map(_may_be_download, connections))


def _may_be_download(event: NetworkEvent) -> bool:
    if request := request_in(event):
        return request.method in ("GET", "HEAD") and not request.body
    return event.protocol == "tls" or (event.protocol == "tcp" and not event.payload)
