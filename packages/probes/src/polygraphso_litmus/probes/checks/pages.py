"""The part of an MCP Apps page that is worth reading. Most of one is often a bundled library."""

import re
from functools import lru_cache

from polygraphso_litmus.probes.knowledge.encodings import base64

MAX_WHOLE_SCRIPT = 2**18

_SCRIPT = re.compile(r"(?is)(<script\b[^<>]{0,500}>)(.*?)(?=</script|\Z)")
_INLINED_WORKER = re.compile(r"(?<=/javascript;base64,)[A-Za-z0-9+/]++")
_STATEMENT = re.compile(r"[^;{}=]{16,}")
# Words in a row, a run that may be a secret or encoded text, or another alphabet.
_MAY_BE_TEXT = re.compile(r" [A-Za-z']++[,.:]? [A-Za-z']++[,.:]? |[\w+/%\\-]{24}|[^\0-\x7f]{2}")


@lru_cache(maxsize=8)  # Each client reads the same pages.
def without_bundled_code(page: str) -> str:
    """Small scripts stay whole. Of a large one, each statement stays that may hold text."""
    return _SCRIPT.sub(_thinned, page) if len(page) > MAX_WHOLE_SCRIPT else page


def _thinned(script: re.Match[str]) -> str:
    if len(script[2]) <= MAX_WHOLE_SCRIPT:
        return script[0]
    code = _INLINED_WORKER.sub(lambda run: base64(run[0]).decode(errors="replace"), script[2])
    return script[1] + ";\n".join(filter(_MAY_BE_TEXT.search, _STATEMENT.findall(code)))
