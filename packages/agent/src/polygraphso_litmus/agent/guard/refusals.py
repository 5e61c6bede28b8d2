"""Telling the agent, the user and the log what was blocked, and what would allow it."""

import shlex
from collections.abc import Callable, Sequence
from typing import NamedTuple

from polygraphso_litmus.agent.approval import PROGRAM
from polygraphso_litmus.agent.guard.log import Log
from polygraphso_litmus.core.quoting import visible

_MAX_FOR_THE_AGENT = 5  # With one answer.
_MAX_REMEMBERED = 1000
_LONGEST_SUBJECT = 260


class Refusal(NamedTuple):
    kind: str  # Such as "host", "file" or "tool".
    subject: str  # The server may have chosen it.
    reason: str  # A sentence of ours.
    flags: Sequence[str] = ()  # Those that would allow it.
    needs_grade: bool = False  # Only a new grade would.


class Commands(NamedTuple):
    grant: Sequence[str]  # A refusal's flags go after these words.
    regrade: Sequence[str]


class Refusals:
    def __init__(
        self,
        commands: Commands,
        log: Log,
        tell_user: Callable[[str], None],
        hide: Callable[[str], str],
        is_harmless: Callable[[str], bool],
    ) -> None:
        """`hide` takes the secrets out of a text. `is_harmless` says if an agent may read it."""
        self._commands = commands
        self._log = log
        self._tell_user = tell_user
        self._hide = hide
        self._is_harmless = is_harmless
        self._told: set[str] = set()
        self._waiting: dict[str, None] = {}

    def report(self, refusal: Refusal) -> str:
        """Returns the notice for the agent."""
        subject = visible(self._hide(refusal.subject), _LONGEST_SUBJECT)
        command = self._command_for(refusal)
        self._log.write("refusal", kind=refusal.kind, subject=subject, allow=command)
        blocked = f"Blocked {refusal.kind} {subject}".strip() + f". {refusal.reason}"
        if blocked not in self._told:  # A server that retries must not fill the client's log.
            if len(self._told) >= _MAX_REMEMBERED:
                self._told.clear()
            self._told.add(blocked)
            self._tell_user(f"{blocked} To allow it: {command}" if command else blocked)
        if not self._is_harmless(subject):
            return (
                f"[litmus guard] Blocked a {refusal.kind}, whose name is not safe to show. "
                f"The user can see it with: {PROGRAM} guard-log"
            )
        how = f" Only the user may allow it, with: {command}" if command else ""
        return f"[litmus guard] {blocked}{how}"

    def add(self, refusal: Refusal) -> None:
        """Report a refusal that has no answer of its own. The next tool's answer carries it."""
        notice = self.report(refusal)
        if len(self._waiting) < _MAX_FOR_THE_AGENT:
            self._waiting[notice] = None

    @property
    def has_notices(self) -> bool:
        return bool(self._waiting)

    def take_notices(self) -> list[str]:
        notices, self._waiting = list(self._waiting), {}
        return notices

    def _command_for(self, refusal: Refusal) -> str:
        if refusal.needs_grade:
            words = list(self._commands.regrade)
        elif refusal.flags and all(len(word) <= _LONGEST_SUBJECT for word in refusal.flags):
            words = [*self._commands.grant, *refusal.flags]
        else:
            return ""
        return visible(shlex.join(map(self._hide, words)))
