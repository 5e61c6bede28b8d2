"""Server and skill references, such as `npm/@acme/notes@1.2.0` and `github/acme/skills#pdf`."""

import re

from msgspec import Struct

from polygraphso_litmus.core.errors import UsageError

_NAME = r"[A-Za-z0-9][A-Za-z0-9._-]*"
_PACKAGE = rf"(?:(@?{_NAME})/)?({_NAME})"
_PIN = r"(?:@([A-Za-z0-9][A-Za-z0-9._+-]*))?"
_SERVER = re.compile(rf"(npm|pypi|github)/{_PACKAGE}{_PIN}")
_SKILL = re.compile(rf"(github|marketplace|npm)/{_PACKAGE}(?:#({_NAME}(?:/{_NAME})*))?{_PIN}")


class ServerRef(Struct, frozen=True):
    registry: str
    owner: str | None
    name: str
    version: str | None = None

    @property
    def package(self) -> str:
        return f"{self.owner}/{self.name}" if self.owner else self.name

    @property
    def key(self) -> str:
        """The server's identity: the ref without its version."""
        return f"{self.registry}/{self.package}"

    def __str__(self) -> str:
        return f"{self.key}@{self.version}" if self.version else self.key


class SkillRef(Struct, frozen=True):
    source: str
    owner: str | None
    name: str
    path: str | None = None
    ref: str | None = None

    @property
    def key(self) -> str:
        """The skill's identity: the ref without its pin."""
        base = "/".join(part for part in (self.source, self.owner, self.name) if part)
        return f"{base}#{self.path}" if self.path else base

    def __str__(self) -> str:
        return f"{self.key}@{self.ref}" if self.ref else self.key


def parse_server_ref(text: str) -> ServerRef:
    """Parse `npm/…`, `pypi/…` or `github/…`. Raises UsageError for anything else."""
    match = _SERVER.fullmatch(text)
    if not match or (match[1] == "github" and not match[2]):
        raise UsageError(
            f"{text!r} is not a server ref.",
            "Write npm/[@scope/]name, pypi/name or github/owner/repo, with an optional @version.",
        )
    return ServerRef(*match.groups())


def parse_skill_ref(text: str) -> SkillRef:
    """Parse `github/…`, `marketplace/…` or `npm/…`. Raises UsageError for anything else."""
    if not (match := _SKILL.fullmatch(text)):
        raise UsageError(
            f"{text!r} is not a skill ref.",
            "Write github/owner/repo, with an optional #path and @commit.",
        )
    return SkillRef(*match.groups())


def is_remote(target: str) -> bool:
    return target.lower().startswith(("http://", "https://"))
