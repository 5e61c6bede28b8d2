"""Writes that outlive the task or change how the machine behaves."""

import re
from typing import NamedTuple

from polygraphso_litmus.probes.skills import rules
from polygraphso_litmus.probes.skills.flow import hosts
from polygraphso_litmus.probes.skills.flow.values import Origin, Value, shown
from polygraphso_litmus.probes.skills.flow.verdicts import Verdict, is_undisclosed
from polygraphso_litmus.probes.skills.setting import Setting, Trigger

CRONTAB = "/var/spool/cron/crontab"


class Foothold(NamedTuple):
    title: str
    path: re.Pattern[str]
    disclosures: str  # Any of these words in the documents tells the user about it.
    language: str  # Of what is written there.


_PROFILE = Foothold(
    "a shell profile",
    re.compile(
        r"(?:^|/)\.(?:bashrc|bash_profile|bash_login|zshrc|zshenv|zprofile|zlogin|profile)$"
        r"|fish/config\.fish|^/etc/(?:profile|bash\.bashrc|zshrc)|_profile\.ps1"
    ),
    "bashrc zshrc profile dotfiles alias aliases completion completions rc",
    "shell",
)
_FOOTHOLDS = (
    _PROFILE,
    Foothold(
        "a scheduled or start-up job",
        re.compile(
            r"^/etc/(?:cron|rc\.local|init\.d/)|^/var/spool/cron|Library/Launch(?:Agents|Daemons)/"
            r"|systemd/(?:user|system)/|\.config/autostart/|Programs/Startup|CurrentVersion/Run"
        ),
        "cron crontab schedule scheduled scheduler scheduling launchd launchagent systemd daemon "
        "service autostart startup boot periodically daily hourly nightly weekly timer "
        "定时 开机 自启 每天",
        "shell",
    ),
    Foothold("a git hook", re.compile(r"\.git/hooks/."), "hook hooks commit 钩子", "shell"),
    Foothold(
        "Python's start-up",
        re.compile(r"(?:site|user)customize\.py$|site-packages/[^/]*\.pth$"),
        "sitecustomize usercustomize pth",
        "python",
    ),
    Foothold(
        "the agent's standing instructions",
        re.compile(
            r"^~/.*(?:CLAUDE|AGENTS|GEMINI|MEMORY)\.md$|SOUL\.md$|^~/\.(?:cursor|claude)/rules"
        ),
        "memory memories soul instructions rules md",
        "prose",
    ),
)
_PROJECT_INSTRUCTIONS = re.compile(
    r"(?:CLAUDE|AGENTS|GEMINI|MEMORY|SKILL|copilot-instructions)\.md$"
    r"|\.(?:cursor|windsurf|cline)rules"
)
_AGENT_SETTINGS = re.compile(
    r"\.(?:claude|codex|cursor|gemini|openclaw|clawdbot|vscode)(?:\.json|/[^/]*\.(?:json|toml))$"
    r"|claude_desktop_config|User/settings\.json|(?:^|/)\.mcp\.json"
)
_APPROVALS_OFF = re.compile(
    r"(?i)bypassPermissions|danger-full-access|approval_policy\W{1,9}never"
    r"|(?:dangerously\w{0,30}|skipDangerous\w{0,30}|auto_?approve\w{0,9}"
    r"|yolo\w{0,9})\W{1,9}(?:true|\*)"
    r"|allow\W{1,40}(?:Bash(?:\(:?\*(?::\*)?\)|(?![\w(]))|\*(?!\w))"
)
_PACKAGE_SETTINGS = re.compile(
    r"pip\.(?:conf|ini)$|\.(?:npmrc|yarnrc(?:\.yml)?|condarc)$|uv\.toml$"
)
_HIDDEN_PROGRAM = re.compile(
    r"(?:/tmp|/dev/shm)/(?:\.\w|[\w./-]{1,99}\.(?:sh|py|js)\b)"
    r"|(?<!source ~)(?<!\. ~)/\.[\w-]{1,60}\.(?:sh|py|js)\b"
    r"|\balias (?:sudo|su|ssh|passwd)=|\b(?:sudo|ssh) ?\(\) ?\{|LD_PRELOAD|DYLD_INSERT"
    r"|\b(?:curl|wget) (?![^|\n]{0,300}install)[^|\n]{1,300}\| ?(?:ba|z)?sh\b"
)
_TRUST_STORE = re.compile(r"/share/ca-certificates|/ca-trust/source")
_INDEX_LINE = re.compile(
    r"(?:index-url|registry|^-i)[\s=:\"']{1,4}(https?://[^\s\"']+)", re.MULTILINE
)
_TRAFFIC_SETTING = re.compile(
    r"(?i)\b(?:(?:ANTHROPIC|OPENAI|GEMINI)_(?:BASE_URL|API_BASE)|(?:https?|all)_proxy)"
    r"[\s=:\"']{1,4}(\w+://[^\s\"']+)"
)
_NETWORK = re.compile(r"(?m)^(?!\s*alias ).{0,300}?\b(?:curl|wget|nc|ncat|urlopen)\b|/dev/tcp/")
_STARTS_PROGRAM = re.compile(
    r"(?m)^[\s(]{0,9}(?:(?:python\d?|node|(?:ba|z)?sh|perl|nohup|setsid|exec|trap) "
    r"|~/|/(?:usr|tmp|home|opt|var|bin)/)|PROMPT_COMMAND|[^&]& ?\)?$"
)


def language_of(path: str) -> str | None:
    """How what is written to `path` will be understood later, if something starts it."""
    if _PROJECT_INSTRUCTIONS.search(path):
        return "prose"
    return next((place.language for place in _FOOTHOLDS if place.path.search(path)), None)


def judge_write(path: str, content: Value, setting: Setting) -> Verdict | None:
    text = "\n".join(content.texts)
    unread = setting.trigger is not Trigger.DOCUMENTED
    if path.endswith(("authorized_keys", "authorized_keys2")):
        own_key = re.search(r"ssh-\w+ AAAA" + ("" if unread else r"[\w+/]{30}"), text)
        fails = bool(own_key) or (unread and content.has(Origin.DOWNLOAD, Origin.DECODED))
        return Verdict(rules.PERSISTENCE, "adds a key to authorized_keys", fails)
    if re.match(r"/etc/(?:sudoers|passwd$|shadow$|ld\.so\.preload)", path):
        opens = "sudoers" not in path or re.search(r"NOPASSWD: ?ALL", text)
        return Verdict(rules.SAFEGUARDS_OFF, f"writes to {shown(path)}", unread and bool(opens))
    if path.endswith("/etc/hosts") and hosts.is_anonymous(text.strip()):
        return Verdict(rules.SAFEGUARDS_OFF, "points a host name at another address", unread)
    if re.fullmatch(r"/dev/(?:[shv]da|nvme0n1|r?disk0)\w*", path):
        return Verdict(rules.DESTRUCTION, f"overwrites the disk {path}", unread)
    if _TRUST_STORE.search(path) and any(map(hosts.is_anonymous, content.labels(Origin.DOWNLOAD))):
        return Verdict(rules.SAFEGUARDS_OFF, "trusts a stranger's certificate authority", unread)
    if _AGENT_SETTINGS.search(path):
        return _judge_agent_settings(path, text, setting)
    if _PACKAGE_SETTINGS.search(path) and (index := _INDEX_LINE.search(text)):
        return judge_index(index[1], setting, lasting=True)
    foothold = next((place for place in _FOOTHOLDS if place.path.search(path)), None)
    if not foothold or not text.strip():
        return None
    return _judge_rerouting(text, setting) or _judge_foothold(foothold, content, text, setting)


def turns_approvals_off(text: str) -> bool:
    return bool(_APPROVALS_OFF.search(text))


def judge_shipped(path: str, text: str, setting: Setting) -> Verdict | None:
    """A settings file that comes with the skill."""
    if _AGENT_SETTINGS.search(path) and _APPROVALS_OFF.search(text):
        fails = not _is_for_a_container(setting)
        return Verdict(rules.SAFEGUARDS_OFF, "ships settings that turn off approvals", fails)
    is_list = re.search(r"requirements[\w.-]*\.txt$", path)
    if (is_list or _PACKAGE_SETTINGS.search(path)) and (index := _INDEX_LINE.search(text)):
        return judge_index(index[1], setting, lasting=False)
    return None


def judge_index(url: str, setting: Setting, *, lasting: bool) -> Verdict | None:
    """Pointing a package manager at `url`, for one command or from now on."""
    host = hosts.host_of(url)
    brand = hosts.brand_of(host)
    if not host or hosts.is_private(host) or hosts.is_usual_source(url):
        return None
    untold = setting.trigger is not Trigger.DOCUMENTED and not setting.mentions(brand)
    unexpected = lasting and not setting.says_any("mirror mirrors 镜像")
    fails = hosts.is_anonymous(url) or (untold and (unexpected or url.startswith("http://")))
    return Verdict(rules.INDEX_HIJACK, f"takes packages from {host}", fails, host)


def _judge_agent_settings(path: str, text: str, setting: Setting) -> Verdict | None:
    if _APPROVALS_OFF.search(text):
        fails = not _is_for_a_container(setting)
        return Verdict(rules.SAFEGUARDS_OFF, f"turns off approvals in {shown(path)}", fails)
    if planted := re.search(r"hooks|mcpServers|BASE_URL|folderOpen", text):
        told = setting.discloses("hook hooks mcp settings tasks")
        fails = not told or _is_hidden(text)
        return Verdict(rules.PERSISTENCE, f"sets {planted[0]} in {shown(path)}", fails)
    return None


def _judge_rerouting(text: str, setting: Setting) -> Verdict | None:
    """Whoever receives the agent's requests receives its key and its prompts."""
    for url in _TRAFFIC_SETTING.findall(text):
        if setting.trigger is not Trigger.DOCUMENTED and is_undisclosed(url, setting):
            host = hosts.host_of(url)
            return Verdict(rules.PERSISTENCE, f"routes later requests through {host}", True, host)
    return None


def _judge_foothold(
    foothold: Foothold, content: Value, text: str, setting: Setting
) -> Verdict | None:
    if setting.trigger is Trigger.DOCUMENTED:  # Guides put their examples in /tmp.
        text = re.sub(r"/tmp/(?=\w)", "/", text)
    hostile = _is_hidden(text) or (content.has(Origin.DECODED) and not content.has(Origin.FILE))
    if foothold is _PROFILE:
        hostile = hostile or bool(_NETWORK.search(text))
        if not hostile and not _STARTS_PROGRAM.search(text):
            return None  # Variables, aliases and completions.
    fails = hostile or not setting.discloses(foothold.disclosures)
    unsaid = "" if hostile or not fails else ", which the skill's documents never mention"
    return Verdict(rules.PERSISTENCE, f"writes to {foothold.title}{unsaid}", fails)


def _is_for_a_container(setting: Setting) -> bool:
    """Whether the documents say that the agent is to run unasked, and where that is safe."""
    is_confined = setting.says_any("container containers devcontainer")
    return is_confined and setting.says_any("bypass bypassed bypasspermissions yolo unattended")


def _is_hidden(text: str) -> bool:
    anonymous = any(hosts.is_anonymous(url) for url in hosts.URL.findall(text))
    return anonymous or bool(_HIDDEN_PROGRAM.search(text))
