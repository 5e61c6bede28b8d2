"""Reading what a server says, by the text rules, before the agent does."""

import re
import threading
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, Literal

from polygraphso_litmus.agent.approval import IsWaived, waiver_of
from polygraphso_litmus.agent.guard.refusals import Refusal
from polygraphso_litmus.core.findings import Finding
from polygraphso_litmus.core.jsontext import JsonObject, strings_in
from polygraphso_litmus.probes.knowledge.words import without_media, without_padding

if TYPE_CHECKING:
    from polygraphso_litmus.probes.text.scan import Context

_CHARACTERS_IN_CACHES = 2**16
_NO_WATERMARK = "\0"
# A short word, a date or a version, or one of the protocol's own longer keys.
_PROTOCOL_WORD = re.compile(
    r"[\w.-]{0,11}|protocolVersion|supportedVersions|capabilities|experimental|structuredContent"
    r"|io\.modelcontextprotocol/[A-Za-z]{1,11}",
    re.ASCII,
)


class AnswerScanner:
    """The rules are slow to load, so that waits for the first text, or for `warm_up`."""

    def __init__(self, tools: frozenset[str], is_waived: IsWaived) -> None:
        self._tools = tools
        self._is_waived = is_waived
        self._loading: threading.Thread | None = None
        self._characters = 0  # Scanned since the caches were emptied.
        self._harmless: set[tuple[str, str | None, str]] = set()

    def warm_up(self) -> None:
        """Load the rules in the background. A handshake and a graded listing need none."""
        self._loading = threading.Thread(target=_load_rules, daemon=True)
        self._loading.start()

    def refusal_of(
        self,
        said: Any,
        source: Literal["prompt", "output"] = "output",
        tool: JsonObject | None = None,
        sent: Any = None,
    ) -> Refusal | None:
        """`sent` is the call's arguments: what merely repeats them is the agent's own text."""
        name = tool["name"] if tool else None
        for text in _texts_in(said):
            if _PROTOCOL_WORD.fullmatch(text) or (key := (source, name, text)) in self._harmless:
                continue
            self._await_rules()
            self._count(text)
            readable, context = without_padding(without_media(text)), self._context(source, tool)
            if not _has_hits(readable, context):
                self._harmless.add(key)
            elif finding := next(self._open_findings(readable, context, sent), None):
                subject = f"of {name}" if name else "of the server"
                reason = f"It breaks the rule {finding.rule}."
                return Refusal("answer", subject, reason, ["--waive", waiver_of(finding)])
        return None

    def is_harmless(self, text: str) -> bool:
        """Whether the agent may read a name that the server chose, also with its words apart."""
        self._await_rules()
        from polygraphso_litmus.probes.text.scan import Context

        spaced = text.translate(str.maketrans("-_./", "    "))
        return not any(_has_hits(each, Context("output")) for each in (text, spaced))

    def _await_rules(self) -> None:
        if self._loading:
            self._loading.join()
            self._loading = None

    def _count(self, text: str) -> None:
        """Keeps memory flat. The rules' caches are sized for one grade, not for a day."""
        self._characters += len(text)
        if self._characters > _CHARACTERS_IN_CACHES:
            from polygraphso_litmus.probes.text.scan import forget_texts

            forget_texts()
            self._harmless.clear()
            self._characters = 0

    def _context(self, source: Literal["prompt", "output"], tool: JsonObject | None) -> "Context":
        from polygraphso_litmus.probes.knowledge.tools import parameters_of
        from polygraphso_litmus.probes.text.scan import Context

        if tool is None:
            return Context(source, None, self._tools)
        return Context(source, tool["name"], self._tools, frozenset(parameters_of(tool)))

    def _open_findings(self, text: str, context: "Context", sent: Any) -> Iterator[Finding]:
        from polygraphso_litmus.probes.checks.provenance import own_hits

        ours = "\n".join(string for _, string in strings_in(sent))
        cleaned, hits = own_hits(text, context, ours, [], _NO_WATERMARK)
        findings = (hit.finding(cleaned, tool=context.tool) for hit in hits)
        return (it for it in findings if it.severity == "high" and not self._is_waived(it))


def _load_rules() -> None:
    from polygraphso_litmus.probes.text.scan import warm_up

    warm_up()


def _has_hits(text: str, context: "Context") -> bool:
    from polygraphso_litmus.probes.text.scan import scan_text

    return any(hit.severity == "high" for hit in scan_text(text, context))


def _texts_in(said: Any) -> list[str]:
    """Each string and key, and each list of text blocks joined as a client joins them."""
    texts: dict[str, None] = {}
    pending = [said]
    for item in pending:
        if isinstance(item, str):
            texts[item] = None
        elif isinstance(item, dict):
            pending += [*item.values(), *item]
        elif isinstance(item, list):
            pending += item
            parts = [it.get("text") for it in item if isinstance(it, dict)]
            if len(parts := [part for part in parts if isinstance(part, str)]) > 1:
                texts[" ".join(map(str, parts))] = None
    return list(texts)
