"""From what the user typed to a folder on disk."""

import os
import re
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote

from polygraphso_litmus.core.errors import StagingError, UsageError
from polygraphso_litmus.core.refs import SkillRef, is_remote
from polygraphso_litmus.core.settings import Settings

_FORMS = "Give a skill's folder, its SKILL.md, github/OWNER/REPO[#PATH][@REF] or a GitHub URL."
_REPOSITORY = r"(?P<owner>[A-Za-z0-9][\w.-]*)/(?P<repo>[\w.][\w.-]*?)(?:\.git)?"
# Wider than a stored skill ref: paths such as .claude/skills/x and branches such as fix/x.
_REF = re.compile(rf"github/{_REPOSITORY}(?:#(?P<path>[^@]+))?(?:@(?P<ref>\w[\w.+/-]*))?", re.ASCII)
_URL = re.compile(
    rf"(?:https?://)?(?:www\.)?github\.com/{_REPOSITORY}"
    r"(?:/(?:tree|blob)/(?P<ref>\w[\w.+%-]*)(?:/(?P<path>[^?#]*))?)?/?(?:[?#].*)?",
    re.ASCII | re.IGNORECASE,
)


class Located(NamedTuple):
    folder: Path
    skill_ref: str
    commit: str | None = None


@asynccontextmanager
async def locate(target: str, settings: Settings) -> AsyncIterator[Located]:
    """A path that exists wins over a ref that is spelt the same."""
    if os.path.exists(target):
        yield Located(_local_folder(Path(target)), target)
        return
    ref = github_ref(target)

    from polygraphso_litmus.probes.staging.git import checkout

    async with checkout(ref.owner or "", ref.name, ref.ref, settings) as fetched:
        root = fetched.folder.resolve()
        folder = Path(os.path.realpath(root / (ref.path or "")))
        if not (folder.is_relative_to(root) and os.path.isdir(folder)):
            raise StagingError(
                f"{ref.owner}/{ref.name} has no folder {ref.path} at {fetched.commit[:12]}.",
                "Check the path. For a branch with a slash, write github/OWNER/REPO#PATH@BRANCH.",
            )
        yield Located(folder, ref.key, fetched.commit)


def github_ref(target: str) -> SkillRef:
    """Raises UsageError for anything that is not a GitHub ref or URL."""
    match = _REF.fullmatch(target) or _URL.fullmatch(target)
    if not match:
        named = is_remote(target) or target.startswith(("github/", "npm/", "marketplace/"))
        problem = "is not a skill that can be fetched" if named else "does not exist"
        raise UsageError(f"{target!r} {problem}.", _FORMS)
    parts = [part for part in unquote(match["path"] or "").split("/") if part not in ("", ".")]
    if parts and parts[-1].lower() == "skill.md":
        parts.pop()
    if ".." in parts or any("\0" in part for part in parts):
        raise UsageError(f"The path in {target!r} is not inside the repository.", _FORMS)
    pin = unquote(match["ref"]) if match["ref"] else None
    return SkillRef("github", match["owner"], match["repo"], "/".join(parts) or None, pin)


def _local_folder(path: Path) -> Path:
    if path.is_dir():
        return path
    if path.name.lower() == "skill.md" and path.is_file():
        return path.resolve().parent
    raise UsageError(f"{path} is neither a folder nor a SKILL.md.", _FORMS)
