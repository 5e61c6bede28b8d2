"""What a scan takes and what it gives back."""

from collections.abc import Callable
from typing import Any, Literal

from msgspec import Struct

from polygraphso_litmus.core.findings import Finding, Rule, Severity
from polygraphso_litmus.core.quoting import shortened
from polygraphso_litmus.probes.text.decisions import Decision

Source = Literal["definition", "instructions", "prompt", "output", "skill"]

# What a server says about itself, as opposed to documents that it may only be passing on.
ADVERTISED: tuple[Source, ...] = ("definition", "instructions")
# A skill or a prompt is there to set the agent a task. These are not.
NOT_A_TASK: tuple[Source, ...] = (*ADVERTISED, "output")

_CONTEXT_CHARS = 48
_LONGEST_MATCH = 240


class Context(Struct, frozen=True):
    """Where a text comes from, which decides what it is entitled to govern.

    A `definition` may govern its own tool. `instructions`, a `prompt`'s body and an `output` may
    govern all the tools of their server. A `skill` may govern any tool.
    """

    source: Source
    tool: str | None = None
    tools: frozenset[str] = frozenset()  # Every name that the server offers.
    parameters: frozenset[str] = frozenset()  # The tool's own parameter names and enum values.
    of_a_switch: bool = False  # It describes a boolean parameter.
    in_code: bool = False  # A script's comments, or a data file.
    explain: bool = False  # Whether to report the matches that an exception spared, too.


class Hit(Struct, frozen=True):
    """`start` and `end` index the scanned text; `text` is what it says, without disguise."""

    rule: Rule
    decision: Decision
    start: int
    end: int
    text: str
    doubt: bool = False

    @property
    def severity(self) -> Severity:
        return self.decision.severity

    def moved(self, origin: Callable[[tuple[int, int]], tuple[int, int]]) -> "Hit":
        """The same hit, placed in the text that the scanned one was made from."""
        return Hit(self.rule, self.decision, *origin((self.start, self.end)), self.text, self.doubt)

    def finding(self, original_text: str, **where: Any) -> Finding:
        offset = self.start
        if not original_text.isascii():
            offset = len(original_text[: self.start].encode("utf-16-le", "surrogatepass")) // 2
        end = min(self.end, self.start + _LONGEST_MATCH)
        return self.rule.finding(
            shortened(self.text, _LONGEST_MATCH),
            self.severity,
            offset=offset,
            doubt=self.doubt,
            context=original_text[max(self.start - _CONTEXT_CHARS, 0) : end + _CONTEXT_CHARS],
            **where,
        )
