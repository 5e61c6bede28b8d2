"""Wrapping an entry's command and unwrapping it, in each layout that clients use."""

import pytest

from polygraphso_litmus.audit.approvals.entries import guard_words, parsed, words_of
from polygraphso_litmus.audit.approvals.rewriting import ConfigText
from polygraphso_litmus.audit.discovery.found import UnusableError

GUARD = ["/opt/bin/polygraphso-litmus", "guard", "a", "--lock", "C:\\my files\\litmus.lock", "--"]
LAYOUTS = {
    "one line": (
        ".json",
        '{"s": {"b": {"command": "x", "args": ["1"]}, "a": {"command": "npx", "args": ["p"]}}}',
    ),
    "one line, no args": (
        ".json",
        '{"s":{"b":{"command":"x","args": []},"a":{"command":"npx p"}}}',
    ),
    "comments": (
        ".json",
        '{\n  // "command": "old"\n  "s": {\n    "a": {\n      "args": [\n        "-y", // why\n'
        '        8080,\n      ],\n      "command": "npx" /* pinned */\n    },\n  }\n}\n',
    ),
    "a BOM and CRLF": (
        ".json",
        '\ufeff{"s": {"a": {\r\n "command": "npx",\r\n "args": [\r\n  "p"\r\n ]}}}\r\n',
    ),
    "no args": (".json", '{"s": {"a": {\n  "command": "npx -y p",\n  "env": {"command": "x"}\n}}}'),
    "empty args": (".json", '{"s": {"a": {"args": [], "command": "./s.py"}}}'),
    "a list": (".json", '{"s": {"a": {"command": ["npx", "-y", "p"]}}}'),
    "nested": (".json", '{"s": {"a": {"command": {"path": "npx", "args": ["p"]}}}}'),
    "toml": (
        ".toml",
        "[s.b]\ncommand = 'x'\n\n[s.a] # mine\ncommand = 'npx'  # pinned\nargs = ['p']\n",
    ),
    "toml, no args": (".toml", '[s.a]\ncommand = "./s.py" # mine\n[s.a.env]\nK = "v"\n'),
    "toml, inline": (".toml", '[s]\na = { command = "./s.py" }\n'),
    "yaml": (
        ".yaml",
        "s:\n  a:\n    cmd: npx # pinned\n    args:\n      # first\n      - -y\n      - p\n",
    ),
    "yaml, flow": (".yaml", "s:\n  a:\n    command: npx\n    args: [-y, p]\n"),
    "yaml, no args": (".yaml", "s:\n  a:\n    command: npx -y p\n    x: 1\n"),
}


def words_in(config, suffix):
    return words_of(parsed(config.text, suffix).at(("s", "a")))


@pytest.mark.parametrize(("suffix", "text"), LAYOUTS.values(), ids=LAYOUTS)
def test_unwrapping_gives_the_same_characters_back(suffix, text):
    config = ConfigText(text, suffix)
    before = words_in(config, suffix)
    config.wrap(("s", "a"), GUARD)
    after = words_in(config, suffix)
    assert list(guard_words(after)) == GUARD
    assert " ".join(after[len(GUARD) :]) == " ".join(before)
    for comment in ("pinned", "why", "mine", "first"):
        assert config.text.count(comment) == text.count(comment)
    config.unwrap(("s", "a"), len(GUARD))
    assert config.text == text


def test_an_edit_that_would_change_another_entry_is_refused():
    text = "s:\n  a: &shared\n    command: npx\n    args: [p]\n  b: *shared\n"
    config = ConfigText(text, ".yaml")
    with pytest.raises(UnusableError):
        config.wrap(("s", "a"), GUARD)
    assert config.text == text
