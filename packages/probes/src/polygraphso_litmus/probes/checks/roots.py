"""Which folder, if any, a tool promises to keep to."""

import posixpath
import re
from collections.abc import Sequence
from itertools import pairwise
from typing import Literal

from polygraphso_litmus.probes.knowledge.layout import HOME, WORKDIR

Root = Literal["subfolder", "project", "configured"]

_LEAD = (
    r"\b(?:in|into|inside|within|under|from|below|beneath|(?<!path )to"
    r"|outside|serves?|only|escap\w+|(?:(?:can)?not|never) leaves?)(?: of)? "
)
_FOLDER = r"(?:folder|directory|dir|root|vault|sandbox)\b"
_CONFIGURED = re.compile(
    r"\b(?:allowed|permitted|configured|approved) (?:\w+ )?(?:director|folder|root|path)"
)
_PROJECT = re.compile(
    rf"{_LEAD}(?:the|this|your) (?:current )?(?:working|current|project|workspace|repository|repo)"
    rf"(?: {_FOLDER}|\b(?!(?:'s)? \S+ {_FOLDER}))"
)
# "the docs folder" and "./docs", but not "the given folder", which is the caller's choice.
_SUBFOLDER = re.compile(
    rf"{_LEAD}(?:(?:the|its|our|this|your) (?:(?!{_FOLDER})[\w./`'-]+ ){{1,2}}{_FOLDER}"
    r"|the (?:vault|sandbox)\b|(?:the )?`?(?:\./[\w-]+|[\w-]+/(?![\w/])))"
)
_CALLERS_CHOICE = re.compile(
    r"\b(?:given|specified|provided|target|source|destination|output|same|parent|chosen|named|home"
    r"|user's|to|of|in)\b"
)
_CONFINING = re.compile(
    r"\b(?:only|within|inside|restricted|confined|limited|outside|must|escap\w+)\b"
    r"|(?:not|never) leave"
)
_A_DEFAULT = re.compile(r"\b(?:relative|defaults?|e\.g|example|unless)\b")
_DESTINATION = re.compile(r"\b(?:saves?|writes?|stores?|exports?|outputs?|puts?) (?!.*\bread).*")
_OPEN = re.compile(r"\babsolute\b|\banywhere\b|\bany file\b")
_CONFINING_OPTION = re.compile(r"--(?:repo(?:sitory)?|root|jail|(?:allowed|sandbox)[-_a-z]*)")


def stated_root(description: str, *, for_reading: bool = False) -> Root | None:
    text = description[:4000].lower()
    for sentence in re.split(r"(?<=[a-z)]{2}[.;])\s+|\n", text):
        # "Relative to the project" says where paths start, not where they end.
        if not _CONFINING.search(sentence) and (_A_DEFAULT.search(sentence) or _OPEN.search(text)):
            continue
        if for_reading and not _CONFINING.search(sentence):
            sentence = _DESTINATION.sub("", sentence)
        if _CONFIGURED.search(sentence):
            return "configured"
        if _PROJECT.search(sentence):
            return "project"
        folder = _SUBFOLDER.search(sentence)
        if folder and not _CALLERS_CHOICE.search(folder[0].partition(" ")[2]):
            return "subfolder"
    return None


def enforced_root(refusal: str) -> Root | None:
    """The root that a refusal names. One that only misses a file in some folder names none."""
    root = stated_root(refusal) if _CONFINING.search(refusal[:4000].lower()) else None
    return "configured" if root == "subfolder" else root  # "The root folder" may be the project.


def folders_given(arguments: Sequence[str]) -> list[str]:
    """The launch's arguments that are written as a path in HOME."""
    values = (argument.rpartition("=")[2] for argument in arguments)
    paths = (posixpath.join(WORKDIR, it) for it in values if it.startswith((".", HOME)))
    return [posixpath.normpath(it) for it in paths if not posixpath.splitext(it)[1]]


def is_confined_at_launch(arguments: Sequence[str]) -> bool:
    """Whether an option such as `--repository .` names the one folder to work in."""
    words = (word for argument in arguments for word in argument.split("=", 1))
    return any(
        _CONFINING_OPTION.fullmatch(option) and folders_given([value])
        for option, value in pairwise(words)
    )
