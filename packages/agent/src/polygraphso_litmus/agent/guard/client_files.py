"""Telling by its path a file that discovery would read, even if it does not exist yet."""

import re
from collections.abc import Iterable, Iterator
from functools import cache
from pathlib import Path

from polygraphso_litmus.probes.knowledge.client_settings import INSTRUCTIONS, SETTINGS
from polygraphso_litmus.probes.knowledge.clients import CLIENTS, Client, user_folders


def is_obeyed_by_a_client(path: str) -> bool:
    """Servers, settings, hooks or instructions, in any project or home."""
    return bool(_obeyed().search(path))


def is_users_config(path: str) -> bool:
    """A client's own list of servers, which has their secrets."""
    return not path.endswith(".md") and bool(_users_configs().search(path))


@cache
def _obeyed() -> re.Pattern[str]:
    clients = (*CLIENTS, *SETTINGS, *INSTRUCTIONS)
    return _ending_in([*(f"/{it}" for one in clients for it in one.project), *_in_home(clients)])


@cache
def _users_configs() -> re.Pattern[str]:
    return _ending_in(_in_home(CLIENTS))


def _in_home(clients: Iterable[Client]) -> Iterator[str]:
    folders = user_folders(Path("/"), {}, "linux")
    for name, _, rest in (it.partition("/") for client in clients for it in client.user):
        yield str(folders[name] / rest)


def _ending_in(globs: Iterable[str]) -> re.Pattern[str]:
    patterns = (re.escape(it).replace(r"\*\*/", "(?:.*/)?").replace(r"\*", "[^/]*") for it in globs)
    return re.compile(rf"(?:{'|'.join(dict.fromkeys(patterns))})\Z", re.IGNORECASE | re.DOTALL)
