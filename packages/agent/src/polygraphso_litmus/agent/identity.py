"""The names that an index knows servers by."""

import re
from pathlib import PurePosixPath

from polygraphso_litmus.core.errors import UsageError
from polygraphso_litmus.core.refs import LOCAL, is_package, is_remote, kind_of, parse_server_ref
from polygraphso_litmus.probes.staging.entry_files import TARGET_SUFFIXES
from polygraphso_litmus.probes.wire.credentials import public_url

MAX_REF_LENGTH = 512


def require_ref_or_url(ref: str) -> None:
    if len(ref) > MAX_REF_LENGTH:
        raise UsageError(f"The ref is over {MAX_REF_LENGTH} characters long.", "Check it.")
    if not is_remote(ref):
        parse_server_ref(ref)


def public_ref(ref: str) -> str:
    """A URL as bundles record it, which is also the only form that may be sent or shown."""
    return public_url(ref) if is_remote(ref) else ref


def split_pin(target: str) -> tuple[str, str | None]:
    """A ref's key and its version. A URL or a path is its own key."""
    if not is_package(target):
        return public_ref(target), None
    ref = parse_server_ref(target)
    return ref.key, ref.version


def unpinned(name: str) -> str:
    """A server's or skill's name without its version, also where it is no valid ref."""
    return re.sub(r"(?<=[^/])@[^/]*$", "", name)


def identity(key: str) -> str:
    """One spelling for each server: PyPI ignores case and punctuation, GitHub ignores case."""
    if (kind := kind_of(key)) is not LOCAL:
        return kind.normalise(key)
    # The prefix keeps the file ./npm/a apart from the package npm/a.
    return "./" + str(PurePosixPath(key.replace("\\", "/")))


def looks_like_a_path(target: str) -> bool:
    """Decided from the text alone, as a served index must not reveal which files exist."""
    named_as_a_file = target.startswith((".", "/")) or target.endswith(TARGET_SUFFIXES)
    return named_as_a_file and not (is_package(target) or is_remote(target))
