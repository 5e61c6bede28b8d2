"""The ways to start a server, in a form that can be stored, and the order to try them in."""

import re
from collections.abc import Iterable, Mapping
from typing import Literal, TypeVar

from polygraphso_litmus.core.record import Record

# Where a sandbox shows things. Node finds /srv/node_modules from anywhere in /srv/app.
APP = "/srv/app"
NODE_MODULES = "/srv/node_modules"
PYTHON_PACKAGES = "/srv/python"

MAX_STARTS = 5  # Each one that fails can cost a start timeout.

_T = TypeVar("_T")


class Start(Record, frozen=True):
    """`what` is a path within the target, a Python module, or `module:function`."""

    kind: Literal["script", "program", "module", "function", "app"]
    what: str


def best_first(candidates: Mapping[str, _T], package: str) -> list[_T]:
    """Names with `mcp` in them, then the package's own name, then the rest as declared."""

    def rank(name: str) -> tuple[bool, ...]:
        words, own = _words(name), _words(package)
        for_network = bool({"http", "sse", "streamable"} & (set(words) - set(own)))
        return "mcp" not in name.lower(), for_network, words != own, "stdio" not in words

    return unique(candidates[name] for name in sorted(candidates, key=rank))[:MAX_STARTS]


def unique(items: Iterable[_T]) -> list[_T]:
    return list(dict.fromkeys(items))


def _words(name: str) -> list[str]:
    return re.split(r"[-_.]+", name.lower())
