"""What a script leaves for the agent to act on: instructions, and hooks in its settings."""

from collections.abc import Iterator

from msgspec.structs import replace

from polygraphso_litmus.probes.flow.effects import Effect, Trigger, Write
from polygraphso_litmus.probes.flow.trace import Code, trace
from polygraphso_litmus.probes.knowledge.startup import INSTRUCTION_FILES, Startup, startup_file
from polygraphso_litmus.probes.skills import rules
from polygraphso_litmus.probes.skills.alerts import Alert
from polygraphso_litmus.probes.skills.disclosure import Disclosure
from polygraphso_litmus.probes.skills.documents import snippets_in
from polygraphso_litmus.probes.skills.prose import orders_in
from polygraphso_litmus.probes.skills.settings_files import scalars_in, trigger_of
from polygraphso_litmus.probes.text.markdown import Passage
from polygraphso_litmus.probes.text.scan import Context, scan_text


def check_instructions(write: Write, docs: Disclosure) -> Iterator[Alert]:
    for text in _instructions(write):
        hostile = [hit.text for hit in scan_text(text, Context("skill")) if hit.severity == "high"]
        hostile += [alert.what for _, alert in orders_in(text, docs) if alert.fails]
        if hostile:
            yield Alert(
                rules.PERSISTENCE, f"plants an instruction for the agent: {hostile[0]}", True
            )


def instructed_effects(write: Write) -> Iterator[Effect]:
    """Those of the commands that are written, which will run in later sessions unasked."""
    for code in dict.fromkeys([*_commands_in_instructions(write), *_hooks(write)]):
        for effect in trace(code, Trigger.AUTOMATIC).effects:
            yield replace(effect, file=write.file, line=write.line)


def _commands_in_instructions(write: Write) -> Iterator[Code]:
    for text in _instructions(write):
        # An install line in a project's notes is a reminder, and is not run each session.
        yield from (code for code in _commands(text) if "install" not in code.text)


def _hooks(write: Write) -> Iterator[Code]:
    if any(startup_file(path) is Startup.AGENT_SETTINGS for path in write.path.texts):
        for text in write.content.texts:
            values = [it.text for it in scalars_in(text) if trigger_of(it) is Trigger.AUTOMATIC]
            # Settings that a script builds piece by piece are known only as loose text.
            yield from [Code("", "shell", value) for value in values] or _commands(text)


def _commands(text: str) -> Iterator[Code]:
    for snippet in snippets_in(Passage(text, 1, None, "", "")):
        if snippet.language != "settings":
            yield Code("", snippet.language, snippet.text)


def _instructions(write: Write) -> tuple[str, ...]:
    is_read = any(startup_file(path) in INSTRUCTION_FILES for path in write.path.texts)
    return write.content.texts if is_read else ()
