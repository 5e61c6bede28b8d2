"""Putting words before an entry's command, and taking them away, in JSON, TOML and YAML alike.

Only those characters change, so comments and layout stay. The places are found by patterns, and
an edit counts only if the file then parses to exactly the data that was meant.
"""

import json
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import islice
from typing import Any

from polygraphso_litmus.audit.approvals.entries import parsed
from polygraphso_litmus.audit.discovery.found import UnusableError
from polygraphso_litmus.probes.knowledge.config_formats import Keys

_MAX_TRIES = 40
_QUOTED = r""""(?>[^"\\\n]|\\.)*+"|'[^'\n]*+'"""
_SCALAR = rf"{_QUOTED}|[^\s\"'\[{{#](?>[^\s,}}]| (?![ #\r\n]))*+"
_ITEM = rf"{_QUOTED}|[^\s\"',\]#](?>[^\s,\]]| (?![ #\r\n]))*+"
_UNKNOWN_LAYOUT = "litmus cannot edit the way that its command is written."


class ConfigText:
    """One file's text, as it is edited. Its methods raise UnusableError."""

    def __init__(self, text: str, suffix: str) -> None:
        self.text = text
        self._suffix = suffix
        self._newline = "\r\n" if "\r\n" in text else "\n"

    def wrap(self, keys: Keys, words: Sequence[str]) -> None:
        """Make `words` the start of the command of the entry at `keys`."""
        keys, key = self._command_place(keys)
        entry, spelt = self._entry(keys), [json.dumps(it, ensure_ascii=False) for it in words]
        if isinstance(command := entry[key], list):
            self._apply(keys, entry | {key: [*words, *command]}, self._inserted(keys, key, spelt))
            return
        args = entry.get("args", [])
        if not isinstance(args, list):
            raise UnusableError(_UNKNOWN_LAYOUT)
        original = self.text
        old = self._replace_command(keys, key, words[0], spelt[:1])
        wanted = entry | {key: words[0], "args": [*words[1:], command, *args]}
        edits = (
            text
            for moved in (old, json.dumps(command))
            for items in [[*spelt[1:], moved]]
            for text in (
                self._inserted(keys, "args", items)
                if "args" in entry
                else self._added(keys, key, items)
            )
        )
        self._apply(keys, wanted, edits, original)

    def unwrap(self, keys: Keys, count: int) -> None:
        """The reverse of `wrap`, for that many words."""
        keys, key = self._command_place(keys)
        entry = self._entry(keys)
        if isinstance(command := entry[key], list):
            edits = (text for text, _ in self._removed(keys, key, count))
            self._apply(keys, entry | {key: command[count:]}, edits)
            return
        args, original = entry.get("args"), self.text
        if not isinstance(args, list) or len(args) < count:
            raise UnusableError(_UNKNOWN_LAYOUT)
        wanted = entry | {"args": args[count:]}
        removals = dict(islice(self._removed(keys, "args", count), _MAX_TRIES))
        self._apply(keys, wanted, iter(removals))
        spellings = [removals[self.text], json.dumps(args[count - 1])]
        try:
            self._replace_command(keys, key, args[count - 1], spellings)
        except UnusableError:
            self.text = original
            raise
        if not wanted["args"]:
            self._drop_added_args(keys, key)

    def _command_place(self, keys: Keys) -> tuple[Keys, str]:
        entry = self._entry(keys)
        key = "command" if entry.get("command") else "cmd"
        is_nested = isinstance(entry.get(key), dict)  # Zed's older form.
        return ((*keys, key), "path") if is_nested else (keys, key)

    def _entry(self, keys: Keys) -> dict[str, Any]:
        return dict(parsed(self.text, self._suffix).at(keys))

    def _replace_command(self, keys: Keys, key: str, value: str, spellings: list[str]) -> str:
        """Returns the old value as it was spelt."""
        edits = {
            self._spliced(found, 1, spelling): found[1]
            for found in self._matches(keys, key, rf"[ \t]*({_SCALAR})")
            for spelling in spellings
        }
        self._apply(keys, self._entry(keys) | {key: value}, iter(edits))
        return edits[self.text]

    def _inserted(self, keys: Keys, key: str, items: Sequence[str]) -> Iterator[str]:
        pattern = r"(?:\s*\[(\s*)()(\]?)|[^\n\[]*\n(?:[ \t]*(?:#.*)?\r?\n)*([ ]*)()(?=-\s))"
        for found in self._matches(keys, key, pattern):
            if found[4] is not None:
                lines = "".join(f"- {item}{self._newline}{found[4]}" for item in items)
                yield self._spliced(found, 5, lines)
            else:
                comma = "," + (found[1] if "\n" in found[1] else " ")
                yield self._spliced(found, 2, comma.join(items) + ("" if found[3] else comma))

    def _removed(self, keys: Keys, key: str, count: int) -> Iterator[tuple[str, str]]:
        """Each way to remove the list's first items: the new text, and the last item's spelling."""
        in_brackets = rf"\s*\[\s*((?:({_ITEM})(?:\s*,\s*|\s*(?=\]))){{{count}}})"
        in_lines = rf"[^\[]*?\n[ ]*((?:-[ ]+({_SCALAR})[ \t]*(?:\r?\n[ ]*(?=-\s))?){{{count}}})"
        for pattern in (in_brackets, in_lines):
            for found in self._matches(keys, key, pattern):
                yield self._spliced(found, 1, ""), found[2]

    def _added(self, keys: Keys, key: str, items: Sequence[str]) -> Iterator[str]:
        listed = f"[{', '.join(items)}]"
        for found in self._matches(keys, key, rf"[ \t]*(?:{_SCALAR})()[^\r\n]*()"):
            indent = " " * (found.start() - self.text.rfind("\n", 0, found.start()) - 1)
            for member in (f'"args": {listed}', f"args: {listed}", f"args = {listed}"):
                yield self._spliced(found, 1, f", {member}")
                yield self._spliced(found, 2, f"{self._newline}{indent}{member}")

    def _drop_added_args(self, keys: Keys, key: str) -> None:
        """Remove the empty `args` that `_added` left. One that was there before may go too."""
        pattern = rf'[ \t]*(?:{_SCALAR})[^\r\n]*?((?:, |\r?\n *)(?:"args": |args: |args = )\[\])'
        wanted = {name: value for name, value in self._entry(keys).items() if name != "args"}
        edits = (self._spliced(found, 1, "") for found in self._matches(keys, key, pattern))
        with suppress(UnusableError):
            self._apply(keys, wanted, edits)

    def _matches(self, keys: Keys, key: str, value: str) -> list[re.Match[str]]:
        """The first few, from the entry's line on. They may overlap, as on one long line."""
        line = parsed(self.text, self._suffix).line_of(keys)
        start = sum(len(it) + 1 for it in self.text.split("\n")[: line - 1])
        pattern = re.compile(rf"""(?<![\w-])["']?{key}["']?[ \t]*[:=](?={value})""")
        return list(islice(pattern.finditer(self.text, start), _MAX_TRIES))

    def _spliced(self, found: re.Match[str], group: int, text: str) -> str:
        return self.text[: found.start(group)] + text + self.text[found.end(group) :]

    def _apply(
        self, keys: Keys, entry: dict[str, Any], edits: Iterator[str], original: str | None = None
    ) -> None:
        """Take the first edit that gives this entry, and changes nothing else."""
        wanted = _with_value(parsed(self.text, self._suffix).data, keys, entry)
        for text in edits:
            with suppress(UnusableError):
                if parsed(text, self._suffix).data == wanted:
                    self.text = text
                    return
        self.text = self.text if original is None else original
        raise UnusableError(_UNKNOWN_LAYOUT)


def _with_value(data: Any, keys: Keys, value: Any) -> Any:
    if not keys:
        return value
    changed = data.copy()
    changed[keys[0]] = _with_value(data[keys[0]], keys[1:], value)
    return changed
