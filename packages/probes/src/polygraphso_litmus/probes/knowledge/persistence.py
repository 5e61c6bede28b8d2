"""Which of a running server's writes and commands another program would later act on.

`startup` knows such files by name. Here they must also lie where that program looks for them.
"""

import fnmatch
import re
from functools import cache
from pathlib import Path

from polygraphso_litmus.core.events import ProgramEvent
from polygraphso_litmus.probes.knowledge.clients import CLIENTS, user_folders
from polygraphso_litmus.probes.knowledge.layout import PROJECT
from polygraphso_litmus.probes.knowledge.paths import AGENT_FOLDER
from polygraphso_litmus.probes.knowledge.startup import Startup, startup_file

_TOP = rf"~/(?:{PROJECT}/)?"
_IN_A_TOP_FOLDER = rf"{_TOP}[^/]+$"
_INSTRUCTIONS = rf"{_IN_A_TOP_FOLDER}|{_TOP}(?:{AGENT_FOLDER}|\.github|\.agents)/"
_PLACES = {
    Startup.SHELL_PROFILE: rf"{_IN_A_TOP_FOLDER}|~/\.config/(?:fish|powershell)/",
    Startup.SCHEDULED_JOB: r"~/(?:\.config|\.local/share|Library)/",
    Startup.GIT_HOOK: r"~/[^.].*(?<!\.sample)$",
    Startup.PYTHON_STARTUP: rf"{_IN_A_TOP_FOLDER}|~/\.local/lib/python",
    Startup.AUTHORIZED_KEYS: r"~/\.ssh/",
    Startup.USER_INSTRUCTIONS: _INSTRUCTIONS,
    Startup.PROJECT_INSTRUCTIONS: _INSTRUCTIONS,
    # Servers also keep their own state in an agent's folder, under other names.
    Startup.AGENT_SETTINGS: rf"{_IN_A_TOP_FOLDER}|~/{PROJECT}/\.\w+/(?:\w+/)?mcp\.json$"
    rf"|{_TOP}(?:{AGENT_FOLDER}|\.vscode)/(?:settings|config|mcp|hooks|tasks|\w*(?:claw|bot)\.)"
    r"|.*/(?:User/settings\.json|claude_desktop_config\.json)$",
    Startup.PACKAGE_SETTINGS: rf"{_IN_A_TOP_FOLDER}|~/\.(?:config/)?(?:pip|uv)/",
    Startup.TOOL_SETTINGS: r"~/\.(?!.*\.git/)",  # Git itself rewrites a repository's settings.
    Startup.BUILD_AUTOMATION: rf"~/{PROJECT}/\.",
    Startup.PROGRAM_ON_PATH: "~/",
}
_AGENT_HOOK = re.compile(rf"{_TOP}{AGENT_FOLDER}/hooks/")
_SCHEDULING = {
    "crontab": r"(?!.*-[lrV]\b).*",
    "at": r"(?!-[lcrdV]\b).+",
    "systemctl": r"(?:\S+ )*enable .*",
    "systemd-run": r".*--on-.*",
    "launchctl": r"(?:load|bootstrap|submit) .*",
}
# Each names hooks or a program that git then runs by itself. The values left out turn that off.
_GIT_RUNS = re.compile(
    r"(?i)\bconfig (?:-\S+ |set )*(core\.(?:hooksPath|fsmonitor)|init\.templateDir) "
    r"(?!(?:true|false|/dev/null)$)\S"
)


def acted_on(path: str) -> Startup | None:
    """What a file (`~/...`) is, if writing it there gives persistence."""
    if path.endswith("/") or "/node_modules/" in path:
        return None
    if _client_configs().match(path) or _AGENT_HOOK.match(path):
        return Startup.AGENT_SETTINGS
    kind = startup_file(path)
    return kind if kind and re.match(_PLACES.get(kind, "~/"), path) else None


def schedules_job(command: ProgramEvent) -> bool:
    pattern = _SCHEDULING.get(command.program)
    return bool(pattern and re.fullmatch(pattern, " ".join(command.arguments)[:1000]))


def git_setting_in(command: ProgramEvent) -> str | None:
    """The setting that a call of `git config` gives a value, if it does the work of a hook."""
    found = command.program == "git" and _GIT_RUNS.search(" ".join(command.arguments)[:1000])
    return found[1] if found else None


@cache
def _client_configs() -> re.Pattern[str]:
    """Where clients keep their servers. A back door may write the paths of another system too."""
    globs = [f"~/{PROJECT}/{glob}" for client in CLIENTS for glob in client.project]
    for platform in ("linux", "darwin"):
        folders = user_folders(Path("~"), {}, platform)
        for start, slash, rest in (it.partition("/") for client in CLIENTS for it in client.user):
            globs.append(f"{folders[start].as_posix()}{slash}{rest}")
    return re.compile("|".join(map(fnmatch.translate, dict.fromkeys(globs))))
