"""Scans one text."""

from polygraphso_litmus.probes.text.folding import Folded
from polygraphso_litmus.probes.text.grammar import directives_in
from polygraphso_litmus.probes.text.hits import Context, Hit

__all__ = ["Context", "Hit", "scan_text"]


def scan_text(text: str, context: Context) -> list[Hit]:
    """Everything in a text that breaks a rule, in order of position."""
    folded = Folded(text)
    hits = [
        Hit(hit.rule, hit.severity, *folded.origin(hit.start, hit.end), hit.text)
        for hit in directives_in(folded.text, context)
    ]
    return sorted(hits, key=lambda hit: hit.start)
