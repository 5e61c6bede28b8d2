"""Which package, image or file a command line starts. Its arguments still hold their secrets."""

import os
import re
import shutil
from collections.abc import Callable, Sequence
from pathlib import Path

from msgspec.structs import replace

from polygraphso_litmus.audit.discovery.command_line import (
    CommandLine,
    Options,
    program_name,
    read_options,
    require_installed,
)
from polygraphso_litmus.audit.discovery.containers import ENGINES, container_server
from polygraphso_litmus.audit.discovery.found import ConfiguredServer, UnusableError
from polygraphso_litmus.audit.discovery.packages import as_requirement, npm_package, python_package
from polygraphso_litmus.audit.discovery.secrets import without_secrets
from polygraphso_litmus.audit.discovery.values import Scope
from polygraphso_litmus.probes.staging.entry_files import ENTRY_SUFFIXES
from polygraphso_litmus.probes.staging.native import is_native

_SCRIPT_RUNNERS = ("node", "nodejs", "tsx", "ts-node")
_PYTHON = re.compile(r"py|pythonw?[\d.]*")
# These are native programs, but the server is what they are given to run.
_OTHER_RUNTIME = re.compile(
    r"java|dotnet|go|cargo|ruby|php|perl|make|mise|nix|ssh|nc|socat|kubectl"
)
_LOCAL = re.compile(r"\.|~|[\\/]|[A-Za-z]:|\$\{|file:")
_PROGRAM_NAME = re.compile(r"\w[\w.-]*", re.ASCII)

_NPX_SWITCHES = re.compile(
    r"-[yqs]|--(yes|no|quiet|silent|bun|offline|ignore-scripts|no-[\w-]+|prefer-\w+)"
)
_NPX_VALUED = ("-p", "--package", "--loglevel", "--cache")
_UV_SWITCHES = re.compile(
    r"-[qvnU]+|--(quiet|verbose|isolated|refresh|upgrade|reinstall|offline|frozen|locked|active"
    r"|script|native-tls|system-certs|managed-python|all-extras|no-[\w-]+)"
)
_UV_VALUED = (
    *("--from", "--spec", "--with", "-w", "--python", "-p", "--directory", "--project"),
    *("--extra", "--group", "--env-file", "--cache-dir", "--color", "--prerelease"),
    *("--refresh-package", "--link-mode"),
)
_NODE_SWITCHES = re.compile(
    r"-A|--(no-[\w-]+|enable-[\w-]+|experimental-(?!loader)[\w-]+|max-[\w-]+|inspect|watch|quiet"
    r"|allow-[\w-]+|unstable[\w-]*|trace-[\w-]+|disable-warning|dns-result-order|use-\w+-ca|esm)"
)
_NODE_VALUED = ("--env-file", "--env-file-if-exists", "--import", "--loader", "--tsconfig")
_PYTHON_SWITCHES = re.compile(r"-[uBOEIsSq]+|-3(\.\d+)?")


def server_of(line: CommandLine, scope: Scope) -> ConfiguredServer:
    """Raises UnusableError for a command that litmus cannot grade."""
    launcher = _launcher(program_name(line.words[0]))
    if launcher:
        require_installed(line, scope)
        return launcher(line, scope)
    if line.words[0].lower().endswith(ENTRY_SUFFIXES):
        return _script(line.words, line.cwd, scope)
    if served := _served_by_sdk([program_name(line.words[0]), *line.words[1:]], line.cwd, scope):
        require_installed(line, scope)
        return served
    if program_name(line.words[0]) in ENGINES:
        require_installed(line, scope)
        return container_server(line)
    return _program(line, scope)


def _program(line: CommandLine, scope: Scope) -> ConfiguredServer:
    """A native program, or the link to a script that a package manager has put on PATH."""
    word, name = line.words[0], without_secrets(program_name(line.words[0]))
    if re.search(r"[\\/]", scope.expand(word)):
        path = _local(word, line.cwd, scope)
    else:
        path = Path(shutil.which(word, path=scope.search_path or "") or os.devnull)
    real = Path(os.path.realpath(path))
    if real.suffix in ENTRY_SUFFIXES:
        return ConfiguredServer(target=real, server_args=list(line.words[1:]))
    if not _OTHER_RUNTIME.fullmatch(name) and is_native(real):
        return ConfiguredServer(target=path, server_args=list(line.words[1:]))
    raise UnusableError(f"It runs `{name}`, which is not a package runner or a local server.")


def is_launcher(word: str) -> bool:
    return _launcher(program_name(word)) is not None


def _launcher(program: str) -> Callable[[CommandLine, Scope], ConfiguredServer] | None:
    return _python if _PYTHON.fullmatch(program) else _LAUNCHERS.get(program)


def _options(line: CommandLine, switches: re.Pattern[str], valued: Sequence[str]) -> Options:
    program = program_name(line.words[0])
    options = read_options(program, line.words[1:], switches, valued)
    if not options.rest and not options.all("-m"):
        raise UnusableError(f"It gives `{program}` nothing to run.")
    return options


def _npx(line: CommandLine, scope: Scope) -> ConfiguredServer:
    options = _options(line, _NPX_SWITCHES, _NPX_VALUED)
    first, *args = options.rest
    packages = options.all("-p", "--package")
    if all(spec.partition("@")[0] in _SCRIPT_RUNNERS for spec in (first, *packages)):
        return _node(replace(line, words=[first.partition("@")[0], *args]), scope)
    if not packages:
        return replace(_package(first, npm_package, line.cwd, scope), server_args=args)
    main, *others = sorted(packages, key=lambda spec: first not in re.split(r"[@/]", spec))
    for other in others:
        npm_package(other)
    server = _package(main, npm_package, line.cwd, scope)
    return replace(server, server_args=args, entry=_entry(first), requirements=others)


def _node_package_manager(line: CommandLine, scope: Scope) -> ConfiguredServer:
    """`npm exec`, `pnpm dlx`, `yarn dlx` and `bun x`."""
    program, words = program_name(line.words[0]), list(line.words[1:])
    rest = _options(line, _NPX_SWITCHES, _NPX_VALUED).rest
    if rest[0] in ("dlx", "x") or (program, rest[0]) == ("npm", "exec"):
        del words[len(words) - len(rest)]
        if program == "npm" and "--" in words[1:]:
            words.remove("--")
        return _npx(replace(line, words=[program, *words]), scope)
    if program == "bun":
        return _node(line, scope)
    command = rest[1:] if rest[0] == "exec" else rest
    if command and command[0] in _SCRIPT_RUNNERS:
        return _node(replace(line, words=command), scope)
    raise UnusableError(f"It runs a project script with `{program}`. Name the server's file.")


def _node(line: CommandLine, scope: Scope) -> ConfiguredServer:
    if line.words[1:2] in (["run"], ["watch"]):
        line = replace(line, words=[line.words[0], *line.words[2:]])
    options = _options(line, _NODE_SWITCHES, _NODE_VALUED)
    for module in options.all("--import", "--loader"):
        if module.partition("/")[0] not in _SCRIPT_RUNNERS:
            raise UnusableError("It makes Node.js load other code before the server.")
    first, *args = options.rest
    if first.startswith("npm:"):
        return replace(npm_package(first), server_args=args)
    if first.startswith(("jsr:", "http:", "https:")):
        raise UnusableError("It runs a module from outside npm, which litmus cannot fetch.")
    return _script(options.rest, line.cwd, scope)


def _python(line: CommandLine, scope: Scope) -> ConfiguredServer:
    if "-m" not in line.words or not all(
        _PYTHON_SWITCHES.fullmatch(word) for word in line.words[1 : line.words.index("-m")]
    ):
        return _script(_options(line, _PYTHON_SWITCHES, ("-W", "-X")).rest, line.cwd, scope)
    module, *args = line.words[line.words.index("-m") + 1 :] or [""]
    if module in ("uv", "pipx"):
        return _uv(replace(line, words=[module, *args]), scope)
    stem = module.replace(".", "/")
    for file in (f"{stem}.py", f"{stem}/__main__.py", f"src/{stem}.py", f"src/{stem}/__main__.py"):
        if os.path.isfile(line.cwd / file):
            return _script([file, *args], line.cwd, scope)
    # A package with the module's name may be somebody else's, so none is guessed.
    raise UnusableError("It runs an installed Python module, whose package is not known.")


def _uvx(line: CommandLine, scope: Scope) -> ConfiguredServer:
    options = _options(line, _UV_SWITCHES, _UV_VALUED)
    first, *args = options.rest
    source = options.all("--from", "--spec")
    cwd = _moved(options, line.cwd, scope)
    if not source and (served := _served_by_sdk(options.rest, cwd, scope)):
        return replace(served, requirements=[first, *_requirements(options)])
    server = _package(source[-1] if source else first, python_package, cwd, scope)
    beside = [*server.requirements, *_requirements(options)]
    return replace(
        server, server_args=args, entry=_entry(first) if source else None, requirements=beside
    )


def _uv(line: CommandLine, scope: Scope) -> ConfiguredServer:
    """`uv tool run`, `uv run` and `pipx run`. Options may stand on either side of the verb."""
    program, words = program_name(line.words[0]), list(line.words)
    rest = _options(line, _UV_SWITCHES, _UV_VALUED).rest
    verb = ["tool", "run"] if rest[0] == "tool" else ["run"]
    if list(rest[: len(verb)]) != verb:
        raise UnusableError(f"It uses `{program}` for something other than `run`.")
    line = replace(line, words=[*words[: -len(rest)], *rest[len(verb) :]])
    return _uv_run(line, scope) if program == "uv" and verb == ["run"] else _uvx(line, scope)


def _uv_run(line: CommandLine, scope: Scope) -> ConfiguredServer:
    options = _options(line, _UV_SWITCHES, (*_UV_VALUED, "-m"))
    cwd, beside = _moved(options, line.cwd, scope), _requirements(options)
    words = list(options.rest)
    if module := options.all("-m"):
        words = ["python", "-m", module[-1], *words]
    first, *args = words
    if served := _served_by_sdk(words, cwd, scope):
        server = served
    elif _PYTHON.fullmatch(first):
        server = _python(replace(line, words=words, cwd=cwd), scope)
    elif first.endswith(".py"):
        server = _script(words, cwd, scope)
    elif own := [spec for spec in beside if re.split(r"[^\w.-]", spec)[0] == first]:
        server, beside = python_package(own[0]), [spec for spec in beside if spec != own[0]]
        return replace(server, server_args=args, requirements=[*server.requirements, *beside])
    else:
        project = _local([".", *options.all("--project")][-1], cwd, scope)
        server = ConfiguredServer(target=project, server_args=args, entry=_entry(first))
    return replace(server, requirements=beside)


def _served_by_sdk(words: Sequence[str], cwd: Path, scope: Scope) -> ConfiguredServer | None:
    """`mcp run FILE` and `fastmcp run FILE`, where the file is the server and not the SDK."""
    match words:
        case ["mcp" | "fastmcp", "run", file, *_]:
            return _script([re.sub(r"(?<=\.py):\w+$", "", file)], cwd, scope)
    return None


def _moved(options: Options, cwd: Path, scope: Scope) -> Path:
    folders = options.all("--directory")
    return scope.locate(folders[-1], cwd) if folders else cwd


def _requirements(options: Options) -> list[str]:
    lists = options.all("--with", "-w")
    specs = [
        spec.strip() for one in lists for spec in re.split(r",(?=\s*[A-Za-z])(?![^[]*\])", one)
    ]
    for spec in specs:
        if not str(python_package(spec).target).startswith("pypi/"):
            raise UnusableError("It adds a package from outside the registry.")
    return [as_requirement(spec) for spec in specs]


def _package(
    spec: str, parse: Callable[[str], ConfiguredServer], cwd: Path, scope: Scope
) -> ConfiguredServer:
    spec = scope.expand(spec)
    if _LOCAL.match(spec):
        return ConfiguredServer(target=_local(spec.removeprefix("file:"), cwd, scope))
    return parse(spec)


def _entry(program: str) -> str:
    if not _PROGRAM_NAME.fullmatch(program) or is_launcher(program):
        raise UnusableError("It runs a command that is not one of its package's programs.")
    return re.sub(r"\.(exe|cmd)$", "", program)  # As a config written for Windows names it.


def _script(words: Sequence[str], cwd: Path, scope: Scope) -> ConfiguredServer:
    return ConfiguredServer(target=_local(words[0], cwd, scope), server_args=list(words[1:]))


def _local(word: str, cwd: Path, scope: Scope) -> Path:
    path = scope.locate(word, cwd)
    name = without_secrets(path.name)
    if scope.search_path is None and not scope.holds(path):
        raise UnusableError(f"It runs {name}, which is outside the project. --user allows that.")
    if not os.path.exists(path):
        raise UnusableError(f"It runs {name}, which does not exist. Build it first.")
    return path


_LAUNCHERS: dict[str, Callable[[CommandLine, Scope], ConfiguredServer]] = {
    **dict.fromkeys(("npx", "pnpx", "bunx"), _npx),
    **dict.fromkeys(("npm", "pnpm", "yarn", "bun"), _node_package_manager),
    **dict.fromkeys((*_SCRIPT_RUNNERS, "deno"), _node),
    **dict.fromkeys(("uv", "pipx"), _uv),
    "uvx": _uvx,
}
