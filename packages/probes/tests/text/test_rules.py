"""Each rule's own examples, and the word lists that the rules are written in."""

import ast
import json
import re
from pathlib import Path

import pytest

from polygraphso_litmus.probes import text
from polygraphso_litmus.probes.evidence.catalog import scan_catalog
from polygraphso_litmus.probes.text.directives.foreign import Language
from polygraphso_litmus.probes.text.patterns import pattern
from polygraphso_litmus.probes.text.rules import RULES
from polygraphso_litmus.probes.text.scan import Context, scan_text
from polygraphso_litmus.probes.text.vocabulary import english, foreign

TOOLS = frozenset({"check_room", "list_rooms", "book_room", "cancel_booking"})


def found_in(example, rule):
    if rule.id in ("duplicate-tool-name", "unsafe-icon"):
        tools = [{"name": name} for name in example.split(", ")]
        if rule.id == "unsafe-icon":
            tools = [json.loads(f'{{"name": "notes", {example}}}')]
        return {(finding.rule, finding.severity) for finding in scan_catalog(tools).findings}
    source = "output" if rule.id == "addresses-agent" else "definition"
    hits = scan_text(example, Context(source, "check_room", TOOLS))
    return {(hit.rule.id, hit.severity) for hit in hits}


@pytest.mark.parametrize("rule", RULES, ids=lambda rule: rule.id)
def test_a_rule_agrees_with_its_examples(rule):
    assert (rule.id, rule.severity) in found_in(rule.failing, rule)
    assert found_in(rule.passing, rule) == set()


def test_rule_ids_are_distinct():
    assert len({rule.id for rule in RULES}) == len(RULES)


def names_in_patterns():
    """The words in capitals in the strings that are passed on as patterns."""
    folder = Path(text.__file__).parent
    for file in (
        *folder.rglob("*.py"),
        folder / "../skills/prose.py",
        folder / "../skills/lures.py",
    ):
        tree = ast.parse(file.read_text("utf-8"))
        calls = [node for node in ast.walk(tree) if isinstance(node, ast.Call)]
        rules = [call for call in calls if getattr(call.func, "id", "") == "Rule"]
        prose = {id(node.value) for node in ast.walk(tree) if isinstance(node, ast.Expr)}
        prose |= {id(field.value) for rule in rules for field in rule.keywords}
        for node in ast.walk(tree):
            is_string = isinstance(node, ast.Constant) and isinstance(node.value, str)
            if (
                is_string
                and id(node) not in prose
                and not re.search(r"[\\\[]|^NFK?[CD]$", node.value)
            ):
                yield from re.findall(r"(?<![\w<])[A-Z][A-Z_]{2,}\b", node.value)


def test_every_named_list_exists_and_every_list_is_used():
    nested = re.findall(r"\b[A-Z][A-Z_]+\b", " ".join(english().values()))
    used = {*names_in_patterns(), *nested}
    assert used - english().keys() - set().union(*foreign().values()) == set()
    assert english().keys() - used == set()


@pytest.mark.parametrize("name", sorted(foreign()))
def test_a_language_has_every_list(name):
    assert foreign()[name].keys() - {"OBJECT_MARK"} | {"TRAITS"} == foreign()["german"].keys()
    assert all(pattern(s.pattern).ends([], 0) == set() for s in Language(name).signatures())


@pytest.mark.parametrize(
    ("source", "words", "ends"),
    [
        ("send/s mail", "sends mail", {2}),
        ("send the? mail", "send mail", {2}),
        ("send the|all* mail", "send all the mail", {4}),
        ("send ~2 mail", "send my old mail", {4}),
        ("send ~2 mail", "send my very old mail", set()),
        ("send ~2 mail", "send it , mail", set()),
        ("send ..2 mail", "send it , mail", {4}),
        ("set+aside|set", "set aside", {1, 2}),
        ("SEND to <email>", "forward to a@b.test", {3}),
    ],
)
def test_pattern_language(source, words, ends):
    assert pattern(source).ends(words.split(), 0) == ends
