"""Advice for a server that stopped at an import."""

import re
import shlex
from pathlib import PurePosixPath

from polygraphso_litmus.probes.staging.known_imports import PYTHON_PACKAGE_OF
from polygraphso_litmus.probes.staging.node.imports import package_in

_PYTHON_MODULE = re.compile(r"No module named '?([A-Za-z_][\w.]{0,199})", re.ASCII)
_NODE_SPECIFIER = re.compile(r"Cannot find (?:module|package) '([^'\n]{1,500})'")


def advice_for_missing_import(output: str, *, may_be_unbuilt: bool = False) -> str | None:
    """None unless the server's `output` names a failed import.

    With `may_be_unbuilt`, a missing file gets no advice: an install script may have yet to make it.
    """
    # A server may log an optional import before it dies of a needed one.
    if modules := _PYTHON_MODULE.findall(output):
        return _python_advice(modules[-1])
    specifiers = _NODE_SPECIFIER.findall(output)
    if specifiers and (package_in(specifiers[-1]) or not may_be_unbuilt):
        return _node_advice(specifiers[-1])
    return None


def _python_advice(module: str) -> str:
    # Python names the first part that is missing, so with a dot its parent is there.
    if module.startswith("mcp."):
        pin = "'mcp>=2'" if module.startswith("mcp.server.mcpserver") else "'mcp<2'"
        return f"It was written for another version of the MCP SDK. Try --with {pin}."
    if package := PYTHON_PACKAGE_OF.get(module):
        flag = f"--with {shlex.quote(package)}"
        return f"It imports {module}, which is not installed. Add it with {flag}."
    return (
        f"It imports {module}, which is not installed. Look up the package and version that "
        "provide it, since a namesake may be a stranger's, and add that with --with REQUIREMENT."
    )


def _node_advice(specifier: str) -> str:
    if package := package_in(specifier):
        return (
            f"It imports {package}, which is not installed. If that is a published package, and "
            f"not an alias or a part of its own project, add it with --with {package}."
        )
    if "/node_modules/" in specifier and not PurePosixPath(specifier).suffix:
        return "It imports a file without its ending, which Node may refuse. Tell its author."
    if "/node_modules/" in specifier:
        return "A file that it imports is not in the installed version. Pin another with --with."
    return "One of its own files is missing. Build it first, or name its source with --entry."
