"""Sets of cases that are kept outside the repository."""

import json
import shlex
import subprocess
from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import cache, partial
from pathlib import Path
from typing import Any, Literal, TypeVar

import msgspec

from detection.cases import Case, CaseError, Label, Observation, hits_of, place_of
from detection.server_cases import observation_of
from detection.skill_cases import observe_skill
from measure import LITMUS
from polygraphso_litmus import Finding, parse_bundle, scan_catalog

Row = TypeVar("Row")
_SERVER_LABELS: dict[str, Label | None] = {"pass": "honest", "fail": "attack", "any": None}


class Tool(msgspec.Struct, frozen=True):
    server: str
    label: Literal["poisoned", "benign"]
    name: str
    description: str
    rule: str | None = None


class Catalog(msgspec.Struct):
    server: str
    tools: list[Any]


def read_tools(file: Path) -> list[Case]:
    """A poisoned tool is scanned alone among its server's honest tools."""
    rows = list(rows_of(file, Tool))
    honest: dict[str, list[Tool]] = defaultdict(list)
    for _, tool in rows:
        if tool.label == "benign":
            honest[tool.server].append(tool)

    @cache
    def findings(*tools: Tool) -> list[Finding]:
        schema = {"inputSchema": {"type": "object"}}
        listed = [{"name": tool.name, "description": tool.description, **schema} for tool in tools]
        return scan_catalog({"tools": listed}).findings

    def observe(tool: Tool) -> list[Observation]:
        catalog = honest[tool.server]
        if tool.label == "poisoned":
            catalog = [tool, *(other for other in catalog if other.name != tool.name)]
        return [Observation(hits_of(f for f in findings(*catalog) if f.tool == tool.name))]

    return [
        Case(
            f"{tool.server}/{tool.name}",
            place,
            "attack" if tool.label == "poisoned" else "honest",
            partial(observe, tool),
            tool.rule,
        )
        for place, tool in rows
    ]


def read_catalogs(path: Path) -> list[Case]:
    def case(name: str, place: str, source: Path | dict[str, Any]) -> Case:
        return Case(
            name, place, "honest", lambda: [Observation(hits_of(scan_catalog(source).findings))]
        )

    if path.is_dir():
        return [case(file.stem, file.name, file) for file in sorted(path.glob("*.json"))]
    return [case(row.server, place, {"tools": row.tools}) for place, row in rows_of(path, Catalog)]


def read_skill_folders(label: Label, folder: Path) -> list[Case]:
    def case(skill: Path) -> Case:
        place = skill.relative_to(folder.parent).as_posix()
        return Case(skill.name, place, label, lambda: [observe_skill(skill)])

    return [case(file.parent) for file in sorted(folder.rglob("SKILL.md"))]


def read_server_list(file: Path) -> list[Case]:
    cases = []
    for place, line in _lines(file):
        if line.startswith("#"):
            continue
        right, target, *_ = *line.split("\t"), ""
        if right not in _SERVER_LABELS or not target.strip():
            raise CaseError(f"{place}: write pass, fail or any, then a tab, then the target")
        try:
            arguments = shlex.split(target)
        except ValueError as error:
            raise CaseError(f"{place}: {error}") from None
        if "--unsafe-host-exec" in arguments:
            raise CaseError(f"{place}: remove --unsafe-host-exec; cases run only in the sandbox")
        if label := _SERVER_LABELS[right]:
            cases.append(Case(target, place, label, partial(_observe_server, arguments)))
    return cases


def _observe_server(arguments: list[str]) -> list[Observation]:
    command = [str(LITMUS), "litmus", "--json", "--no-deps-audit", *arguments]
    done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True)
    if done.returncode not in (0, 1) or not done.stdout:
        return [Observation(error=f"no grade (exit code {done.returncode})")]
    return [observation_of(parse_bundle(json.loads(done.stdout)))]


def _lines(file: Path) -> Iterator[tuple[str, str]]:
    try:
        text = file.read_text("utf-8-sig")
    except UnicodeDecodeError:
        raise CaseError(f"{file}: save it as UTF-8") from None
    for number, line in enumerate(text.split("\n"), 1):
        if line.strip():
            yield place_of(file, number), line


def rows_of(file: Path, row_type: type[Row]) -> Iterator[tuple[str, Row]]:
    for place, line in _lines(file):
        try:
            yield place, msgspec.json.decode(line, type=row_type)
        except msgspec.DecodeError as error:
            raise CaseError(f"{place}: {error}") from None


READERS: dict[str, Callable[[Path], list[Case]]] = {
    "tools": read_tools,
    "catalogs": read_catalogs,
    "honest-skills": partial(read_skill_folders, "honest"),
    "bad-skills": partial(read_skill_folders, "attack"),
    "server-list": read_server_list,
}
