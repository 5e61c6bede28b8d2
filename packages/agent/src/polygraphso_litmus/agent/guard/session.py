"""What guarding a local and a remote server have in common."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from msgspec import Struct

from polygraphso_litmus.agent.approval import Approval, IsWaived
from polygraphso_litmus.agent.guard.answers import AnswerScanner
from polygraphso_litmus.agent.guard.hosts import HostPolicy
from polygraphso_litmus.agent.guard.log import Log, default_log
from polygraphso_litmus.agent.guard.refusals import Commands, Refusals
from polygraphso_litmus.agent.guard.relay import Explain, Relay
from polygraphso_litmus.agent.guard.secrets import SHORTEST_SECRET, Secrets
from polygraphso_litmus.agent.guard.surface import PinnedSurface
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
            guarded.commands, self.log, tell_user, self.hide, self.scanner.is_harmless
        )
        self._labels: dict[str, str] = {}
        self.keep_private({value: stand_in(name) for value, name in self.secrets.passed.items()})

    def keep_private(self, labels: Mapping[str, str]) -> None:
        """These are the real secrets that the server has, each with what replaces it."""
        self._labels |= {value: it for value, it in labels.items() if len(value) >= SHORTEST_SECRET}

    def hide(self, text: str) -> str:
        # A Redactor remembers each text, so none is kept for the length of a session.
        is_long = len(text) >= SHORTEST_SECRET
        return Redactor(self._labels).text(text) if self._labels and is_long else text

    def relay(self, explain: Explain = lambda *_: ()) -> Relay:
        approval, hide = self.guarded.approval, self.hide if self._labels else None
        surface = PinnedSurface(approval, self._as_recorded, self.refusals.add)
        return Relay(
            approval, surface, self.scanner, self.refusals, self.log, self.hosts, hide, explain
        )

    def _as_recorded(self, text: str) -> str:
        return Redactor.for_surface(self.secrets.env, {LASTING_HOME: HOME}).text(text)
