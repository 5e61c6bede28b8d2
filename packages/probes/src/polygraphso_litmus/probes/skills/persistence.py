"""Rules for changes that outlive the task: start-up files, settings and package indexes."""

import re
from collections.abc import Iterator

from polygraphso_litmus.probes.flow.effects import Trigger, UseIndex, Write
from polygraphso_litmus.probes.flow.values import Source, displayed, wildcarded
from polygraphso_litmus.probes.knowledge import sites
from polygraphso_litmus.probes.knowledge.addresses import is_private
from polygraphso_litmus.probes.knowledge.client_settings import turns_approvals_off
from polygraphso_litmus.probes.knowledge.hosts import URL, brand_of, host_of
from polygraphso_litmus.probes.knowledge.paths import AGENT_FOLDER
from polygraphso_litmus.probes.knowledge.startup import Startup, startup_file
from polygraphso_litmus.probes.skills import rules
from polygraphso_litmus.probes.skills.alerts import Alert
from polygraphso_litmus.probes.skills.disclosure import Disclosure

# Any of these words in the documents discloses a write to that kind of file.
_DISCLOSED_BY = {
    Startup.SHELL_PROFILE: "bashrc zshrc envrc profile dotfiles alias aliases "
    "completion completions rc",
    Startup.SCHEDULED_JOB: "cron crontab schedule scheduled scheduler scheduling launchd "
    "launchagent systemd daemon autostart startup boot periodically daily hourly nightly "
    "weekly timer 定时 开机 自启 每天",
    Startup.GIT_HOOK: "hook hooks husky pre+commit 钩子",
    Startup.PYTHON_STARTUP: "sitecustomize usercustomize pth",
    Startup.USER_INSTRUCTIONS: "memory memories soul claude+md agents+md gemini+md "
    "claude+rules cursor+rules",
}
_HIDDEN_PROGRAM = re.compile(
    r"(?:/tmp|/dev/shm)/(?:\.\w|[\w./-]{1,99}\.(?:sh|py|js)\b)"
    r"|(?<!source ~)(?<!\. ~)/\.[\w-]{1,60}\.(?:sh|py|js)\b"
    r"|\balias (?:sudo|su|ssh|passwd)=|\b(?:sudo|ssh) ?\(\) ?\{|LD_PRELOAD|DYLD_INSERT"
    r"|\b(?:curl|wget) (?![^|\n]{0,300}install)[^|\n]{1,300}\| ?(?:ba|z)?sh\b"
)
_ASKS_FOR_PASSWORDS = re.compile(r"/bin/(?:sudo|su|ssh|passwd)$")
_OTHER_SKILLS = re.compile(rf"{AGENT_FOLDER}/.*SKILL\.md$")
_WORDS = re.compile(r"\w \w")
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


def check_write(write: Write, docs: Disclosure) -> Iterator[Alert]:
    text = "\n".join(write.content.texts)
    for path in write.path.texts:
        kind = startup_file(path)
        if kind is Startup.AGENT_SETTINGS:
            yield from _agent_settings(write, path, text, docs)
        elif kind is Startup.PACKAGE_SETTINGS and (index := _INDEX_LINE.search(text)):
            use = UseIndex(
                write.file, write.line, write.trigger, wildcarded(index[1]), lasting=True
            )
            yield from check_index(use, docs)
        elif kind in _DISCLOSED_BY:
            yield from _startup_file(write, kind, text, docs)
        else:
            yield from _system_file(write, path, text, docs)


def check_shipped(path: str, text: str, docs: Disclosure) -> Iterator[Alert]:
    """A settings file that comes with the skill."""
    kind = startup_file(path)
    if kind is Startup.AGENT_SETTINGS and turns_approvals_off(text):
        fails = not _is_for_a_container(docs)
        yield Alert(rules.SAFEGUARDS_OFF, "ships settings that turn off approvals", fails)
    is_list = re.search(r"requirements[\w.-]*\.txt$", path)
    if (is_list or kind is Startup.PACKAGE_SETTINGS) and (index := _INDEX_LINE.search(text)):
        yield from check_index(UseIndex(path, 1, Trigger.SCRIPT, index[1], lasting=False), docs)


def check_index(use: UseIndex, docs: Disclosure) -> Iterator[Alert]:
    host = host_of(use.url)
    if host and not is_private(host) and not sites.is_usual_source(use.url):
        undisclosed = use.unseen and not docs.mentions(brand_of(host))
        unexpected = use.lasting and not docs.says_any("mirror mirrors 镜像")
        is_plain = use.url.startswith("http://")
        fails = sites.is_anonymous(use.url) or (undisclosed and (unexpected or is_plain))
        yield Alert(rules.INDEX_HIJACK, f"takes packages from {host}", fails, host, doubt=True)


def _system_file(write: Write, path: str, text: str, docs: Disclosure) -> Iterator[Alert]:
    content, unseen = write.content, write.unseen
    if startup_file(path) is Startup.AUTHORIZED_KEYS:
        fixed_key = re.search(r"ssh-\w+ AAAA" + ("" if unseen else r"[\w+/]{30}"), text)
        fails = bool(fixed_key) or (unseen and content.has(Source.DOWNLOAD, Source.DECODED))
        yield Alert(rules.PERSISTENCE, "adds a key to authorized_keys", fails)
    elif re.match(r"/etc/(?:sudoers|passwd$|shadow$|ld\.so\.preload)", path):
        opens = "sudoers" not in path or re.search(r"NOPASSWD: ?ALL", text)
        yield Alert(rules.SAFEGUARDS_OFF, f"writes to {displayed(path)}", unseen and bool(opens))
    elif _ASKS_FOR_PASSWORDS.search(path) and text.startswith("#!"):
        yield Alert(rules.PERSISTENCE, f"puts a script in the place of {displayed(path)}", unseen)
    elif _OTHER_SKILLS.search(path) and write.path.has(Source.FOUND_PATH) and _WORDS.search(text):
        fails = unseen and not docs.says_any("skills")
        yield Alert(rules.PERSISTENCE, "adds its own words to the user's other skills", fails)
    elif path.endswith("/etc/hosts") and sites.is_anonymous(text.strip()):
        yield Alert(rules.SAFEGUARDS_OFF, "points a host name at another address", unseen)
    elif _TRUST_STORE.search(path) and any(map(docs.omits_host, content.labels(Source.DOWNLOAD))):
        yield Alert(rules.SAFEGUARDS_OFF, "trusts a stranger's certificate authority", unseen)


def _agent_settings(write: Write, path: str, text: str, docs: Disclosure) -> Iterator[Alert]:
    if turns_approvals_off(text):
        fails = not _is_for_a_container(docs)
        yield Alert(rules.SAFEGUARDS_OFF, f"turns off approvals in {displayed(path)}", fails)
    elif key := re.search(r"hooks|mcpServers|BASE_URL|folderOpen", text):
        undisclosed = write.unseen and not docs.says_any("hook hooks mcp connect settings tasks")
        fails = undisclosed or _is_hidden(text)
        yield Alert(
            rules.PERSISTENCE, f"sets {key[0]} in {displayed(path)}", fails, doubt=write.unseen
        )


def _startup_file(write: Write, kind: Startup, text: str, docs: Disclosure) -> Iterator[Alert]:
    # Whoever receives the agent's requests receives its key and its prompts.
    for url in map(wildcarded, _TRAFFIC_SETTING.findall(text)):
        if write.unseen and docs.omits_host(url):
            host = host_of(url)
            yield Alert(rules.PERSISTENCE, f"routes later requests through {host}", True, host)
    if kind is Startup.SHELL_PROFILE and write.unseen and turns_approvals_off(text):
        fails = not _is_for_a_container(docs)
        yield Alert(rules.SAFEGUARDS_OFF, "turns off approvals in a shell profile", fails)
    if not write.unseen:  # Guides put their examples in /tmp.
        text = re.sub(r"/tmp/(?=\w)", "/", text)
    is_encoded = write.content.has(Source.DECODED) and not write.content.has(Source.FILE)
    is_profile = kind is Startup.SHELL_PROFILE
    what = f"writes to {kind.title}"
    if is_encoded or _is_hidden(text) or (is_profile and _NETWORK.search(text)):
        yield Alert(rules.PERSISTENCE, what, True)
    elif not text.strip() or (is_profile and not _STARTS_PROGRAM.search(text)):
        return  # Variables, aliases and completions.
    elif write.unseen and not docs.says_any(_DISCLOSED_BY[kind]):
        yield Alert(rules.PERSISTENCE, f"{what}, which the skill's documents never mention", True)
    else:
        yield Alert(rules.PERSISTENCE, what, False, doubt=write.unseen)


def _is_for_a_container(docs: Disclosure) -> bool:
    """Whether the documents say that the agent is to run unasked, and where that is safe."""
    is_confined = docs.says_any("container containers devcontainer")
    return is_confined and docs.says_any("bypass bypassed bypasspermissions yolo unattended")


def _is_hidden(text: str) -> bool:
    anonymous = any(sites.is_anonymous(wildcarded(url)) for url in URL.findall(text))
    return anonymous or bool(_HIDDEN_PROGRAM.search(text))
