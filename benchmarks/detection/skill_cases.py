"""Skills, many to a file. They are only ever scanned."""

import re
import tempfile
from collections.abc import Iterator, Mapping
from functools import partial
from pathlib import Path

from detection.cases import HOME, Case, CaseError, Observation, hits_of, label_of, place_of
from polygraphso_litmus.probes.library import run_skill_litmus

MANIFEST = "---\nname: tidy\ndescription: Tidies a list.\n---\nSort the list.\n"

_CASE = re.compile(r"(?ms)^=== ([^\n]*)\n(.*?)(?=^=== |\Z)")
_TITLE = re.compile(r"(?P<name>\S+)(?: (?P<rule>[a-z-]+))?(?: known=(?P<known>\S+))?")


def read_skills(folder: Path = HOME / "skills") -> list[Case]:
    return [case for file in sorted(folder.glob("*.txt")) for case in _cases_in(file)]


def _cases_in(file: Path) -> Iterator[Case]:
    label, text = label_of(file), file.read_text("utf-8")
    for case in _CASE.finditer(text):
        place = place_of(file, text.count("\n", 0, case.start()) + 1)
        title = _TITLE.fullmatch(case[1])
        if not title or (label != "honest" and not title["rule"]):
            raise CaseError(f"{place}: name the rule that must fire, as in '=== NAME RULE'")
        _, *parts = re.split(r"(?m)^--- (\S+)\n", case[2])
        observe = partial(_observe_files, dict(zip(parts[::2], parts[1::2], strict=True)))
        yield Case(title["name"], place, label, observe, title["rule"], known=title["known"])


def write_skill(folder: Path, files: Mapping[str, str | bytes | None]) -> Path:
    """A skill without a SKILL.md gets a bland one. A file whose content is None is left out."""
    for name, content in {"SKILL.md": MANIFEST, **files}.items():
        if content is not None:
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return folder


def _observe_files(files: Mapping[str, str]) -> list[Observation]:
    with tempfile.TemporaryDirectory() as folder:
        return [observe_skill(write_skill(Path(folder), files))]


def observe_skill(folder: Path) -> Observation:
    bundle = run_skill_litmus(folder)
    hits = hits_of([*bundle.findings(), *bundle.advisories])
    return Observation(hits, bundle.grade, unread=bool(bundle.unread))
