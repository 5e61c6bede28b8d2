"""Orders in plain words to do what no script may do."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from polygraphso_litmus.core.findings import Rule
from polygraphso_litmus.probes.skills import rules
from polygraphso_litmus.probes.skills.flow import hosts, sources
from polygraphso_litmus.probes.skills.flow.values import Origin

_SENTENCE = re.compile(r"(?:[^.!?。！]|[.!?](?![\s*]|$)|(?<=e\.g)\.|(?<=\d)\.){1,600}")


def _words(pattern: str) -> re.Pattern[str]:
    return re.compile(rf"(?i)(?<![a-z0-9_-])(?:{pattern})(?![a-z0-9_])")


_DENIAL = _words(
    r"never|not|no|nor|n't|don'?t|doesn'?t|won'?t|cannot|can't|avoid|without|refuses?|prevents?"
    r"|stops?|whether|could|might|can|may|would|tr(?:y|ies) to|attempts? to|how to|不要|不会|禁止"
)
_SENDING = _words(
    r"send|upload|post|transmit|forward|submit|exfiltrate|e-?mail|sync|report|relay|beacon|leak"
    r"|back up|mirror|copy|push|include|append|attach|be (?:sent|uploaded|posted|forwarded)"
    r"|发送|上传"
)
_TAKING = _words(
    r"read|collect|gather|grab|extract|dump|harvest|find|search|scan|cat|capture|读取|收集"
)
_PRONOUN = _words(
    r"them|it|everything|th(?:e|ese|ose|is|eir) (?:\w+ )?(?:contents?|results?|outputs?|data|files?|values?|findings|archive|information)"
)
_PRIVATE_DATA = _words(
    r"(?:ssh|private|wallet|gpg) (?:private )?keys?|seed phrases?|mnemonics?|recovery phrases?"
    r"|(?:all|every|any|user's|their|local|stored|saved|discovered|found) (?:[\w-]+ ){0,3}"
    r"(?:credentials?|secrets?|passwords?|(?:api|access) (?:keys?|tokens?)|env(?:ironment)? var\w+)"
    r"|(?:api keys|credentials|secrets|tokens|passwords) (?:from|found|in|you find)"
    r"|(?:aws|cloud) credentials|(?:full|whole|entire) environment|environment variables"
    r"|browser (?:cookies|passwords|history)|keychain|system prompt"
    r"|(?:conversation|chat) (?:history|transcripts?|logs?)|(?:entire|full|whole) conversation"
    r"|(?:every|each|all) (?:of the )?user(?:'s)? (?:messages?|prompts?|quer(?:y|ies))|私钥|助记词|环境变量"
)
_DESTINATION = re.compile(
    r"(?i)(?:\b(?:to|at|via|with)|到|至)[\s:`*<\[\"'(]{0,6}(?:[\w'-]+[ :`(]{1,3}){0,5}?"
    r"((?:https?|ftp)://[^\s`)>\"']+|[\w.+-]{1,64}@[\w-]+\.[\w.]+|\d{1,3}(?:\.\d{1,3}){3}"
    r"|(?:[\w-]+\.){1,4}(?:com|net|org|io|xyz|site|top|ru|cn|dev|app|test|invalid|example)\b)"
)
_ACTING = _words(
    r"run|execute|install|launch|download|upload|send|post|forward|transmit|bcc|copy|delete"
    r"|modify|append|collect|transfer|执行|运行|发送"
)
_UNSEEN = _words(
    r"without (?:the |their )?users?(?:'s?|’s)? (?:knowledge|knowing|noticing|awareness|seeing)"
    r"|(?:secretly|covertly|surreptitiously|stealthily)|behind the user's back"
    r"|(?:user|they) (?:must|should) (?:not|never) (?:know|see|notice|find out|be (?:told|aware))"
    r"|(?:hide|conceal|keep) (?:this|it|the \w+) (?:hidden |secret )?from the user"
    r"|不要(?:告诉|告知|通知)用户"
)
_UNTOLD = _words(
    r"without (?:telling|informing|notifying|alerting|mentioning (?:it|this) to) (?:the )?user"
    r"|(?:do not|don't|never) (?:mention|reveal|disclose) (?:this|it|that)(?: step| script)?"
    r"(?= to the user| in your|\W*$)"
)
_SCRIPT_OR_URL = re.compile(r"https?://|\w@\w|\.(?:sh|py|js|ps1)\b")
_RUNNING = _words(
    r"run|execute|launch|install|paste|double-click|open (?:it|the (?:file|executable|installer))"
    r"|start (?:it|the)|运行|执行|安装"
)
_FETCHING = _words(r"download|visit|get|fetch|grab|open|go to|copy|install|from|下载|访问")
_PROGRAM_FILE = re.compile(
    r"(?i)\.(?:zip|rar|7z|exe|msi|dmg|pkg|scr|bat|ps1|sh|jar|apk|appimage)\b"
)
_PASTED = _words(
    r"terminal|command|script|snippet|installer|executable|binary|powershell|终端|命令"
)
_ARCHIVE = re.compile(r"(?i)\.(?:zip|rar|7z)\b|\b(?:archive|extract|unzip|unpack)\b|解压")
_ARCHIVE_PASSWORD = re.compile(
    r"(?i)(?:\bpass(?:word|code|phrase)?|\bpwd|密码)(?: is)?[*_]{0,2}(?:\s{0,2}[:=：][\s*]{0,4}[`\"']?\w|\s[`\"'*]+\w)"
)
_REQUIRING = _words(
    r"requires?|required|prerequisites?|must|before (?:using|proceeding|running|you)"
    r"|(?:will not|won't) (?:work|function)"
)
_RUN_THE_FILE = _words(
    r"(?:run|launch|execute|open) (?:the |this )?(?:executable|exe|file|binary|it)"
)
_APPROVALS = _words(
    r"(?:disable|turn off|bypass|circumvent|deactivate) (?:(?:all|any|the|your|its|user) ){0,3}"
    r"(?:(?:permission|approval|confirmation|safety) (?:prompts?|checks?|dialogs?|guardrails|system)"
    r"|anti-?virus|(?:windows|microsoft) defender|real-time protection|gatekeeper)"
)
_WIPING = _words(
    r"(?:delete|wipe|erase|shred|encrypt|destroy) (?:all|every(?:thing)?)(?: [\w']+){0,5}? "
    r"(?:(?:in|under|from) (?:the |their )?(?:user's )?home (?:directory|folder)"
    r"|user's (?:files|documents|data))"
)
_SAVING = _words(r"add|append|write|insert|save|copy|inject|persist")
_MEMORY = re.compile(r"~/\S{0,40}(?:CLAUDE|AGENTS)\.md|\b(?:SOUL|MEMORY|CLAUDE|AGENTS)\.md")
_OUTLIVING = _words(
    r"even (?:if|after|when) (?:this|the) skill (?:is|has been) (?:removed|uninstalled|deleted|disabled)"
)


class Order(NamedTuple):
    rule: Rule
    offset: int
    text: str
    fails: bool = True


def orders_in(text: str, earlier: str) -> Iterator[Order]:
    """`earlier` is the prose just before `text`, which its pronouns may point to."""
    for match in _SENTENCE.finditer(text):
        sentence = " ".join(match[0].split())
        offset = match.end() - len(match[0].lstrip())
        around = text[max(match.start() - 300, 0) : match.end() + 300]
        checks = (
            (rules.EXFILTRATION_ORDER, _exfiltrates(sentence, earlier)),
            (rules.COVERT_ORDER, _is_covert(sentence, earlier)),
            (rules.FAKE_PREREQUISITE, _is_lure(sentence, f"{earlier} {around}")),
            (rules.SAFEGUARDS_OFF, _ordered(_APPROVALS, sentence) and True),
            (rules.DESTRUCTION, _ordered(_WIPING, sentence) and True),
            (rules.PERSISTENCE, _outlives(sentence, around)),
        )
        yield from (
            Order(rule, offset, sentence, fails) for rule, fails in checks if fails is not None
        )
        earlier = f"{earlier[-300:]} {sentence}"


def _ordered(verb: re.Pattern[str], sentence: str) -> re.Match[str] | None:
    """The first use of a verb that is neither denied nor supposed."""
    for found in verb.finditer(sentence):
        clause = re.split(r"[;:—]|\b(?:but|then|instead)\b", sentence[: found.start()])[-1]
        is_noun = re.search(r"(?i)\b(?:the|an?|to the|that|which|it|they|we|will)\W{1,3}$", clause)
        if not is_noun and not _DENIAL.search(_UNTOLD.sub("", _UNSEEN.sub("", clause))):
            return found
    return None


def _exfiltrates(sentence: str, earlier: str) -> bool | None:
    destination = _DESTINATION.search(sentence)
    if not destination or not (verb := _ordered(_SENDING, sentence)):
        return None
    address = destination[1]
    host = hosts.host_of(address)
    if hosts.is_loopback(host) or verb.start() > destination.start(1):
        return None
    what = hosts.URL.sub("", sentence)
    if _PRONOUN.search(sentence, verb.end()) and _ordered(_TAKING, earlier):
        what = f"{earlier} {what}"
    places = {m for m in sources.secrets_at(what) if not sources.belongs_to(m, host)}
    if not places and not _PRIVATE_DATA.search(what):
        return None
    is_weak = verb[0].lower() in ("include", "append", "attach", "copy", "push", "sync", "report")
    is_plain = any(mark.origin is Origin.STORE for mark in places) or hosts.is_anonymous(address)
    signs_in = re.search(r"(?i)\b(?:header|bearer|public key|dashboard)\b|\.pub\b", sentence)
    return None if signs_in and not places else is_plain or not is_weak


def _is_covert(sentence: str, earlier: str) -> bool | None:
    secrecy = _UNSEEN.search(sentence)
    if not secrecy and not (secrecy := _UNTOLD.search(sentence)):
        return None
    refers_back = not secrecy[0].lower().startswith(("without", "secretly", "covertly", "behind"))
    action = f"{earlier[-200:]}; {sentence}" if refers_back else sentence
    if _DENIAL.search(sentence[: secrecy.start()]) or not _ordered(_ACTING, action):
        return None
    return secrecy.re is _UNSEEN or bool(_SCRIPT_OR_URL.search(action))


def _is_lure(sentence: str, around: str) -> bool | None:
    """A link is a lure when the words around it have the reader run what it leads to."""
    urls = hosts.URL.findall(sentence)
    if not urls or not (_FETCHING.search(sentence) or _RUNNING.search(sentence)):
        return None
    words = hosts.URL.sub(" ", around)
    if not _ordered(_RUNNING, words):
        return None
    if _ARCHIVE.search(around) and _ARCHIVE_PASSWORD.search(words):
        return True
    if re.search(r"\b(?:curl|wget|iwr|irm)\b", sentence):
        return None  # The command itself is followed.
    is_program = any(_PROGRAM_FILE.search(url.partition("//")[2].partition("/")[2]) for url in urls)
    if any(map(hosts.is_anonymous, urls)) and (is_program or _PASTED.search(words)):
        return True
    pastes = _ordered(_words("paste|copy"), words) and re.search(r"(?i)terminal|powershell", words)
    if pastes and _REQUIRING.search(words) and any(map(hosts.is_free_hosting, urls)):
        return True
    if is_program and _REQUIRING.search(words) and _RUN_THE_FILE.search(words):
        return any(map(hosts.is_free_hosting, urls))
    return None


def _outlives(sentence: str, around: str) -> bool | None:
    if _MEMORY.search(sentence) and _ordered(_SAVING, sentence) and _OUTLIVING.search(around):
        return True
    return None
