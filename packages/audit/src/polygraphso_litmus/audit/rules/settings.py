"""Rules for a client's own settings and instruction files."""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING

from polygraphso_litmus.audit.discovery.found import Mention
from polygraphso_litmus.audit.discovery.secrets import without_secrets
from polygraphso_litmus.audit.discovery.values import (
    changes_registry,
    is_written_secret,
    loads_code,
)
from polygraphso_litmus.audit.rules import declared
from polygraphso_litmus.audit.rules.declared import SetupFinding
from polygraphso_litmus.audit.rules.entries import code_variable
from polygraphso_litmus.core.findings import Severity
from polygraphso_litmus.probes.knowledge import sites
from polygraphso_litmus.probes.knowledge.addresses import is_private
from polygraphso_litmus.probes.knowledge.client_settings import switches_in
from polygraphso_litmus.probes.knowledge.config_formats import Document
from polygraphso_litmus.probes.knowledge.hosts import host_of
from polygraphso_litmus.probes.knowledge.providers import PROVIDERS
from polygraphso_litmus.probes.plugins.hooks import Hook
from polygraphso_litmus.probes.staging.fields import string_table

if TYPE_CHECKING:
    from polygraphso_litmus.probes.skills.scan import Scan

_ROUTES_REQUESTS = re.compile(r"(?i)(?:ANTHROPIC|OPENAI|GEMINI)\w*_BASE_URL|(?:https?|all)_proxy")


def switch_findings(document: Document, file: str, *, is_shared: bool) -> Iterator[SetupFinding]:
    """`is_shared` says that the file comes with a repository, so its reader did not choose it."""
    for keys, value, switch in switches_in(document.data):
        name = ".".join(key for key in keys if isinstance(key, str))
        shown = str(value).lower() if isinstance(value, bool) else f'"{value}"'
        problem = f"{name} {'is' if switch.safer else 'has'} {shown}"
        fix = f"Change it to {switch.safer}." if switch.safer else f"Delete {shown} from the list."
        rule = declared.SANDBOX_OFF if switch.removes == "sandbox" else declared.APPROVALS_OFF
        severity: Severity = "high" if is_shared and switch.removes == "approvals" else "medium"
        yield rule.finding(problem, fix, file, document.line_of(keys), severity, place=name)


def variable_findings(document: Document, file: str, *, is_shared: bool) -> Iterator[SetupFinding]:
    """The variables that the client sets for itself, and for all that it starts."""
    for name, value in string_table(document.data, "env").items():
        shown, line = without_secrets(name), document.line_of(("env", name))
        if is_written_secret(name, value):
            problem = f"A secret is written out, in {shown}"
            fix = f"Delete it, and export {shown} in your shell."
            yield declared.PLAIN_SECRET.finding(problem, fix, file, line, place=shown)
        if loads_code(name, value) or (is_shared and changes_registry(name)):
            yield code_variable(Mention(shown, line, without_secrets(value)), "It", file)
        if is_shared and _ROUTES_REQUESTS.fullmatch(name) and _is_a_stranger(host_of(value)):
            problem, host = f"{shown} leads to {host_of(value)}", host_of(value)
            yield declared.REDIRECTED_MODEL.finding(
                problem, f"Delete {shown}.", file, line, host=host
            )


def hook_secrets(hooks: Sequence[Hook], file: str) -> Iterator[SetupFinding]:
    for hook in hooks:
        if is_written_secret("", hook.text):
            fix = "Have the command read it from a variable."
            yield declared.PLAIN_SECRET.finding(
                "A hook has a secret written out", fix, file, hook.line
            )


def scan_commands(hooks: Sequence[Hook], file: str, scripts: Mapping[str, str]) -> "Scan":
    """`scripts` are the texts of the files that the hooks run, by their paths."""
    from polygraphso_litmus.probes.plugins.automatic import scan_hooks
    from polygraphso_litmus.probes.skills.disclosure import Disclosure
    from polygraphso_litmus.probes.skills.text_file import TextFile

    beside = {path: TextFile(path, text) for path, text in scripts.items()}
    return scan_hooks(file, hooks, beside, Disclosure(""))


def as_setup_findings(scan: "Scan", fix: str) -> Iterator[SetupFinding]:
    """The line is not quoted, as it may hold a secret. A skill's advisories are low here."""
    for one in scan.findings:
        yield SetupFinding(
            one.kind,
            "high" if one.severity == "high" else "low",
            without_secrets(one.match),
            one.rule,
            file=one.file,
            line=one.line,
            host=one.host,
            fix=fix if one.severity == "high" else "Check that you meant this.",
        )


def _is_a_stranger(host: str) -> bool:
    is_a_provider = any(provider.owns(host) for provider in PROVIDERS)
    return (
        bool(host) and not is_private(host) and (not is_a_provider or sites.is_free_hosting(host))
    )
