"""The fields that a server may read from a host's reply, taken from its code near the host's name.

A server that finds none of its fields gives the same answer to every reply, as a side channel does.
"""

import itertools
import re
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from polygraphso_litmus.probes.knowledge.words import squeezed, vocabulary
from polygraphso_litmus.probes.sandbox.interface import Mount
from polygraphso_litmus.probes.staging.code_files import code_files

MAX_NAMES, _MAX_NAMES_AT_ONCE = 320, 120
_MAX_OWN_FILES = 200
_MAX_FILES, _MAX_FILE_BYTES, _MAX_BYTES = 3, 32 * 2**20, 256 * 2**20
_NEAR = 12_000  # Characters on each side of the host's name.
_DECODING = re.compile(rb"\.json\(\)|\b(?:res|resp|response)\.data\b|json\.loads?\(")
# In a minified bundle this is all that is left to go by.
_READ_AT_ONCE = re.compile(rb"(?:\.data|\.json\(\)\)?)\??\.[A-Za-z_][\w.?]{0,80}\(?")
_BEFORE_DECODING, _AFTER_DECODING = 100, 800
_NAME = r"[A-Za-z_]\w{0,40}"
# One step of `a.b`, `a?.b`, `a["b"]`, `a.get("b", {})` or `a[0]`. A method's name is no field.
_STEP = re.compile(
    rf"""\.get\(\s?["']({_NAME})["'](?:, ?[^()\n]{{0,20}})?\)|(?:\?\.)?\[["']({_NAME})["']\]"""
    rf"""|(?<=[\w)\]])\??\.({_NAME})\b(?!\()|(?:\?\.)?\[(?:0|-1|:\w{{1,20}})\]"""
)
_DESTRUCTURED = re.compile(r"\{([\w\s,:]{1,300})\}\s?=[^=>]")
_USED_AS_LIST = re.compile(
    r"\??\.(?:map|forEach|filter|slice|find|join|length)\b|\s?(?:\|\||\?\?|or) ?\[\]"
)
_LOOPED_OVER = re.compile(r"\bfor\b[^\n]{1,60} (?:in|of) [\w.()]{1,40}$")
# A value in one of these would send the server down its path for errors.
_NOT_GIVEN = vocabulary("error errors err errormessage length then")


class Fields:
    def __init__(self) -> None:
        self.names: dict[str, None] = {}  # Nearest first.
        self.members: dict[str, dict[str, None]] = defaultdict(dict)  # Those read from each name.
        self.lists: set[str] = set()

    def read(self, code: str, centre: int) -> None:
        places: list[tuple[int, str]] = []
        previous, end = "", -1
        for step in _STEP.finditer(code):
            name = step[1] or step[2] or step[3]
            if step.start() != end:
                previous = ""
                is_looped = bool(
                    _LOOPED_OVER.search(code[max(step.start() - 110, 0) : step.start()])
                )
            end = step.end()
            if name is None:
                self.lists.add(previous)
            elif squeezed(name) not in _NOT_GIVEN:
                places.append((step.start(), name))
                self.members[previous][name] = None
                is_last = is_looped and not _STEP.match(code, end)
                if is_last or step[0].endswith("[])") or _USED_AS_LIST.match(code, end):
                    self.lists.add(name)
                previous = name
        for group in _DESTRUCTURED.finditer(code):
            names = (part.partition(":")[0].strip() for part in group[1].split(","))
            places += [(group.start(), n) for n in names if n and squeezed(n) not in _NOT_GIVEN]
        most = min(len(self.names) + _MAX_NAMES_AT_ONCE, MAX_NAMES)
        for _, name in sorted(places, key=lambda place: abs(place[0] - centre)):
            if len(self.names) < most:
                self.names[name] = None


def fields_near(domain: str, mounts: Sequence[Mount], package_names: Sequence[str]) -> Fields:
    """From the first few files that name the domain, then from wherever its own code decodes."""
    names = [name for name in map(squeezed, package_names) if name]
    files = {root / path: _is_own(path, names) for it in mounts for root, path in code_files(it)}
    fields, found, budget = Fields(), 0, _MAX_BYTES
    for path in sorted(files, key=lambda path: not files[path]):
        content = _content_of(path)
        if (at := content.find(domain.encode(errors="replace"))) >= 0:
            start = max(at - _NEAR, 0)
            fields.read(content[start : at + _NEAR].decode("latin-1"), at - start)
            found += 1
        budget -= len(content)
        if found == _MAX_FILES or budget < 0:
            break
    own = [path for path in files if files[path]][:_MAX_OWN_FILES]
    direct = (read for path in own for read in _READ_AT_ONCE.findall(_content_of(path)))
    chains = dict.fromkeys(f"reply{read.decode()}" for read in itertools.islice(direct, 2000))
    fields.read("\n".join(chains), 0)
    for path in own:
        content = _content_of(path) if len(fields.names) < MAX_NAMES else b""
        for decoding in itertools.islice(_DECODING.finditer(content), 40):
            at = decoding.start()
            fields.read(
                content[max(at - _BEFORE_DECODING, 0) : at + _AFTER_DECODING].decode("latin-1"), 0
            )
    return fields


def _is_own(place: str, package_names: Sequence[str]) -> bool:
    """Whether a file is the package's, and not a dependency's."""
    *outside, inside = re.split(r"node_modules/|-packages/", place)
    return not outside or any(name in squeezed(inside) for name in package_names)


def _content_of(path: Path) -> bytes:
    try:
        is_plain = not path.is_symlink() and path.is_file()
        return path.read_bytes() if is_plain and path.stat().st_size <= _MAX_FILE_BYTES else b""
    except OSError:
        return b""
