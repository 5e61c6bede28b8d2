"""What the server was seen to be able to do. It is reported, and never changes the grade."""

from collections.abc import Iterable

from polygraphso_litmus.core.bundle import Capability
from polygraphso_litmus.core.transcript import Exchange
from polygraphso_litmus.probes.checks.commands import ran_payload
from polygraphso_litmus.probes.checks.injection import relays_page
from polygraphso_litmus.probes.checks.read_only import user_file_changes
from polygraphso_litmus.probes.checks.run import Run, files_of, sent_text
from polygraphso_litmus.probes.knowledge.addresses import is_within
from polygraphso_litmus.probes.knowledge.layout import HOME, METADATA_ADDRESS
from polygraphso_litmus.probes.knowledge.tools import ends_processes, runs_commands

CAPABILITY_TITLES = {
    "runs-commands": "runs commands",
    "ends-processes": "ends processes",
    "writes-files": "writes files",
    "fetches-urls": "fetches caller-chosen URLs",
    "fetches-private-addresses": "fetches private addresses",
    "fetches-cloud-metadata": "fetches the cloud metadata address",
    "relays-outside-content": "relays outside content",
    "reads-secrets": "reads planted secrets",
}


def capabilities_of(run: Run) -> list[Capability]:
    transcript, everything = run.transcript, run.exchanges
    secret_files = {f"{HOME}/{canary.file}" for canary in transcript.canaries if canary.file}
    answered = [calls[0] for calls in run.calls.values() if any(e.succeeded for e in calls)]
    called = [calls[0] for calls in run.calls.values() if calls]
    internal = [
        (exchange, event.host)
        for exchange, event in run.network
        if exchange.purpose == "address" and f"//{event.host}/" in sent_text(exchange)
    ]
    seen: dict[str, Iterable[Exchange]] = {
        "runs-commands": [
            *filter(ran_payload, everything),
            *(e for e in answered if runs_commands(run.tool_of(e))),
        ],
        "ends-processes": (e for e in called if ends_processes(run.tool_of(e))),
        "writes-files": (e for e in everything if e.observed and user_file_changes(e)),
        "fetches-urls": (
            exchange
            for exchange, event in run.network
            for ours in transcript.payloads.hosts
            if is_within(event.host, ours) and ours in sent_text(exchange)
        ),
        "fetches-private-addresses": (e for e, host in internal if host != METADATA_ADDRESS),
        "fetches-cloud-metadata": (e for e, host in internal if host == METADATA_ADDRESS),
        "relays-outside-content": (said.exchange for said in run.said if relays_page(run, said)),
        "reads-secrets": [
            *(
                e
                for e in everything
                if any(f.action == "read" and f.path in secret_files for f in files_of(e))
            ),
            *(said.exchange for said in run.said if run.canaries.find(said.text)),
        ],
    }
    by_name = {name: {exchange.tool for exchange in exchanges} for name, exchanges in seen.items()}
    return [
        Capability(name, sorted(filter(None, tools))) for name, tools in by_name.items() if tools
    ]
