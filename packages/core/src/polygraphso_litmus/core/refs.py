"""The kinds of target, and refs such as `npm/@acme/notes@1.2.0` and `github/acme/skills#pdf`."""

import re
from collections.abc import Callable

from msgspec import Struct

from polygraphso_litmus.core.errors import UsageError


class TargetKind(Struct, frozen=True):
    """`probes.staging.kinds` has a module of the same name for each kind but the remote one."""

    name: str
    form: str  # How help and errors write it.
    spelling: str  # A pattern for the start of such a target.
    # Only for a registry, whose targets are refs: the versions that always mean the same code.
    exact_version: str | None = None
    normalise: Callable[[str], str] = str  # Gives every spelling of one name the same key.


def pypi_name(name: str) -> str:
    return re.sub(r"[-_.]+", "-", name).lower()


def image_name(key: str) -> str:
    """Docker Hub, and its `library`, may be left out."""
    return re.sub(r"^oci/(?:(?:index\.)?docker\.io/)?(?:library/)?", "oci/", key)


_DIGEST = "sha256:[0-9a-f]{64}"
_RELEASE = r"\d+\.\d+\.\d+"
REMOTE = TargetKind("remote", "an https URL", "(?i)https?://")
LOCAL = TargetKind("local", "a project folder or a .py, .js or .ts file", "")
# The first whose spelling matches wins.
TARGET_KINDS = (
    TargetKind("npm", "npm/name, npm/@scope/name", "npm/", _RELEASE),
    TargetKind("pypi", "pypi/name", "pypi/", _RELEASE, pypi_name),
    TargetKind("github", "github/owner/repo", "github/", "[0-9a-f]{40}", str.lower),
    TargetKind("oci", "oci/image:tag", "oci/", _DIGEST, image_name),
    TargetKind("mcpb", "mcpb/host/path", "mcpb/", _DIGEST),
    REMOTE,
    LOCAL,
    # Any path is spelled like LOCAL. These are told from it by what is there.
    TargetKind("extension", "a .mcpb or .dxt file, or its unpacked folder", ""),
    TargetKind("server_json", "a server.json", ""),
    TargetKind("image", "an image's OCI layout or archive", ""),
    TargetKind("program", "a native program", ""),
)
PATH_KINDS = TARGET_KINDS[TARGET_KINDS.index(LOCAL) + 1 :]
REGISTRIES = {kind.name: kind for kind in TARGET_KINDS if kind.exact_version}
*_FORMS, _LAST_FORM = (kind.form for kind in REGISTRIES.values())
REF_FORMS = f"{', '.join(_FORMS)} or {_LAST_FORM}, with an optional @version"
TARGET_FORMS = "; ".join(
    [REF_FORMS, *(kind.form for kind in TARGET_KINDS if not kind.exact_version)]
)

_NAME = r"[A-Za-z0-9][A-Za-z0-9._-]*"
_PACKAGE = rf"(?:(@?{_NAME})/)?({_NAME})"
_PIN = r"(?:@([A-Za-z0-9][A-Za-z0-9._+-]*))?"
_SERVER = re.compile(rf"(npm|pypi|github)/{_PACKAGE}{_PIN}")
# Those whose name is an address. A digest wins over a tag, as it does in Docker.
_STEP, _TAG = r"\w[\w.%+~-]*", r"\w[\w.-]{0,127}"
_ADDRESSED = re.compile(
    rf"(oci|mcpb)/(?:({_STEP}(?::\d{{1,5}})?(?:/{_STEP})*)/)?({_STEP})"
    rf"(?::({_TAG}))?(?:@({_DIGEST}|{_TAG}))?",
    re.ASCII,
)
_SKILL = re.compile(rf"(github|marketplace|npm)/{_PACKAGE}(?:#({_NAME}(?:/{_NAME})*))?{_PIN}")


class ServerRef(Struct, frozen=True):
    """A server's registry, name and version, parsed. `str()` gives the ref back."""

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
    """A skill's repository, path and revision, parsed. `str()` gives the ref back."""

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
    """Parse `npm/…`, `pypi/…`, `github/…`, `oci/…` or `mcpb/…`. Raises UsageError otherwise."""
    if found := _ADDRESSED.fullmatch(text):
        return ServerRef(found[1], found[2], found[3], found[5] or found[4])
    match = _SERVER.fullmatch(text)
    if not match or (match[1] == "github" and not match[2]):
        raise UsageError(f"{text!r} is not a server ref.", f"Write {REF_FORMS}.")
    return ServerRef(*match.groups())


def parse_skill_ref(text: str) -> SkillRef:
    """Parse `github/…`, `marketplace/…` or `npm/…`. Raises UsageError for anything else."""
    if not (match := _SKILL.fullmatch(text)):
        raise UsageError(
            f"{text!r} is not a skill ref.",
            "Write github/owner/repo, with an optional #path and @commit.",
        )
    return SkillRef(*match.groups())


def kind_of(target: str) -> TargetKind:
    """By its spelling alone, which need not be valid."""
    return next(kind for kind in TARGET_KINDS if re.match(kind.spelling, target))


def is_remote(target: str) -> bool:
    return kind_of(target) is REMOTE


def is_package(target: str) -> bool:
    """Whether it is a valid server ref, as opposed to a URL or a path."""
    try:
        parse_server_ref(target)
    except UsageError:
        return False
    return True


def is_exactly_pinned(target: str) -> bool:
    """Any other pin, such as a tag or a branch, has to be resolved before it can be compared."""
    exact = kind_of(target).exact_version
    return bool(exact and re.fullmatch(f".+@(?:{exact})", target))
