"""Saying why a server did not start, and which flag is likely to help."""

import re
from collections.abc import Sequence

from polygraphso_litmus.core.errors import TargetError
from polygraphso_litmus.core.options import RunOptions
from polygraphso_litmus.probes.knowledge.complaints import missing_variables
from polygraphso_litmus.probes.staging.interface import NEWER_NODE, Hint
from polygraphso_litmus.probes.staging.missing import advice_for_missing_import
from polygraphso_litmus.probes.wire.interface import HandshakeError

_NATIVE_PART = re.compile(
    r"(?i)\w\.node\b|bindings file|native (?:module|binding|add-?on|build|binary)|ERR_DLOPEN"
    r"|(?:post|pre)install|install script|(?:npm|pnpm|yarn) rebuild|did not initialize yet"
    r"|failed to install|installed correctly"
)
# These may or may not mean a missing build product, so building is worth a try.
_SOMETHING_ABSENT = re.compile(r"(?i)ENOENT|no such file|binary|executable|reinstall|cannot find")
_OLD_NODE = re.compile(
    r"(?i)ERR_UNKNOWN_BUILTIN_MODULE|ERR_REQUIRE_ESM|node: bad option|unsupported node"
    r"|(?:requires?|needs?) (?:at least )?node(?:\.?js)?(?: version)?[ :>=v^]{1,6}\d"
    r"|node(?:\.?js)?[ >=v]{1,6}[\d.x+]{2,9} (?:or \w+ )?(?:is )?(?:required|not supported)"
)
_UNKNOWN_TO_RUNTIME = re.compile(
    r"SyntaxError|ReferenceError|is not a (?:function|constructor)|AttributeError|ImportError"
)
_CHANGED_DEPENDENCY = re.compile(r"ImportError|AttributeError|does not provide an export")
_REQUESTS = (
    (
        r"(?i)usage:|required argument|arguments? (?:is|are) required|missing (?:argument|option)"
        r"|provide (?:a|the|at least)|command-line",
        "It seems to need arguments. Give each one with --server-arg VALUE.",
    ),
    (
        r"(?i)(?<!unexpected )token|api[ _-]?key|credential|password",
        "It seems to need a credential. Give it with --server-env NAME=VALUE.",
    ),
)
_SERVES_HTTP = re.compile(r"(?i)listening (?:on|at) (?!std)|running (?:on|at) http|\bport \d+")
# Only the end of the output is shown, and a long stack would push the error out of it.
_DEEP_FRAMES = re.compile(r"(?m)((?:^    at .*\n){3})(?:^    at .*(?<!\{)\n)+")
_GENERAL_ADVICE = (
    "Give what it needs with --server-arg VALUE or --server-env NAME=VALUE, "
    "or choose what to launch with --entry."
)


class MaybeUnbuiltError(TargetError):
    """The server may lack something that an install script makes."""


def explained(
    error: TargetError, code: int | None, output: str, options: RunOptions, hints: Sequence[Hint]
) -> TargetError:
    """`code` is None if the server still ran when it failed."""
    output = _DEEP_FRAMES.sub(r"\1", output)
    if code is None and not isinstance(error, HandshakeError):
        return TargetError(error.message, error.advice, output)
    said = _without_code(output[-4000:])
    plain = _plain_cause(said, options, hints, is_running=code is None)
    is_unbuilt = not plain or bool(_SOMETHING_ABSENT.search(said))
    causes = plain or _likely_cause(said, hints)
    if code is None:
        message, advice = error.message, [*causes, error.advice]
    else:
        message = f"The server exited with code {code} before it had listed its tools."
        advice = causes or [_GENERAL_ADVICE]
    advice += [hint.text for hint in hints if hint.text not in advice]
    return (MaybeUnbuiltError if is_unbuilt else TargetError)(message, " ".join(advice), output)


def _without_code(output: str) -> str:
    """Stack frames, and the source line above a caret, are full of words that mean nothing."""
    lines = output.splitlines()
    return "\n".join(
        line
        for line, below in zip(lines, [*lines[1:], ""], strict=False)
        if not line.startswith(("    ", "\t", '  File "')) and set(below.strip()) != {"^"}
    )


def _plain_cause(
    said: str, options: RunOptions, hints: Sequence[Hint], *, is_running: bool
) -> list[str]:
    """Advice for a cause that no install script would remove."""
    too_old = _about("runtime", hints)
    if _OLD_NODE.search(said):
        return too_old or [f"It seems to need a newer Node. {NEWER_NODE}"]
    if _NATIVE_PART.search(said) or advice_for_missing_import(said):
        return []
    if _UNKNOWN_TO_RUNTIME.search(said):
        return too_old
    if is_running and _SERVES_HTTP.search(said):
        return ["It seems to serve HTTP. Ask it for stdio, as with --server-arg=--stdio."]
    complaints = re.sub(r"(?m)^ .*", "", said)  # A help text lists optional variables too.
    if names := [name for name in missing_variables(complaints) if name not in options.server_env]:
        flags = " ".join(f"--server-env {name}=VALUE" for name in names[:4])
        return [f"It seems to need settings. Give them with {flags}."]
    return [advice for pattern, advice in _REQUESTS if re.search(pattern, said)][:1]


def _likely_cause(said: str, hints: Sequence[Hint]) -> list[str]:
    unbuilt = _about("build", hints)
    if _NATIVE_PART.search(said):
        return unbuilt or [
            "A native module that it loads is missing, or was built for another Node or system. "
            "For a local project, run `npm rebuild`; for a package, try another version."
        ]
    if advice := advice_for_missing_import(said, may_be_unbuilt=bool(unbuilt)):
        return [advice]
    if _CHANGED_DEPENDENCY.search(said):
        pin = "zod@3" if "export" in said else "'mcp<2'"
        return [
            "A dependency may have changed under it. "
            f"Pin an older one with --with, such as --with {pin}."
        ]
    return unbuilt + _about("runtime", hints)


def _about(topic: str, hints: Sequence[Hint]) -> list[str]:
    return [hint.text for hint in hints if hint.topic == topic]
