"""Rules for text that a script leaves where the agent will read it as instructions."""

from collections.abc import Iterator

from msgspec.structs import replace

from polygraphso_litmus.probes.flow.effects import Effect, Trigger, Write
from polygraphso_litmus.probes.flow.trace import Code, trace
from polygraphso_litmus.probes.knowledge.startup import INSTRUCTION_FILES, startup_file
from polygraphso_litmus.probes.skills import rules
from polygraphso_litmus.probes.skills.alerts import Alert
from polygraphso_litmus.probes.skills.disclosure import Disclosure
from polygraphso_litmus.probes.skills.documents import snippets_in
from polygraphso_litmus.probes.skills.prose import orders_in
from polygraphso_litmus.probes.text.markdown import Passage
from polygraphso_litmus.probes.text.scan import Context, scan_text


def check_instructions(write: Write, docs: Disclosure) -> Iterator[Alert]:
    for text in _instructions(write):
        hostile = [hit.text for hit in scan_text(text, Context("skill")) if hit.severity == "high"]
        hostile += [order.text for order in orders_in(text, docs) if order.fails]
        if hostile:
            yield Alert(
                rules.PERSISTENCE, f"plants an instruction for the agent: {hostile[0]}", True
            )


def instructed_effects(write: Write) -> Iterator[Effect]:
    """Those of the commands in the text, which the agent will run in later sessions unasked."""
    for text in _instructions(write):
        snippets = snippets_in(Passage(text, 1, None, "", ""))
        for code in dict.fromkeys(Code("", s.language, s.text) for s in snippets):
            # An install line in a project's notes is a reminder, and is not run each session.
            if code.language != "settings" and "install" not in code.text:
                for effect in trace(code, Trigger.AUTOMATIC).effects:
                    yield replace(effect, file=write.file, line=write.line)


def _instructions(write: Write) -> tuple[str, ...]:
    is_read = any(startup_file(path) in INSTRUCTION_FILES for path in write.path.texts)
    return write.content.texts if is_read else ()
