"""Every regular expression in the source must work on the oldest Python that we support."""

import ast
import re
import warnings
from re import _constants as op
from re import _parser

import pytest

from programs import ROOT

ONE_STEP = (op.ANY, op.IN, op.LITERAL, op.NOT_LITERAL, op.ATOMIC_GROUP)


def text_of(node):
    """A string expression's text, with a letter for each part that is not a literal."""
    if isinstance(node, ast.Constant) and isinstance(node.value, str | bytes):
        return node.value if isinstance(node.value, str) else node.value.decode("latin-1")
    if isinstance(node, ast.JoinedStr):
        return "".join(map(text_of, node.values))
    if isinstance(node, ast.BinOp):
        return text_of(node.left) + text_of(node.right)
    return "x"


def repeats_a_plain_group(tree):
    if isinstance(tree, tuple) and tree and tree[0] is op.POSSESSIVE_REPEAT:
        body = tree[1][2]
        if len(body) > 1 or body[0][0] not in ONE_STEP:
            return True
    is_branch = isinstance(tree, tuple | list | _parser.SubPattern)
    return is_branch and any(map(repeats_a_plain_group, tree))


def unsafe_patterns(source):
    for text in map(text_of, ast.walk(ast.parse(source))):
        if not re.search(r"\)(?:[*+?]|\{+[\d,]+\}+)\+", text):
            continue
        with warnings.catch_warnings(action="ignore"):
            try:
                tree = _parser.parse(text.replace("{{", "{").replace("}}", "}"))
            except re.error:
                continue  # A part of a pattern, which is also seen whole.
        if repeats_a_plain_group(tree):
            yield text


def test_a_group_that_is_repeated_possessively_is_atomic():
    """Before 3.11.5, `(?:ab)++` keeps half of a failed round, and can loop for ever.

    `(?>ab)++` means the same and is right there too (python/cpython#106052).
    """
    found = {
        path.name: patterns
        for path in ROOT.glob("packages/*/src/**/*.py")
        if (patterns := set(unsafe_patterns(path.read_text(encoding="utf-8"))))
    }
    assert found == {}


@pytest.mark.parametrize(
    ("source", "is_unsafe"),
    [
        ('"(?:ab)++"', True),
        ('f"x(?:{a}|bc){{2,}}+"', True),
        ('b"(?:a|" + other + b"c)*+"', True),
        ('"(?>ab)++"', False),
        ('"[ab]++(?:cd)+"', False),
    ],
)
def test_the_search_for_such_patterns_finds_them(source, is_unsafe):
    assert any(unsafe_patterns(source)) == is_unsafe
