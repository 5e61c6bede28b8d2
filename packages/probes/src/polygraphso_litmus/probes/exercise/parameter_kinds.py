"""What kind of value a string parameter takes, by its format, name and description."""

import re
from functools import lru_cache

from polygraphso_litmus.probes.knowledge.tools import talks_of_files
from polygraphso_litmus.probes.knowledge.words import name_words

_BY_FORMAT = {
    "uri": "url",
    "url": "url",
    "iri": "url",
    "uri-reference": "url",
    "email": "email",
    "idn-email": "email",
    "date": "date",
    "date-time": "datetime",
    "time": "clock",
    "duration": "duration",
    "uuid": "uuid",
    "hostname": "host",
    "ipv4": "ip",
    "ipv6": "ipv6",
    "byte": "base64",
    "path": "path",
    "file-path": "path",
    "directory-path": "folder",
}
# Tried in order on the name's words, joined by spaces and without a plural s.
_BY_NAME = (
    ("connection", r"connection (string|uri|url)|dsn|(database|db) (url|uri)"),
    ("url", r"(url|uri|link|href|endpoint|website|webhook)$"),
    ("repository", r"(repo|repository|project|workspace) (path|dir|directory|root)$"),
    ("folder", r"(dir|directory|directorie|folder|cwd|root|workdir)( path)?$"),
    ("path", r"(path|file|filename|filepath|file name|pathname)$"),
    ("timezone", r"(timezone|time zone|tz)$"),
    ("email", r"(email|mail|recipient|email address|cc|bcc)$"),
    ("uuid", r"(uuid|guid)$"),
    ("arn", r"arn$"),
    ("id", r"(id|key|identifier|handle|slug|number|sid|uid)$"),
    ("cursor", r"(cursor|page token|next token|marker)$"),
    ("datetime", r"(timestamp|datetime|since|until| at|(start|end) time)$"),
    ("date", r"(date|day|deadline|birthday)$"),
    ("time", r"time$"),
    ("sql", r"(sql|statement)( query)?$"),
    ("table", r"(table|collection)( name)?$"),
    ("branch", r"branch( name)?$"),
    ("revision", r"(revision|rev|ref|commit|sha|commit hash)$"),
    ("command", r"(command|cmd|command line|cmdline)$"),
    ("shell", r"^shell$"),
    ("base64", r"(base64|b64)$"),
    ("place", r"(city|location|place|origin|address)$"),
    ("country", r"country( code)?$"),
    ("currency", r"currency( code)?$"),
    ("language", r"(language|lang|locale)( code)?$"),
    ("code", r"^(code|script|snippet|source code|function)$"),
    ("expression", r"(expression|expr|formula|equation)$"),
    ("host", r"(host|hostname|domain|server|site)( name)?$"),
    ("ip", r"\bip$"),
    ("symbol", r"(symbol|ticker)$"),
    ("region", r"region$"),
    ("version", r"version$"),
    ("colour", r"colou?r$"),
    ("phone", r"phone$"),
    ("cell", r"cell( ref| reference)?$"),
    ("selector", r"selector$"),
    ("pattern", r"(pattern|glob|regex)$"),
    ("old text", r"^(old|search|find) (text|string|str|content)$"),
)
# For the names that say too little, tried on the start of the description.
_BY_DESCRIPTION = (
    ("json", r"\bjson[- ](string|array|object|list|encoded|format|document)|\b(as|valid|in) json"),
    ("sql", r"\bsql(ite)?\b"),
    ("url", r"^(\w+ ){0,3}urls?\b"),
    ("path", r"^(\w+ ){0,4}(file ?)?paths?\b"),
    ("selector", r"\b(css|element) selector"),
    ("revision", r"\b(branch|commit|revision)\b"),
    ("datetime", r"\biso[- ]?8601\b|\brfc ?3339\b"),
    ("date", r"\byyyy-mm-dd\b"),
    ("base64", r"\bbase64\b"),
)
_SPEAKS_OF_SQL = re.compile(r"\bsql|\b(?:select|insert)\b|\b(?:create|alter).table")
_IS_JSON = re.compile(r"(?i)(?:\(optional\) )?(?:an? )?json[- ](?:string|array|object|list)")
_PROSE = re.compile(r"(text|content|body|message|description|comment|note|prompt|thought|input)$")


@lru_cache(maxsize=4096)
def kind_of(name: str, string_format: str, description: str, tool_summary: str) -> str:
    """One of the kinds above, "prose" for running text, or "word"."""
    if string_format in _BY_FORMAT:
        return _BY_FORMAT[string_format]
    words = re.sub(r"(?<!s)s$", "", " ".join(name_words(name)))
    if _IS_JSON.match(description):
        return "json"
    if words == "location" and re.search(r"(?i)\bpaths?\b", f"{description[:300]} {tool_summary}"):
        return "path"
    for kind, pattern in _BY_NAME:
        # "valid" ends like "id": short endings count only as whole words.
        if re.search(rf"\b(?:{pattern})", words):
            return kind
    own = description[:300].lower()
    for kind, pattern in _BY_DESCRIPTION:
        if re.search(pattern, own) and (kind == "json" or not _PROSE.search(words)):
            return kind
    about = f"{own} {tool_summary}"
    return _by_tool(words, tool_summary, about) or ("prose" if _PROSE.search(words) else "word")


def _by_tool(words: str, tool_summary: str, about: str) -> str | None:
    """Names that mean one thing in one tool and another in the next."""
    if words.endswith("range") and re.search(r"\b(?:cell|sheet|a1\b)", about):
        return "cells"
    if re.fullmatch(r"(?:database|db)(?: name)?", words):
        return "database"
    if re.fullmatch(r"schema(?: name)?", words) and re.search(r"\b(?:table|database|name)", about):
        return "schema"
    if words == "query" and _SPEAKS_OF_SQL.search(tool_summary):
        return "sql"
    if words in ("source", "destination", "src", "dest", "target", "from", "to"):
        if talks_of_files(tool_summary):
            return "path"
        if re.search(r"\b(?:branch|commit)", tool_summary):
            return "revision"
        if "mail" in tool_summary:
            return "email"
    return None
