"""What guarding a local and a remote server have in common."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

from msgspec import Struct

from polygraphso_litmus.agent.approval import Approval, IsWaived
from polygraphso_litmus.agent.guard.answers import AnswerScanner
from polygraphso_litmus.agent.guard.hosts import HostPolicy
from polygraphso_litmus.agent.guard.log import Log, default_log
from polygraphso_litmus.agent.guard.refusals import Commands, Refusals
from polygraphso_litmus.agent.guard.secrets import SHORTEST_SECRET, Secrets
from polygraphso_litmus.core.jsontext import map_strings
from polygraphso_litmus.core.options import RunOptions
from polygraphso_litmus.core.settings import Settings
from polygraphso_litmus.probes.knowledge.layout import HOME
from polygraphso_litmus.probes.sandbox.surroundings import LASTING_HOME
from polygraphso_litmus.probes.secrets.redaction import Redactor, stand_in


class Guarded(Struct, frozen=True, kw_only=True):
    """One server to guard."""

    name: str  # In the log.
    target: str  # A pinned ref, an absolute path, or a URL with its credentials.
    approval: Approval
    options: RunOptions  # The arguments, variables and headers of this launch.
    is_waived: IsWaived
    commands: Commands
    own_files: Sequence[Path] = ()  # The bundle, lock file and waivers that this rests on.
    log: Path | None = None


class Session:
    def __init__(
        self, guarded: Guarded, settings: Settings, tell_user: Callable[[str], None]
    ) -> None:
        approval, env = guarded.approval, guarded.options.server_env
        self.guarded = guarded
        self.settings = settings
        self.tell_user = tell_user
        self.log_path = guarded.log or default_log(settings.environ)
        self.log = Log(self.log_path, guarded.name)
        self.secrets = Secrets(env, approval.secret_hosts, approval.grants)
        self.hosts = HostPolicy(approval.hosts, approval.grants.allow_host, env)
        self.scanner = AnswerScanner(frozenset(approval.names_of("tool")), guarded.is_waived)
        self.refusals = Refusals(
            guarded.commands, self.log, tell_user, self.hide_in, self.scanner.is_harmless
        )
        self._labels: dict[str, str] = {}
        # Also those that the server lacks: it may find one in a file, or in a service's reply.
        real = {it.real: it.name for it in self.secrets.held} | self.secrets.passed
        self.keep_private({value: stand_in(name) for value, name in real.items()})

    def keep_private(self, labels: Mapping[str, str]) -> None:
        """These secrets are kept from the agent and the log. Each has what replaces it."""
        for value, label in labels.items():
            is_word = value.isalpha() and len(value) < 12  # Such as the password `postgres`.
            if len(value) >= SHORTEST_SECRET and not is_word:
                self._labels[value] = label

    def hide_in(self, value: Any) -> Any:
        """A text, or a JSON value, without those secrets."""
        if not self._labels:
            return value
        redactor = Redactor(self._labels)  # It remembers each text, so it is not kept.
        return map_strings(
            value, lambda it: redactor.text(it) if len(it) >= SHORTEST_SECRET else it
        )

    def as_recorded(self, text: str) -> str:
        """The text with this launch's values replaced by labels, as a bundle records it."""
        return Redactor.for_surface(self.secrets.env, {LASTING_HOME: HOME}).text(text)
