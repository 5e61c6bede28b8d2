"""What GitHub Actions is told: annotations, the job summary and the step's outputs."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from polygraphso_litmus.audit.ci import summary
from polygraphso_litmus.audit.engine.grading import Outcome
from polygraphso_litmus.audit.reports.locations import Location, Locator
from polygraphso_litmus.core.errors import UsageError
from polygraphso_litmus.core.quoting import visible, visible_lines

_MAX_SUMMARY_BYTES = 1_000_000  # GitHub refuses a summary over 1 MiB.
_MESSAGE_ESCAPES = {"%": "%25", "\r": "%0D", "\n": "%0A"}
_MESSAGE = str.maketrans(_MESSAGE_ESCAPES)
_PROPERTY = str.maketrans(_MESSAGE_ESCAPES | {":": "%3A", ",": "%2C"})
_ENTITIES = str.maketrans({"&": "&amp;", "<": "&lt;", ">": "&gt;"})
# An underscore inside a word is never emphasis.
_MARKDOWN = re.compile(r"[\\`*\[\]|~$]|(?<![^\W_])_|_(?![^\W_])")
_BARE_ADDRESS = re.compile(r":(?=//)|(?<=www)\.", re.IGNORECASE)
_LEVELS = {"FAIL": "error", "warn": "warning", "pass": "notice"}


def without_commands(line: str) -> str:
    """The runner obeys its older `##[command]` form anywhere in a line of the log."""
    return line.replace("##[", "## [")


def json_line(value: object) -> str:
    """ASCII on one line, and safe in the log."""
    return json.dumps(value, separators=(",", ":")).replace("##[", "#\\u0023[")


def annotation(level: str, message: str, location: Location | None = None) -> str:
    at = ""
    if location:
        at = f" file={visible(location.file).translate(_PROPERTY)},line={location.line}"
    return without_commands(
        f"::{level}{at}::polygraph: {visible_lines(message).translate(_MESSAGE)}"
    )


def annotations(results: Sequence[Outcome], project: Path) -> Iterator[str]:
    for result in filter(summary.needs_explaining, results):
        subject = result.subject
        first = next(iter(subject.failures()), None)
        location = Locator(subject, project).locate(first) if subject.origin else None
        message = "\n".join([summary.explanation(result), *summary.finding_lines(subject)])
        yield annotation(_LEVELS[subject.verdict or "pass"], message, location)


def require_step_files(environ: Mapping[str, str]) -> None:
    """Fail before the run if they cannot be written."""
    for name in ("GITHUB_OUTPUT", "GITHUB_STEP_SUMMARY"):
        if path := environ.get(name):
            _append(Path(path), "")


def write_step_files(
    results: Sequence[Outcome], warnings: Sequence[str], environ: Mapping[str, str]
) -> None:
    if path := environ.get("GITHUB_OUTPUT"):
        _append(Path(path), _outputs(results))
    if path := environ.get("GITHUB_STEP_SUMMARY"):
        _append(Path(path), _within_limit("\n".join(_summary_lines(results, warnings)) + "\n"))


def _outputs(results: Sequence[Outcome]) -> str:
    report = [
        {
            "target" if key == "display" else key: value
            for key, value in row.items()
            if key != "name"
        }
        for row in map(summary.as_json, results)
    ]
    failed = summary.gated_count(results)
    return f"result={'fail' if failed else 'pass'}\nfailed={failed}\nreport={json_line(report)}\n"


def _summary_lines(results: Sequence[Outcome], warnings: Sequence[str]) -> Iterator[str]:
    yield from ("", "### polygraph litmus", "", summary.headline(results), "")
    for warning in filter(None, [*warnings, summary.sandbox_warning(results)]):
        yield from ("> [!WARNING]", f"> {_markdown(visible(warning, 500))}", "")
    for row in (summary.HEADINGS, ["---"] * len(summary.HEADINGS), *map(summary.cells, results)):
        yield f"| {' | '.join(map(_markdown, row))} |"
    yield ""
    for result in filter(summary.needs_explaining, results):
        subject = result.subject
        yield f"- **{subject.verdict}** {_unlinked(summary.explanation(result))}"
        yield from (f"  - {_unlinked(line)}" for line in summary.finding_lines(subject))


def _markdown(text: str) -> str:
    return _MARKDOWN.sub(r"\\\g<0>", text).translate(_ENTITIES)


def _unlinked(text: str) -> str:
    """GitHub makes a link of any bare address, and those in a finding are not to be visited."""
    return _BARE_ADDRESS.sub(r"\\\g<0>", _markdown(text))


def _within_limit(text: str) -> str:
    data = text.encode()
    if len(data) <= _MAX_SUMMARY_BYTES:
        return text
    whole_lines = data[:_MAX_SUMMARY_BYTES].rpartition(b"\n")[0].decode()
    return f"{whole_lines}\n\nThe rest is in the step's log.\n"


def _append(path: Path, text: str) -> None:
    try:
        with path.open("a", encoding="utf-8", newline="\n") as file:
            file.write(text)
    except OSError as error:
        raise UsageError(
            f"Cannot write {path}: {error.strerror}.",
            "Check GITHUB_OUTPUT and GITHUB_STEP_SUMMARY.",
        ) from None
