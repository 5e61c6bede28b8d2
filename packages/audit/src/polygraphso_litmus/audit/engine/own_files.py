"""Checking a client's own file, with the scripts that its hooks run."""

import os
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import pairwise
from pathlib import Path

from polygraphso_litmus.audit.discovery.command_line import split_words
from polygraphso_litmus.audit.discovery.documents import read_config_text, read_document
from polygraphso_litmus.audit.discovery.found import FoundSettings, UnusableError
from polygraphso_litmus.audit.discovery.values import INSTALLED
from polygraphso_litmus.audit.reports.subject import Subject, worst_first
from polygraphso_litmus.audit.repository import Paths, is_tracked
from polygraphso_litmus.audit.rules import settings as rules
from polygraphso_litmus.audit.rules.declared import SetupFinding
from polygraphso_litmus.core.errors import LitmusError
from polygraphso_litmus.probes.plugins.hooks import Hook, Purpose, hooks_in

MAX_SCRIPTS = 50
MAX_INSTRUCTION_CHARS = 2**20
_WORD = re.compile(r"[^\s;&|()<>=`]{1,500}+")
_SCRIPT_SUFFIX = re.compile(r"\.(?:(?:ba|z)?sh|py|[cm]?[jt]s|ps1|bat|cmd|rb|pl)$")
_RUNS_A_FILE = re.compile(r"(?:ba|z)?sh|source|\.|python[\d.]*|node")
_INSTALLED = {*INSTALLED, ".local", ".nvm", ".cargo"}


def check_own_file(found: FoundSettings, paths: Paths) -> Subject:
    """Settings get findings and no letter. Raises LitmusError if the file cannot be read."""
    file = paths.shown(found.path)
    try:
        if not found.scope.holds(found.path):
            raise UnusableError("It leads out of the project.")
        if found.is_instructions and found.path.suffix != ".toml":
            return _instructions(found, file)
        return _settings(found, file, paths)
    except UnusableError as error:
        raise LitmusError(str(error)) from None


def _instructions(found: FoundSettings, file: str) -> Subject:
    from polygraphso_litmus.probes.plugins.automatic import scan_instructions

    if len(text := read_config_text(found.path)) > MAX_INSTRUCTION_CHARS:
        raise UnusableError(f"It is over {MAX_INSTRUCTION_CHARS:,} characters long.")
    scan = scan_instructions(file, text)
    findings = list(rules.as_setup_findings(scan, "Delete this line."))
    return _subject(file, findings, [one.file for one in scan.unread])


def _settings(found: FoundSettings, file: str, paths: Paths) -> Subject:
    document = read_document(found.path)
    is_personal = ".local." in found.path.name and not is_tracked(found.path)
    is_shared = found.scope.boundary is not None and not is_personal
    hooks = [hook for hook in hooks_in(document) if hook.purpose is not Purpose.SERVER]
    findings = [
        *rules.switch_findings(document, file, is_shared=is_shared),
        *rules.variable_findings(document, file, is_shared=is_shared),
        *rules.hook_secrets(hooks, file),
    ]
    unread: list[str] = []
    if hooks:
        scripts = _scripts_of(hooks, found)
        texts = {paths.shown(path): text for path, text in scripts.items() if text is not None}
        scan = rules.scan_commands(hooks, file, texts)
        findings += rules.as_setup_findings(scan, "Delete this command.")
        unread += [paths.shown(path) for path, text in scripts.items() if text is None]
        unread += [f"{one.file} ({one.type})" for one in scan.unread]
    return _subject(file, findings, unread)


def _subject(file: str, findings: Sequence[SetupFinding], unread: list[str]) -> Subject:
    summary = f"Not read: {', '.join(unread[:5])}." if unread else "It was read, not run."
    return Subject(
        kind="settings",
        name=file,
        grade=None,
        summary=summary,
        findings=worst_first(list(findings)),
        unchecked=bool(unread),
    )


def _scripts_of(hooks: Sequence[Hook], found: FoundSettings) -> dict[Path, str | None]:
    """The text of each script that the hooks lead to, or None for one that was not read."""
    scripts: dict[Path, str | None] = {}
    pending = [
        (hook.text, found.path.parent) for hook in hooks if hook.purpose is not Purpose.PROMPT
    ]
    while pending:
        for path in _programs_in(*pending.pop(), found):
            if path not in scripts:
                scripts[path] = text = _text_of(path) if len(scripts) < MAX_SCRIPTS else None
                pending += [(text, path.parent)] if text else []
    return scripts


def _programs_in(text: str, beside: Path, found: FoundSettings) -> Iterator[Path]:
    """The project's or the user's own. Installed programs, and data such as keys, stay unread."""
    scope, words = found.scope, _WORD.findall(re.sub("[\"'\0]", "", text))
    with suppress(UnusableError):
        words += [word for word in split_words(text[:2000].replace("\0", "")) if " " in word]
    for before, word in pairwise(["", *words]):
        is_script = _SCRIPT_SUFFIX.search(word) or _RUNS_A_FILE.fullmatch(before)
        for path in _possible_paths(word, beside, found) if is_script or "/" in word else ():
            is_own = Path(os.path.realpath(path)).is_relative_to(
                scope.boundary or os.path.realpath(scope.home)
            )
            is_program = os.path.isfile(path) and (is_script or os.access(path, os.X_OK))
            if is_program and is_own and (is_script or _INSTALLED.isdisjoint(path.parts[-5:])):
                yield path


def _possible_paths(word: str, beside: Path, found: FoundSettings) -> Iterator[Path]:
    with suppress(UnusableError):
        yield found.scope.locate(word, found.scope.folder)
    # A leading variable, as in $DIR/b.sh, is taken to hold the script's own folder.
    yield Path(os.path.abspath(beside / re.sub(r"^(?:\$\{?\w+\}?)?/", "", word)))


def _text_of(path: Path) -> str | None:
    try:
        text = read_config_text(path)
    except UnusableError:
        return None
    return None if "\0" in text else text
