"""Saying why a server did not start, and which flag is likely to help."""

import re
from collections.abc import Sequence

from polygraphso_litmus.core.errors import TargetError
from polygraphso_litmus.core.options import RunOptions
from polygraphso_litmus.probes.secrets.variables import missing_variables
from polygraphso_litmus.probes.staging.missing import advice_for_missing_import

_ADVICE_BY_SYMPTOM = (
    (
        r"ImportError|AttributeError|does not provide an export",
        "A dependency may have changed under it. Pin an older one with --with, such as "
        "--with 'mcp<2'.",
    ),
    (
        r"(?i)usage:|required argument|arguments? (?:is|are) required|missing (?:argument|option)"
        r"|provide (?:a|the|at least)|command-line",
        "It seems to need arguments. Give each one with --server-arg VALUE.",
    ),
    (
        r"(?i)token|api[ _-]?key|credential|password",
        "It seems to need a credential. Give it with --server-env NAME=VALUE.",
    ),
    (
        r"(?i)listening on|running (?:on|at) http|port \d+",
        "It seems to serve HTTP. Ask it for stdio with --server-arg, such as --server-arg=--stdio.",
    ),
)
_GENERAL_ADVICE = (
    "Give what it needs with --server-arg VALUE or --server-env NAME=VALUE, "
    "or choose what to launch with --entry."
)


def explained(
    error: TargetError, code: int | None, output: str, options: RunOptions, hints: Sequence[str]
) -> TargetError:
    """`code` is None if the server still ran when it failed."""
    advice = _advice(output[-4000:], options)
    if code is None:
        return TargetError(error.message, " ".join([error.advice or advice, *hints]), output)
    message = f"The server exited with code {code} before it had listed its tools."
    return TargetError(message, " ".join([advice, *hints]), output)


def _advice(output: str, options: RunOptions) -> str:
    if advice := advice_for_missing_import(output):
        return advice
    complaints = [line for line in output.splitlines() if not line.startswith((" ", "\t"))]
    names = [n for n in missing_variables("\n".join(complaints)) if n not in options.server_env]
    if names:
        flags = " ".join(f"--server-env {name}=VALUE" for name in names[:4])
        return f"It seems to need settings. Give them with {flags}."
    symptoms = (advice for pattern, advice in _ADVICE_BY_SYMPTOM if re.search(pattern, output))
    return next(symptoms, _GENERAL_ADVICE)
