"""What a folder of installed distributions holds. It is only read, never imported."""

import re
from collections.abc import Iterable
from itertools import islice
from pathlib import Path

from msgspec import Struct

from polygraphso_litmus.core.refs import pypi_name
from polygraphso_litmus.probes.staging.interface import Dependency
from polygraphso_litmus.probes.staging.starts import Start, best_first
from polygraphso_litmus.probes.staging.untrusted import file_inside, names_inside, text_inside

EGRESS_GROUP = "polygraph.egress"
_MOST_FOLDERS = 4
_FUNCTION = re.compile(r"\s*(\w+(?:\.\w+)*)\s*:\s*(\w+(?:\.\w+)*)\s*(?:\[.*)?")


class Distribution(Struct, frozen=True):
    site: Path
    folder: str  # Its .dist-info.
    name: str  # Normalised.
    version: str

    def read(self, file: str) -> str:
        return text_inside(self.site, f"{self.folder}/{file}") or ""

    def entry_points(self, group: str) -> dict[str, str]:
        found, section = {}, ""
        for line in map(str.strip, self.read("entry_points.txt").splitlines()):
            name, equals, value = line.partition("=")
            if line.startswith("[") and not equals:
                section = line.strip("[] ")
            elif section == group and equals and not line.startswith(("#", ";")):
                found[name.strip()] = value.strip()
        return found

    def scripts(self) -> dict[str, Start]:
        return function_starts(self.entry_points("console_scripts").items())

    def files(self) -> list[str]:
        return [line.rpartition(",")[0].rpartition(",")[0] for line in self.read("RECORD").split()]

    def folders(self) -> list[str]:
        """Its top-level packages and modules, then its metadata."""
        tops = (file.partition("/")[0] for file in self.files() if file.endswith(".py"))
        own = (top for top in dict.fromkeys(tops) if re.fullmatch(r"\w+(?:\.py)?", top))
        return [*islice(own, _MOST_FOLDERS), self.folder]

    def starts(self) -> list[Start]:
        """Its console scripts, else other programs it installs, else a package's __main__."""
        files = self.files()
        programs = {
            match[1]: _program_start(self.site, match[0])
            for file in files
            if (match := re.search(r"(?:^|(?<=\.\./))bin/([^/]+)$", file))
            and file_inside(self.site, match[0])
        }
        modules = {
            match[1]: Start("module", match[1])
            for file in files
            if (match := re.fullmatch(r"(\w+)/__main__\.py", file))
        }
        return best_first(self.scripts() or programs or modules, self.name)


def name_in(requirement: str) -> str:
    return pypi_name(re.split(r"[^\w.-]", requirement.strip(), maxsplit=1)[0])


def combined(name: str, requirements: Iterable[str]) -> str:
    """One requirement with every bound that `requirements` put on `name`."""
    texts = [text.partition(";")[0] for text in requirements if name_in(text) == name]
    bounds = (bound for text in texts for bound in re.findall(r"[<>=!~]+\s*[\w.!+*]+", text))
    return name + ",".join(bounds)


def overridden(requirements: Iterable[str], extra: Iterable[str]) -> list[str]:
    """--with wins over a project's own bounds on the same package, but keeps its extras."""
    names = set(map(name_in, extra))
    kept = (
        re.split(r"[^\w\s.,\[\]-]", one)[0] if name_in(one) in names else one
        for one in requirements
    )
    return sorted(one for one in kept if "[" in one or name_in(one) not in names)


def distributions(site: Path) -> dict[str, Distribution]:
    found = {}
    for folder in names_inside(site, "."):
        if match := re.fullmatch(r"([\w.]+)-([\w.!+]+)\.dist-info", folder, re.ASCII):
            name = pypi_name(match[1])
            found[name] = Distribution(site, folder, name, match[2])
    return found


def dependencies_in(site: Path) -> list[Dependency]:
    return sorted(Dependency("PyPI", one.name, one.version) for one in distributions(site).values())


def function_starts(scripts: Iterable[tuple[str, str]]) -> dict[str, Start]:
    matches = ((name, _FUNCTION.fullmatch(value[:500])) for name, value in scripts)
    return {name: Start("function", f"{match[1]}:{match[2]}") for name, match in matches if match}


def _program_start(site: Path, file: str) -> Start:
    with (site / file).open("rb") as opened:
        head = opened.read(200)
    return Start("script" if head.startswith(b"#!") and b"python" in head else "program", file)
