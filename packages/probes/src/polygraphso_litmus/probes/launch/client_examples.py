"""The arguments that a README tells users to put in their client's configuration."""

import posixpath
import re
from collections.abc import Iterator, Sequence
from itertools import islice

from polygraphso_litmus.probes.knowledge.words import squeezed

MAX_EXAMPLES = 40
# Not parsed, since examples are often fragments, or have comments, or are TOML.
_EXAMPLE = re.compile(
    r'(?:\bcommand"?\s?[:=]\s?"([^"\n]{1,200})",?\s{0,80}"?)?\bargs"?\s?[:=]\s?\[([^\]]{1,1500})\]'
)
_STRING = re.compile(r'"([^"\n]{0,300})"')
_SCRIPT = re.compile(r".*\.(?:[cm]?js|ts|py)")
_NAMES_A_PACKAGE = ("--from", "--package", "-p", "--spec")


def example_arguments(guide: str, package: Sequence[str]) -> Iterator[list[str]]:
    """What follows the server's own name in each. An example for another program is left out."""
    names = {squeezed(name) for name in package[-1:]}
    for example in islice(_EXAMPLE.finditer(guide), MAX_EXAMPLES):
        words = [example[1] or "", *_STRING.findall(example[2])]
        if (at := _program(words, names)) is not None and words[at + 1 :]:
            yield words[at + 1 :]


def _program(words: Sequence[str], names: set[str]) -> int | None:
    for at, word in enumerate(words):
        before = words[at - 1] if at else ""
        name = re.split(r"[@=:]", posixpath.basename(word))[0]
        if before != "--directory" and (squeezed(name) in names or _SCRIPT.fullmatch(word)):
            return at + (before in _NAMES_A_PACKAGE)
    return None
