"""The settings that a package mentions: in server.json, a manifest, its README, help or code.

All of it is the target's own text. Only names, and hints at a value's shape, are taken from it.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice

from polygraphso_litmus.core.presets import Input, InputKind
from polygraphso_litmus.probes.knowledge.credentials import is_secret_name
from polygraphso_litmus.probes.launch.code_reads import variables_read
from polygraphso_litmus.probes.launch.complaints import VARIABLE, assignments_in, is_setting_name
from polygraphso_litmus.probes.launch.listings import entries
from polygraphso_litmus.probes.sandbox.interface import Mount
from polygraphso_litmus.probes.staging.code_files import code_files
from polygraphso_litmus.probes.staging.extensions import manifest
from polygraphso_litmus.probes.staging.server_json import read_server
from polygraphso_litmus.probes.staging.untrusted import json_inside, names_inside, text_inside

MAX_CODE_FILES = 1000
MAX_CODE_CHARACTERS = 24 * 2**20
_MAX_GUIDE_CHARACTERS = 2**18
_GUIDE = re.compile(r"(?i)readme(?:\.\w+)?|metadata|\.env\.(?:example|sample|template)")
_NOT_ITS_CODE = re.compile(r"\..*|node_modules|venv|__pycache__|tests?|__tests__|examples?")
_DESCRIBED_AS_URL = re.compile(r"\W*(?:\w+\W+){0,6}?URL\b")


@dataclass
class Variable:
    name: str
    example: str = ""
    is_required: bool = False  # By its server.json or manifest.
    is_secret: bool = False  # Likewise.
    kind: InputKind = "string"  # Likewise.
    is_described: bool = False  # For its users.
    is_marked: bool = False  # As required, in its README or help.
    is_read: bool = False  # By its code.
    has_default: bool = False


class Documented:
    """Files are read when they are first needed, so a server that starts costs nothing."""

    def __init__(self, own_code: Sequence[Mount]) -> None:
        self._own_code = own_code
        self.help: str | None = None  # None until it has been asked.

    def learn_help(self, text: str) -> None:
        self.help = text
        self._describe(self.variables, text)

    @cached_property
    def guide(self) -> str:
        texts = (
            text_inside(mount.source, name) or ""
            for mount in self._own_code
            for name in names_inside(mount.source, ".")
            if _GUIDE.fullmatch(name) and name not in mount.hidden
        )
        return "\n".join(text[:_MAX_GUIDE_CHARACTERS] for text in islice(texts, 8))

    @cached_property
    def variables(self) -> dict[str, Variable]:
        found: dict[str, Variable] = {}
        for one in self._declared():
            if re.fullmatch(r"[A-Za-z]\w{1,80}", one.name, re.ASCII) and is_setting_name(one.name):
                found[one.name] = Variable(
                    one.name, one.value or "", one.required, one.secret, one.kind, is_described=True
                )
        self._describe(found, self.guide)
        for code in self._code():
            for name, default in variables_read(code):
                if is_setting_name(name):
                    variable = found.setdefault(name, Variable(name))
                    variable.is_read = True
                    variable.has_default |= default
        return found

    def variable(self, name: str) -> Variable:
        return self.variables.get(name) or Variable(name)

    def _declared(self) -> Iterator[Input]:
        for mount in self._own_code:
            for package in read_server(json_inside(mount.source, "server.json")).packages:
                yield from package.variables
            yield from manifest.variables(json_inside(mount.source, manifest.MANIFEST))

    @staticmethod
    def _describe(found: dict[str, Variable], text: str) -> None:
        for name in filter(is_setting_name, VARIABLE.findall(text)):
            found.setdefault(name, Variable(name)).is_described = True
        for name, example in assignments_in(text).items():
            if name in found and not found[name].example:
                found[name].example = example
        for entry in entries(text):
            if variable := found.get(entry.name):
                variable.is_marked |= entry.is_required
                is_url = _DESCRIBED_AS_URL.match(entry.text) and not is_secret_name(entry.name)
                if is_url and not variable.example:
                    variable.example = "https://"

    def _code(self) -> Iterator[str]:
        left = MAX_CODE_CHARACTERS
        files = (file for it in self._own_code for file in code_files(it, _NOT_ITS_CODE.fullmatch))
        for root, file in islice(files, MAX_CODE_FILES):
            text = (text_inside(root, file) or "")[:left]
            yield text
            if (left := left - len(text)) <= 0:
                return
