"""An error as an agent gets it."""

import re

from polygraphso_litmus.core.errors import ConsentError, LitmusError, SandboxError, UsageError
from polygraphso_litmus.core.quoting import visible
from polygraphso_litmus.mcp.tool import Tool
from polygraphso_litmus.mcp.untrusted import NOTICE, quoted

_LOG_LINES = 5
# Errors are written for the command line.
_ARGUMENTS = {
    "--bearer": "bearer",
    "--entry": "entry",
    "--header": "header",
    "--oauth": "interactive_auth",
    "--server-arg": "server_args",
    "--server-env": "server_env",
    "--timeout": "timeout_seconds",
    "--unsafe-host-exec": "unsafe_host_exec",
}


def failure_text(tool: Tool, error: LitmusError) -> str:
    """A message can repeat what a target, a package or a service said, so it is quoted."""
    refused = isinstance(error, UsageError)
    opening = f"{tool.name} refused" if refused else tool.failure or f"{tool.name} failed"
    own_words = isinstance(error, ConsentError | SandboxError)
    text = _with_argument_names(error.message) if refused else error.message
    message = visible(text, 700) if own_words else quoted(text, 700)
    log = [quoted(line, 200) for line in error.last_lines(_LOG_LINES)]
    lines = [f"{opening}: {message}", *log, visible(_with_argument_names(error.advice), 500)]
    if log or not own_words:
        lines.append(NOTICE)
    return "\n".join(line for line in lines if line)


def _with_argument_names(text: str) -> str:
    return re.sub(r"--[a-z-]+", lambda flag: _ARGUMENTS.get(flag[0], flag[0]), text)
