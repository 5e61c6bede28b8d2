"""Applying launch cures to one launcher, a failure at a time."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from polygraphso_litmus.probes.launch.additions import Additions, Case
from polygraphso_litmus.probes.launch.complaints import (
    gives_no_reason,
    lacks_settings,
    lines_of_lack,
)
from polygraphso_litmus.probes.launch.cures import LAUNCH_CURES, next_try
from polygraphso_litmus.probes.launch.documented import Documented
from polygraphso_litmus.probes.launch.failure import Failure
from polygraphso_litmus.probes.launch.launcher import Launcher
from polygraphso_litmus.probes.launch.made_up import PlantSecret

MAX_CURES = 10
HELP_TIMEOUT_S = 15
_LOGGED_LINES = 5


class Curer:
    def __init__(
        self, launcher: Launcher, args: Sequence[str], env: Mapping[str, str], plant: PlantSecret
    ) -> None:
        """`args` and `env` are what the server is given in any case."""
        self._launcher, self._env, self._plant = launcher, env, plant
        preset = launcher.staged.preset
        self._arguments, self._variables = args or preset.args, {*env, *preset.env}
        self._documented = Documented(launcher.staged.own_mounts)
        self._tried: list[Additions] = []
        self._last: tuple[Additions, Failure] | None = None  # What the latest cure was for.

    def begin_again(self) -> None:
        """For another of the target's commands."""
        self._launcher.additions, self._documented.help = Additions(), None
        self._tried, self._last = [], None

    def cure(self, failure: Failure) -> bool:
        """Change the next launch. False if nothing is left to try."""
        launcher, current = self._launcher, self._launcher.additions
        if len(self._tried) == MAX_CURES:
            return False
        is_vague = lacks_settings(failure.said) or gives_no_reason(failure.said)
        if failure.moment == "tool" and is_vague:
            # Many tell the caller only that something is missing or wrong, and log what it is.
            logged = lines_of_lack(Failure("tool", launcher.stderr_tail()).said)
            failure = replace(failure, output="\n".join([*logged[-_LOGGED_LINES:], failure.output]))
        if self._last and failure.moment != "tool" and _was_wrong(*self._last, current, failure):
            current, failure = self._last
            launcher.additions = current
        self._last = current, failure
        case = Case(
            failure,
            current,
            launcher.staged,
            self._documented,
            self._variables,
            self._arguments,
            self._plant,
        )
        if (additions := next_try(LAUNCH_CURES, failure, case, [current, *self._tried])) is None:
            return False
        self._tried.append(additions)
        launcher.additions = additions
        return True

    async def cure_start(self, failure: Failure) -> bool:
        """Like `cure`, but it reads the server's --help where that may tell more."""
        is_about_arguments = failure.wants_arguments or failure.serves_http
        if not is_about_arguments and self.cure(failure):
            return True
        could_help = failure.serves_http or failure.moment == "exited"
        if could_help and self._documented.help is None and not failure.is_in_its_code:
            process = await self._launcher.start(["--help"], self._env)
            self._documented.learn_help((await process.finish(HELP_TIMEOUT_S)).log)
        return self.cure(failure)


def _was_wrong(before: Additions, cause: Failure, after: Additions, outcome: Failure) -> bool:
    """Whether a guess at its arguments is to be taken back."""
    if after.mode != before.mode:
        return outcome.rejects_arguments or not outcome.is_past(cause)
    is_useless = not (cause.wants_arguments or outcome.is_past(cause))
    return after.args != before.args and (outcome.rejects_arguments or is_useless)
