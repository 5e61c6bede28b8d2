"""Learning from a server's answers, as an agent does: ids to pass on, and hints in errors."""

import re
from collections.abc import Collection, Iterator, Sequence
from typing import Any

from polygraphso_litmus.core.jsontext import parse_json
from polygraphso_litmus.probes.exercise.schemas import listed, text_of
from polygraphso_litmus.probes.exercise.values import examples_in
from polygraphso_litmus.probes.knowledge.answers import answer_text
from polygraphso_litmus.probes.knowledge.words import name_words

MAX_VALUES_PER_KEY = 3
MAX_NEEDED = 4
_LABELLED = re.compile(
    r"(?i)\b((?:[a-z]{1,20}[ _])?(?:[pu]?id|key|name))[\"':=# ]{1,4}([\w.:/-]{1,99})"
)
_ID_LIKE = re.compile(r"(?<![\w/.-])(?=[\w-]{0,60}\d)[^\W_]{1,32}(?:[_-][^\W_]{1,32}){1,5}\b")
# The ARIA roles of what can be typed into, and of what can be clicked.
_FIELD = re.compile(r"\b(?:text|search)box\b")
_CONTROL = re.compile(r"\b(?:combobox|checkbox|button)\b")
_DATE = re.compile(r"\d{4}-\d\d-\d\d")
_CHOICES = re.compile(
    r"\b(?:one of(?! the\b)|must be(?: either|(?= ['\"`]))"
    r"|(?:valid|allowed|available|supported|expected)[\w ]{0,20}(?::| are))[: ]*(.{1,300})",
    re.IGNORECASE,
)
_SUFFIX = re.compile(
    r"(?i)\b(?:must|only|expected|supported|extension)\b[^.]{0,60}?[ ('\"*]\.([a-z]\w{1,5})\b"
)
_PREAMBLE = re.compile(r"(?i)\b(?:failed|unable) to [^:]{0,80}:")  # A parameter may be called `to`.
_NEEDS_MORE = re.compile(
    r"(?i)\b(?:required|requires|missing|provide|specify|either|(?:must|should) be "
    r"(?:given|provided|set|specified|supplied))\b"
)

Scalar = str | int


class Harvest:
    """Values that the server has returned, by the words of their key and of their source."""

    def __init__(self) -> None:
        self._by_key: dict[str, dict[tuple[str, Scalar], frozenset[str]]] = {}
        self.outputs: dict[str, str] = {}  # The first answer of each tool.
        self.links: dict[str, None] = {}  # The resources that answers point to.
        self.hints: dict[str, list[str]] = {}  # What errors say that a parameter takes.
        self.needed: dict[str, list[str]] = {}  # The optional parameters that a tool insists on.
        self.suffixes: dict[str, list[str]] = {}  # The kinds of file that a tool's errors ask for.

    def learn(self, tool: str, body: Any) -> None:
        text = answer_text(body)
        self.outputs.setdefault(tool, text)
        try:
            pairs = list(_keyed_values(parse_json(text), ()))
        except ValueError:
            text = _controls_first(text)
            pairs = [
                (name_words(key), value.rstrip(".:")) for key, value in _LABELLED.findall(text)
            ]
            pairs += [(("id",), word) for word in _ID_LIKE.findall(text) if not _DATE.match(word)]
        if isinstance(body, dict):
            blocks = [block for block in listed(body, "content") if isinstance(block, dict)]
            self.links |= {
                text_of(b, "uri"): None for b in blocks if b.get("type") == "resource_link"
            }
            pairs += _keyed_values(body.get("structuredContent"), ())
        for words, value in pairs[:200]:
            known = self._by_key.setdefault(_singular(words[-1]), {})
            if sum(source == tool for source, _ in known) < MAX_VALUES_PER_KEY:
                known.setdefault((tool, value), frozenset(map(_singular, words + name_words(tool))))

    def learn_need(
        self, tool: str, given: Collection[str], left: Collection[str], body: Any
    ) -> bool:
        """Take the first optional parameter that an error asks for: often it is either-or."""
        text = _PREAMBLE.sub("", answer_text(body)[:2000].replace(tool, ""))
        needed = self.needed.setdefault(tool, [])
        if not _NEEDS_MORE.search(text) or len(needed) == MAX_NEEDED:
            return False
        said = f" {' '.join(word for token in text.split() for word in name_words(token))} "
        places = {name: said.find(f" {' '.join(name_words(name))} ") for name in (*given, *left)}
        named = sorted((name for name in places if places[name] >= 0), key=places.__getitem__)
        wanted = [name for name in named if name in left and name not in needed]
        if not wanted or any(name in needed for name in named):
            return False
        needed.append(wanted[0])
        return True

    def learn_from_error(self, tool: str, parameters: Sequence[str], body: Any) -> bool:
        """Says whether the error taught anything new."""
        text = answer_text(body)[:2000]
        if tool not in self.suffixes and (suffix := _SUFFIX.search(text)):
            self.suffixes[tool] = re.findall(r"\.([a-z]\w{1,5})\b", text[suffix.start() :].lower())
            return True
        choices = _offered(text)
        # The tool's name is left out, because it may contain a parameter's.
        said = set(map(_singular, re.findall(r"[a-z]+", text.replace(tool, "").lower())))
        named = [name for name in parameters if said.issuperset(map(_singular, name_words(name)))]
        for name in named or (parameters if len(parameters) == 1 else ()):
            if choices and choices != self.hints.get(name):
                self.hints[name] = choices
                return True
        return False

    def values_for(self, name: str, tool: str) -> list[Scalar]:
        """What fits a parameter, those that share most words with it and its tool first."""
        words = [_singular(word) for word in name_words(name)]
        known = self._by_key.get(words[-1], {}) if words else {}
        own, around = set(words), set(map(_singular, name_words(tool)))
        ranked = sorted(known, key=lambda k: (-len(known[k] & own), -len(known[k] & around)))
        return list(dict.fromkeys(value for _, value in ranked))[:MAX_VALUES_PER_KEY]


def _controls_first(text: str) -> str:
    """In a page's outline. A tool that is pointed at a heading waits for it to become usable."""
    if not _FIELD.search(text):
        return text
    lines = text.splitlines()
    return "\n".join(sorted(lines, key=lambda it: (not _FIELD.search(it), not _CONTROL.search(it))))


def _offered(error: str) -> list[str]:
    if not (offer := _CHOICES.search(error)):
        return examples_in(error, introduced=True)
    words = re.findall(r"[\w./-]*\w", offer[1])
    return [word for word in words if word not in ("or", "and")][:3]


def _keyed_values(value: Any, words: tuple[str, ...]) -> Iterator[tuple[tuple[str, ...], Scalar]]:
    if isinstance(value, dict):
        for key, member in list(value.items())[:50]:
            yield from _keyed_values(member, words[-2:] + name_words(key))
    elif isinstance(value, list):
        for member in value[:MAX_VALUES_PER_KEY]:
            yield from _keyed_values(member, words)
    elif (
        isinstance(value, str | int) and not isinstance(value, bool) and 0 < len(str(value)) <= 200
    ):
        yield words or ("id",), value


def _singular(word: str) -> str:
    return word.removesuffix("s")
