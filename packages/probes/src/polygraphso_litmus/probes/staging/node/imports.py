"""What a JavaScript or TypeScript entry file imports, found by reading it and its neighbours."""

import re
from pathlib import Path, PurePosixPath

from msgspec import Struct

from polygraphso_litmus.probes.staging.untrusted import file_inside, text_inside

_MOST_FILES = 300
_SPECIFIER = re.compile(r"""\b(?:from|import|require)\s{0,9}\(?\s{0,9}["']([^"'\s]{1,300})["']""")
_COMPUTED_IMPORT = re.compile(r"""\b(?:import|require)\(\s{0,9}[^"'\s]|createRequire|execPath""")
_PACKAGE = re.compile(r"(?:@[\w.-]+/)?[a-z0-9][\w.-]*(?=/|$)", re.ASCII)
_ENDINGS = ("", ".ts", ".js", ".mjs", ".cjs", ".tsx", "/index.ts", "/index.js")
# Those that can be imported without `node:`.
_BUILT_IN = re.compile(
    "assert|async_hooks|buffer|child_process|cluster|console|constants|crypto|dgram|dns|domain"
    "|diagnostics_channel|events|fs|http[2s]?|inspector|module|net|os|path|perf_hooks|process"
    "|punycode|querystring|readline|repl|stream|string_decoder|sys|timers|tls|trace_events|tty"
    "|url|util|v8|vm|wasi|worker_threads|zlib"
)


class Imports(Struct):
    files: list[str] = []  # The entry files and the local modules that they lead to.
    packages: set[str] = set()
    dynamic: bool = False  # There may be more.


def imports_of(root: Path, entries: list[str]) -> Imports:
    found = Imports(list(entries))
    for file in found.files:
        source = text_inside(root, file) or ""
        found.dynamic |= bool(_COMPUTED_IMPORT.search(source))
        for specifier in dict.fromkeys(_SPECIFIER.findall(source)):
            if package := package_in(specifier):
                found.packages.add(package)
            elif local := _local_file(root, file, specifier):
                found.files += [] if local in found.files else [local]
            else:  # An alias from tsconfig.json or package.json hides where it leads.
                found.dynamic |= specifier.startswith(("@/", "~", "#", "."))
        if len(found.files) > _MOST_FILES:
            found.dynamic = True
            break
    return found


def uses_module_syntax(source: str) -> bool:
    return bool(re.search(r"(?m)^(?:import[\s{]|export\s|await\s|for await\s)", source))


def package_in(specifier: str) -> str | None:
    match = _PACKAGE.match(specifier)
    return match[0] if match and not _BUILT_IN.fullmatch(match[0]) else None


def _local_file(root: Path, importer: str, specifier: str) -> str | None:
    if not specifier.startswith("."):
        return None
    path = f"{PurePosixPath(importer).parent}/{specifier}"
    candidates = [*(path + ending for ending in _ENDINGS), re.sub(r"js$", "ts", path)]
    return next(filter(None, (file_inside(root, one) for one in candidates)), None)
