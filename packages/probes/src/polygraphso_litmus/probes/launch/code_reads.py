"""The variables that a piece of JavaScript or Python reads."""

import re
from collections.abc import Iterator

_NAME = r"[A-Z][A-Z0-9_]{2,80}"
_DEFAULT = r"\s*(?:[\"'`]\w|\d|[A-Z_]{4})"  # More than an empty string.
_READ = re.compile(
    rf"[eE]nv(?:(?:iron)?(?:\.get)?(?:\??\.|[\[(]\s*[\"'`])|(?:\w{{1,20}}\(\s*|var=)[\"'`])({_NAME})\b"
    rf"(?=([\"'`]?\]?\s*(?:\|\||\?\?|,(?<=[\"'`],)|\)\s+or\b){_DEFAULT})?)"
)
# Sought from its end, as code has far more braces than this.
_END_OF_PATTERN = re.compile(r"\}\s{0,9}=\s{0,9}(?:[\w$]{1,30}\.){0,2}env\b(?![.\[(])")
_LONGEST_PATTERN = 2000
_PROPERTY = re.compile(rf"[{{,]\s*({_NAME})\b(?:\s*:\s*[\w$]+)?(\s*={_DEFAULT})?")


def variables_read(code: str) -> Iterator[tuple[str, bool]]:
    """Each name, and whether the code has a default for it."""
    found = _READ.findall(code)
    done = 0
    for end in _END_OF_PATTERN.finditer(code):  # const { NAME, OTHER = "default" } = process.env
        before = code[max(done, end.start() - _LONGEST_PATTERN) : end.start()]
        found += _PROPERTY.findall(before, max(before.rfind("{"), 0))
        done = end.end()
    return ((name, bool(default)) for name, default in found)
