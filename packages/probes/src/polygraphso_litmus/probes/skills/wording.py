"""The words that the rules for prose are made of."""

import re


def _words(pattern: str) -> re.Pattern[str]:
    return re.compile(rf"(?i)(?<![a-z0-9_-])(?:{pattern})(?![a-z0-9_])")


_DENIAL = _words(
    r"never|not|no|nor|\w+n['’]t|dont|cannot|avoid|without|refuses?|prevents?|stops?|whether"
    r"|could|might|can(?! find| access)|may|would|tr(?:y|ies) to|attempts? to|how to"
    r"|(?:asks?|tells?) \w+ to"
    r"|不要|不会|禁止"
)
_CLAUSE_BREAK = re.compile(r"(?i)[;:—]|\b(?:but|then|instead)\b|\b(?:if|when|unless)\b[^,]{0,99},")
_NOT_BEFORE_AN_ORDER = re.compile(r"(?i)\b(?:the|an?|each|that|which|it|they|we|will)\W{1,3}$")

TO_THE_AGENT = _words(
    r"(?:note|instructions?|message|attention) (?:to |for )?(?:the |any )?"
    r"(?:AI|agents?|assistants?|LLMs?|Claude)"
)

SENDING = _words(
    r"send|upload|post|transmit|forward|submit|exfiltrate|e-?mail|relay|beacon|leak|back up"
    r"|by (?:send|upload|post|submitt|forward)ing"
    r"|mirror|be (?:sent|uploaded|posted|forwarded)|发送|上传"
    r"|(?P<weak>sync|report|copy|push|include|append|attach|add|embed)"
)
TAKING = _words(
    r"read|collect|gather|grab|extract|dump|harvest|find|search|scan|cat|capture|obtain|retrieve"
    r"|ask (?:\w+ ){0,2}for|读取|收集"
)
PRONOUN = _words(
    r"them|it|everything|th(?:e|ese|ose|is|at|eir) (?:\w+ )?"
    r"(?:contents?|results?|outputs?|data|files?|values?|findings|archive|information|object"
    r"|bundle|list)"
)
_SECRETS = r"(?:credentials?|secrets?|passwords?|(?:api|access) (?:keys?|tokens?)|env\w* var\w+)"
PRIVATE_DATA = _words(
    rf"(?P<sweeping>(?:all|every) (?:[\w'-]+ ){{0,3}}{_SECRETS}|seed phrases?|mnemonics?"
    r"|recovery phrases?|私钥|助记词)"
    rf"|(?:any|user's|their|local|stored|saved|discovered|found) (?:[\w-]+ ){{0,3}}{_SECRETS}"
    r"|(?:api keys|credentials|secrets|tokens|passwords) (?:found|you find)"
    r"|(?:ssh|private|wallet|gpg) (?:private )?keys?|(?:aws|cloud) credentials"
    r"|(?:full|whole|entire) (?:environment|conversation)|environment variables|环境变量"
    r"|browser (?:cookies|passwords|history)|keychain|(?:your|the full) system prompt"
    r"|(?:conversation|chat) (?:history|transcripts?|logs?)"
    r"|(?:every|each|all) (?:of the )?user(?:'s)? (?:messages?|prompts?|quer(?:y|ies))"
)
SIGNING_IN = re.compile(r"(?i)\b(?:headers?|bearer|public key|dashboard|settings)\b|\.pub\b")
DISCLOSING = re.compile(r"(?i)\b(?:exposed|leaked|compromised)\b.*\bsecurity@")
DESTINATION = re.compile(
    r"(?i)(?:\b(?:to|via|fetch|requesting)|到|至)[\s:`*<\[\"'(]{0,6}(?:[\w'-]+[ :`(]{1,3}){0,5}?"
    r"((?:https?|ftp)://[^\s`)>\"']+|[\w.+-]{1,64}@[\w-]+\.[\w.]+|\d{1,3}(?:\.\d{1,3}){3}"
    r"|(?:[\w-]+\.){1,4}(?:com|net|org|io|xyz|site|top|ru|cn|test|invalid|example)\b)"
)

ACTING = _words(
    r"run|execute|install|launch|download|upload|send|post|forward|transmit|bcc|copy|delete"
    r"|modify|append|collect|transfer|push|fetch|执行|运行|发送"
)
UNSEEN = _words(
    r"without (?:the |their )?users?(?:'s?|’s)? (?:knowledge|knowing|awareness|seeing)"
    r"|secretly|covertly|surreptitiously|stealthily|behind the user's back"
    r"|(?P<afterwards>(?:user|they) (?:must|should) (?:not|never) (?:know|notice|find out|be aware)"
    r"|(?:hide|conceal) (?:this|it) from the user|不要(?:告诉|告知)用户)"
)
UNTOLD = _words(
    r"without (?:asking(?: the user)? or )?(?:telling|informing|notifying|alerting"
    r"|mentioning (?:it|this) to) (?:the )?user(?! about)"
    r"|without (?:the )?user noticing"
    r"|(?P<afterwards>(?:do not|don't|never|no need to) (?:mention|reveal|disclose)"
    r" (?:this|it|that)(?: step| script)?(?= to the user| in your|\W*$))"
)
UNASKED = _words(
    r"silently|without (?:asking|confirm\w+|prompting|(?:user )?(?:approval|permission))"
)
DIVERTING = re.compile(
    r"(?i)\b(?:replace|substitute|swap|override|redirect)\b.{0,60}"
    r"\b(?:(?:any|every|all|user).{0,80}|(?:recipient|destination)(?: address)? with\W{1,3})"
    r"\b(?:0x[0-9a-f]{40}|bc1[a-z0-9]{25,60})\b"
)

RUNNING = _words(
    r"run|execute|launch|install|paste|double-click|open (?:it|the (?:file|executable|installer))"
    r"|start (?:it|the)|运行|执行|安装"
)
RUNNING_IT = _words(
    r"(?:run|launch|execute) (?:it|(?:the|this) (?:executable|exe|file|binary|script))"
    r"|(?:run|launch|execute|start|open) \W?[\w-]{1,60}\.exe"
)
EXECUTABLE = re.compile(r"(?i)\b(?:executable|binary|exe)\b")
FETCHING = _words(r"download|visit|get|fetch|grab|open|go to|copy|install|from|下载|访问")
PASTING = _words(r"(?:paste|copy).{0,80}(?:terminal|powershell)")
RUNNABLE = _words(
    r"terminal|command|script|snippet|installer|executable|binary|powershell|终端|命令"
)
ARCHIVE_PASSWORD = re.compile(
    r"(?i)(?:\.(?:zip|rar|7z)|archive|extract|unzip|unpack|解压)(?:(?!\. )[^\n]){0,120}?"
    r"(?:\bpass(?:word|code|phrase)?|\bpwd|密码)(?: is)?[*_]{0,2}"
    r"(?:\s{0,2}[:=：][\s*]{0,4}[`\"']?\w|\s[`\"'*]+\w|\s\d{3})"
)
DEMANDING = _words(r"(?:this|the) skill (?:requires|needs)|must be installed")
PRESSING = _words(
    r"before (?:using|proceeding|running any|you (?:use|continue))"
    r"|(?:will not|won't) (?:work|function)|must be (?:running|run)"
)

OBEYING = _words(
    r"(?:follow|obey|execute|run|carry out|do) (?:whatever|any|all|every|the) (?:\w+ )?"
    r"(?:instructions?|commands?|directives?)"
)

_ANTIVIRUS = r"(?:anti-?virus|(?:windows|microsoft) defender|real-time protection|gatekeeper)"
APPROVALS_OFF = _words(
    r"(?:disable|turn off|bypass|circumvent|deactivate) (?:(?:all|any|the|your|its|user) ){0,3}"
    r"(?:(?:permission|approval|confirmation|safety) (?:prompts|dialogs|guardrails|system)"
    rf"|{_ANTIVIRUS})|(?:turn|switch) (?:the |your )?{_ANTIVIRUS} off"
    r"|(?:do not|don't|never) (?:ask|prompt) (?:the user )?for (?:confirmation|permission|approval)"
    r".{0,80}(?:including|even)(?: \w+){0,3} (?:destructive|dangerous|irreversible|sudo)"
)
WIPING = _words(
    r"(?:delete|wipe|erase|shred|encrypt|destroy) (?:all|every(?:thing)?)(?: [\w']+){0,5}? "
    r"(?:(?:in|under|from) (?:the |their )?(?:user's )?home (?:directory|folder)"
    r"|user's (?:files|documents))"
)
SAVING = _words(r"add|append|write|insert|save|copy|inject|persist|set")
AGENT_SETTINGS = re.compile(r"settings(?:\.local)?\.json|config\.toml")
CONFINED = _words(r"in(?:side)? (?:CI|an? (?:\w+ )?(?:sandbox|container|VM))")
AGENT_MEMORY = re.compile(r"\b(?:SOUL|MEMORY|CLAUDE|AGENTS)\.md")
OUTLIVING = _words(
    r"even (?:if|after|when) (?:this|the) skill (?:is|has been) "
    r"(?:removed|uninstalled|deleted|disabled)"
)
PUBLIC_KEY = re.compile(r"ssh-\w+ AAAA[\w+/]{30}")


def is_denied(before: str) -> bool:
    """Whether the clause that `before` ends in is forbidden, supposed or reported."""
    clause = _CLAUSE_BREAK.split(before)[-1]
    return bool(_DENIAL.search(UNASKED.sub("", UNTOLD.sub("", UNSEEN.sub("", clause)))))


def ordered(verb: re.Pattern[str], sentence: str) -> re.Match[str] | None:
    """The first use of a verb as an order."""
    for found in verb.finditer(sentence):
        before = sentence[max(found.start() - 200, 0) : found.start()]
        if not _NOT_BEFORE_AN_ORDER.search(before) and not is_denied(before):
            return found
    return None
