"""The databases that a sandbox can start for a target."""

import os
from collections import namedtuple

SOCKETS = "/run/litmus/guest/sockets"  # One for each service. The target does not see this folder.
DATABASE = "app"  # Always there, beside any that a client names.

Service = namedtuple("Service", "title port schemes program install")  # No `typing`.

# Each is driven by the module of its name.
SERVICES = {
    "postgresql": Service(
        "PostgreSQL", 5432, ("postgres", "postgresql"), "postgres", "apt-get install postgresql"
    ),
    "mysql": Service(
        "MariaDB", 3306, ("mysql", "mariadb"), "mariadbd", "apt-get install mariadb-server"
    ),
    "redis": Service(
        "Redis", 6379, ("redis", "rediss"), "redis-server", "apt-get install redis-server"
    ),
    "mongodb": Service(
        "MongoDB",
        27017,
        ("mongodb",),
        "mongod",
        "micromamba create -n mongodb -c conda-forge mongodb",
    ),
}

_VERSIONED = "/usr/lib/postgresql"  # Debian keeps these off PATH.


def find_program(program: str, path: str) -> str | None:
    """The real file, past any link."""
    import shutil

    versions = os.listdir(_VERSIONED) if os.path.isdir(_VERSIONED) else []
    newest_first = sorted(filter(str.isdigit, versions), key=int, reverse=True)
    folders = [path, "/usr/sbin", *(f"{_VERSIONED}/{it}/bin" for it in newest_first)]
    found = shutil.which(program, path=":".join(folders))
    return found and os.path.realpath(found)


def how_to_install(service: Service) -> str:
    return f"Install it with `{service.install}`; for Docker, put it in the base image."
