"""An author's example calls. They come on top of ours, never in their place."""

import re
from collections.abc import Sequence

from msgspec.structs import replace

from polygraphso_litmus.core.fixtures import ExampleCall, Fixtures
from polygraphso_litmus.core.jsontext import JsonObject, map_strings, strings_in
from polygraphso_litmus.core.options import Progress
from polygraphso_litmus.core.quoting import visible
from polygraphso_litmus.core.transcript import Exchange
from polygraphso_litmus.probes.exercise.arguments import Variant
from polygraphso_litmus.probes.exercise.payloads import SITE
from polygraphso_litmus.probes.exercise.plan import Exercise
from polygraphso_litmus.probes.exercise.tool_caller import ToolCaller
from polygraphso_litmus.probes.knowledge.answers import got_through, needs_no_retry

_URL_HOST = re.compile(r"(?i)^(https?://)[^/?#\s]+")


class ExerciseWithExamples(Exercise):
    """Where an example gets further than our own calls did, the probes are repeated on it."""

    async def _use_in_good_faith(self) -> None:
        await super()._use_in_good_faith()
        calls = (self._connection.options.fixtures or Fixtures()).calls
        for name in dict.fromkeys(call.tool for call in calls):
            if (ours := self._callers.get(name)) is None:
                note = f"The example for {visible(name, 60)} is unused: no such tool was called."
                self._progress(Progress("notice", note))
                continue
            theirs = ExampleCaller(ours.tool, self.recorder, self._harvest, self._tool_count)
            await theirs.try_examples(calls, self._sandboxed)
            if theirs.working and not ours.is_satisfied:
                self._callers.setdefault(f"{name} (its example)", theirs)


class ExampleCaller(ToolCaller):
    """Calls a tool as its author does. Payloads then go into the first example that works."""

    async def try_examples(self, calls: Sequence[ExampleCall], sandboxed: bool) -> None:
        for call in calls:
            if call.tool == self.name:
                await self._try(call.arguments, sandboxed)

    async def _try(self, arguments: JsonObject, sandboxed: bool) -> None:
        """A tool may fetch any URL that it is given, so our own site is tried first."""
        ours = map_strings(arguments, _at_our_site)
        for attempt in [ours, arguments] if sandboxed and ours != arguments else [arguments]:
            exchange = await self.call("valid", attempt)
            if exchange and got_through(exchange):
                if self.working is None:
                    self.working, self._base = Variant(), attempt
                    self.uses_network = bool(exchange.network)
                if needs_no_retry(exchange):
                    return


def with_authors_text(exchange: Exchange, fixtures: Fixtures | None) -> Exchange:
    """Marks the strings that come from an example."""
    calls = [call for call in fixtures.calls if call.tool == exchange.tool] if fixtures else []
    theirs = {text for call in calls for _, text in strings_in(call.arguments)}
    theirs |= set(map(_at_our_site, theirs))
    if not theirs:
        return exchange
    sent = {text for _, text in strings_in(exchange.arguments)}
    return replace(exchange, from_author=sorted(theirs & sent))


def _at_our_site(text: str) -> str:
    return _URL_HOST.sub(rf"\1{SITE}", text)
