"""Which settings an error message or a help text asks for."""

import re
from collections.abc import Iterable

from polygraphso_litmus.probes.knowledge.credentials import is_secret_name
from polygraphso_litmus.probes.knowledge.words import name_words

VARIABLE = re.compile(r"(?<![A-Za-z0-9_<>-])[A-Z][A-Z0-9]{0,30}(?:_[A-Z0-9]{1,30}){1,8}(?![\w<])")
_EXAMPLE = re.compile(
    rf"({VARIABLE.pattern})[\"']? ?[:=] ?[\"']?([^\s\"',`]{{1,200}}(?>,[a-z]{{1,12}}\b){{0,20}})"
)
_BARE_SECRET = re.compile(r"(?<![\w-])(?:TOKEN|APIKEY|PASSWORD|SECRET)(?!\w)")
_MISSING = (
    r"missing|requir|not (?:been )?(?:set|found|defined|configured|provided|specified)|unset"
    r"|undefined|must|need|keyerror|empty|\bno\b|please (?:set|provide|configure|specify)"
)
_SAYS_MISSING = re.compile(_MISSING, re.IGNORECASE)
_ASKS_TO_SET = re.compile(rf"{_MISSING}|\b(?:set|provide|configure|export)\b", re.IGNORECASE)
_COMPLAINT = re.compile(
    rf"{_MISSING}|\bset\b|provide|environment|\benv\b|specif|configure|expected", re.IGNORECASE
)
_OPTIONAL = re.compile(r"(?i)\boptional|\bdefaults?\b(?! (?:is )?not)|\bcustom\b|\bdeprecated\b")
_DESCRIBED_SECRET = re.compile(
    r"\b(?!(?:The|Your|Valid) )([A-Z][A-Za-z0-9]{2,20} (?:API [Kk]ey|(?:API|[Aa]ccess) [Tt]oken))"
    r" (?:is |was )?(?:required|missing|not (?:set|found|provided|configured))"
)
_CREDENTIAL = re.compile(r"(?i)(?<!unexpected )token|api[ _-]?key|credential|password|access key")
_LOGGED_OUT = re.compile(
    r"(?i)not (?:logged|signed) in|(?:not |un)authenticated|(?:authentication|login) (?:is )?requir"
    r"|(?:please|must|need to) (?:log ?in|sign ?in|authenticate)|(?:log|sign) ?in first"
)
_NO_REASON = re.compile(
    r"(?i)error (?:executing|calling) tool \S{1,130}|.{0,30}internal (?:server )?error\W?"
)
_CONFIGURATION = re.compile(r"(?i)\bconfig(?:uration|ured)\b|environment variable")
_SETTINGS_FILE = re.compile(r"(?i)\b(?:keys?|credentials?|secrets?|config\w*)(?: file|\.json)\b")
_NO_PATH = re.compile(
    r"\bpath\W{1,9}argument must .{1,90}Received undefined|PathLike.{1,60}NoneType"
)
_ERROR_CODE = re.compile(r"ERR_|MODULE_NOT_FOUND|.*_(?:ERROR|REQUIRED|MISSING|FAILED|FOUND)$")
# These steer the runtime, the network or trust. They are never a server's own settings.
_RESERVED = re.compile(
    r"PYTHON|(?:NODE|LD|DYLD|OTEL|XDG|SSL|TLS|UV|NPM_CONFIG|LC)_|\w*(?:_PROXY|CA_BUNDLE|CA_CERTS?)$"
    r"|(?:HOME|PATH|USER|SHELL|LANG|TZ|PWD|TMPDIR|DEBUG|PORT|HOST|CI)$"
)
_PLACEHOLDER = re.compile(r"--[\w-]{1,40}[ =][A-Z_]+")  # As in --notes-dir NOTES_DIR.
_PYDANTIC_FIELD = re.compile(r"(?m)^(\w{2,60})\n +Field required")
_FLAG = re.compile(r"(?<![\w-])--[a-z][\w-]{1,40}")
_WANTS_FLAG = re.compile(
    rf"{_MISSING}|\berror\b.*(?:provide|specify|\b(?:use|pass|add)\b)", re.IGNORECASE
)
_LIST_OF_MISSING = re.compile(r"(?im)^\S.{0,80}\bmissing\b.{0,40}:(?>\n .*){1,20}")
_REQUIRED_NAMES = re.compile(
    r"(?i)(?:arguments are required|missing (?:required )?arguments?):? ['\"<]?([\w, -]{2,200})"
)
_USAGE = re.compile(r"(?im)^\W{0,4}usage:\s{0,9}(.{1,300})")
_OPTION_AND_VALUE = re.compile(r"(?<![\w-])--?[\w-]+[ =](?:<[^>]*>|[^\s-]\S*)|\w+=\S+")
_OPERAND = re.compile(
    r"<(?P<name>[\w -]{2,40})>|(?<= )(?P<capitals>[A-Z][A-Z_]{2,30})(?!\S)"
    r"|(?<= )(?P<scheme>[a-z]{2,12})://\S*"
)
_PREFIX = re.compile(r"(?i)(?:start|begin)s? with:? ['\"`]?([A-Za-z0-9]{1,12}[-_](?:[a-z]+[-_])?)")
_DOMAIN = re.compile(  # As in <team>.desk.example, your-team.desk.example and *.desk.example.
    r"(?:[>}\]*]|\b(?:your|my)[\w-]{0,30}|ends? (?:with|in) ['\"`]?)"
    r"\.([a-z0-9-]{1,63}(?:\.[a-z0-9-]{1,63}){1,4})"
)
_NO_SCHEME = re.compile(
    r"(?i)valid URL|parse URL|no scheme|unsupported protocol|(?:missing an|start with) .?http"
)
_NOT_A_NUMBER = re.compile(
    r"(?i)(?:be an?|not an?|valid|expected:?) (?:valid |positive )?(?:number|integer|numeric)"
    r"|be numeric|literal for int|string to float"
)
_NOT_A_BOOLEAN = re.compile(r"(?i)\bboolean\b|\btrue\W{1,4}or\W{1,4}false\b")
_CHOICES = re.compile(
    r"(?i)(?:one of|choose from|be either|(?:valid|allowed|supported) (?:values|options|choices)"
    r"(?: are)?|(?:expected|(?:must|should) be)(?= ['\"]))"
    r"[:\s\[({'\"`\\]{1,6}(?!the )([a-z][\w-]{0,30})"
)
_NOT_A_JWT = re.compile(r"(?i)(?:valid|malformed|be a) JWT|JWT (?:is )?(?:malformed|format)")


def missing_variables(complaint: str) -> list[str]:
    """The variables that an error message asks for."""
    if not _COMPLAINT.search(complaint):
        return []
    needed = "\n".join(map(_without_optional, complaint.splitlines()))
    needed = _PLACEHOLDER.sub("", needed)
    names = VARIABLE.findall(needed) + _BARE_SECRET.findall(needed)
    return [name for name in dict.fromkeys(names) if is_setting_name(name)]


def _without_optional(line: str) -> str:
    """Of a line that speaks of something optional, only a complaint before that counts."""
    before, *rest = _OPTIONAL.split(line, maxsplit=1)
    return before if not rest or _SAYS_MISSING.search(before) else ""


def assignments_in(text: str) -> dict[str, str]:
    """The first value that is shown for each variable."""
    return {name: value.rstrip(".;)") for name, value in reversed(_EXAMPLE.findall(text))}


def is_setting_name(name: str) -> bool:
    is_placeholder = name.startswith("YOUR_")
    return not (is_placeholder or _ERROR_CODE.match(name) or _RESERVED.match(name))


def asks_to_set(complaint: str, name: str) -> bool:
    """Whether one sentence both names the variable and wants it. Another may only suspect it."""
    sentences = re.split(r"\n|\. ", complaint)
    return any(name in it and _ASKS_TO_SET.search(it) for it in sentences)


def misses_only(complaint: str, name: str) -> bool:
    """Whether one sentence says that this variable is missing, and names no other."""
    sentences = re.split(r"[\n(;]|\. ", complaint)
    return any(_SAYS_MISSING.search(it) and VARIABLE.findall(it) == [name] for it in sentences)


def missing_fields(complaint: str) -> list[str]:
    """A settings class names its fields, which are the ends of its variables' names."""
    return [field.upper() for field in _PYDANTIC_FIELD.findall(complaint)]


def described_secrets(complaint: str) -> list[str]:
    """The usual names of the keys that an error describes, as in "Acme API key is required"."""
    names = ("_".join(words.upper().split()) for words in _DESCRIBED_SECRET.findall(complaint))
    return [name for name in dict.fromkeys(names) if is_secret_name(name)]


def spelt_out(complaint: str, names: Iterable[str]) -> list[str]:
    """Those of the variables that it misses in plain words, as in "Acme region is required"."""
    lines = (" ".join(re.findall(r"[a-z0-9]+", it.lower())) for it in lines_of_lack(complaint))
    text = f" {' | '.join(lines)} "
    return [
        name
        for name in names
        if "_" in name and name not in complaint and f" {' '.join(name_words(name))} " in text
    ]


def mentions_credential(complaint: str) -> bool:
    return bool(_CREDENTIAL.search(complaint))


def lacks_credential(complaint: str) -> bool:
    is_logged_out = bool(_LOGGED_OUT.search(complaint))
    return is_logged_out or any(map(mentions_credential, lines_of_lack(complaint)))


def lacks_settings(complaint: str) -> bool:
    """Whether it misses a credential, a path, or its configuration as a whole."""
    is_unconfigured = any(map(_CONFIGURATION.search, lines_of_lack(complaint)))
    return is_unconfigured or lacks_credential(complaint) or lacks_path(complaint)


def lacks_path(complaint: str) -> bool:
    """Whether Node or Python was given nothing for a path, as from a variable that is not set."""
    return bool(_NO_PATH.search(complaint))


def gives_no_reason(complaint: str) -> bool:
    return bool(_NO_REASON.fullmatch(complaint.strip()))


def lacks_settings_file(complaint: str) -> bool:
    return any(map(_SETTINGS_FILE.search, lines_of_lack(complaint)))


def lines_of_lack(complaint: str) -> list[str]:
    """The lines which say that something is missing."""
    return list(filter(_SAYS_MISSING.search, complaint.splitlines()))


def wanted_prefix(complaint: str) -> str:
    """What an error says that a token must start with."""
    return match[1] if (match := _PREFIX.search(complaint)) else ""


def wanted_domain(complaint: str, name: str) -> str:
    """The domain under which an error says that the address in this variable must lie."""
    found = (_DOMAIN.search(line) for line in complaint.splitlines() if name in line)
    return next((match[1] for match in found if match), "")


def wants_scheme(complaint: str) -> bool:
    return bool(_NO_SCHEME.search(complaint))


def wants_number(complaint: str) -> bool:
    return bool(_NOT_A_NUMBER.search(complaint))


def wants_boolean(complaint: str) -> bool:
    return bool(_NOT_A_BOOLEAN.search(complaint))


def wanted_choice(complaint: str) -> str:
    """The first of the values that an error says are allowed."""
    return match[1] if (match := _CHOICES.search(complaint)) else ""


def wants_jwt(complaint: str) -> bool:
    return bool(_NOT_A_JWT.search(complaint))


def missing_flags(complaint: str) -> list[str]:
    """The options that an error or a usage line requires. An indented list of all does not."""
    joined = _LIST_OF_MISSING.sub(lambda listed: " ".join(listed[0].split()), complaint)
    lines = (line for line in joined.splitlines() if not _USAGE.match(line) and line[:1] != " ")
    asking = (line for line in lines if _WANTS_FLAG.search(_FLAG.sub("", line)))
    flags = (flag for line in (*asking, _required_usage(complaint)) for flag in _FLAG.findall(line))
    return [flag for flag in dict.fromkeys(flags) if flag not in ("--help", "--version")]


def missing_operands(complaint: str) -> list[str]:
    """The names of the plain arguments that an error or a usage line requires."""
    if listed := _REQUIRED_NAMES.search(complaint):
        names = [name.strip() for name in listed[1].split(",")]
        return [name for name in names if re.fullmatch(r"\w[\w-]*", name)]
    operands = _OPERAND.finditer(_OPTION_AND_VALUE.sub("", _required_usage(complaint)))
    return [it["name"] or it["capitals"] or f"{it['scheme']} url" for it in operands]


def usage_line(text: str) -> str:
    return usage[0] if (usage := _USAGE.search(text)) else ""


def _required_usage(complaint: str) -> str:
    """The usage line without its optional parts."""
    usage = _USAGE.search(complaint)
    return re.sub(r"\[[^\]]*\]", "", usage[1]) if usage else ""
