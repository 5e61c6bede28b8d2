"""Running uv with network. It installs wheels only, and never starts a staged interpreter."""

import asyncio
import json
import os
import re
from collections.abc import Sequence
from datetime import datetime
from pathlib import Path

from msgspec import Struct

from polygraphso_litmus.core.errors import StagingError
from polygraphso_litmus.probes.sandbox.interface import Mount, Step, StepResult
from polygraphso_litmus.probes.staging.context import StagingContext
from polygraphso_litmus.probes.staging.downloads import Downloader
from polygraphso_litmus.probes.staging.fields import string_table, table, tables
from polygraphso_litmus.probes.staging.interface import UnreachableError, needs_git
from polygraphso_litmus.probes.staging.python.environment import NEWER_PYTHON, PythonTooOldError
from polygraphso_litmus.probes.staging.python.installed import name_in
from polygraphso_litmus.probes.staging.requirements import is_index_requirement
from polygraphso_litmus.probes.staging.temporary import temporary_folder
from polygraphso_litmus.probes.staging.versions import version_numbers

BUILT = "wheels"  # The folder, in a scratch folder, of the wheels that were built offline.
WHEELS = "/srv/wheels"
_WORK = "/srv/work"
_SMALL_PACKAGE = "six"
_FUTURE_PYTHON = "3.99"
_ENV = {"UV_PYTHON_DOWNLOADS": "never", "UV_NO_PROGRESS": "1", "UV_NO_WRAP": "1", "NO_COLOR": "1"}


class Release(Struct, frozen=True):
    version: str
    archive_url: str | None  # Of its source, if that is published.
    archive_sha256: str
    uploaded: datetime | None  # Not every index says.


class NoWheelError(StagingError):
    """A requirement can only be met by building one of `packages` from source."""

    packages: Sequence[str] = ()  # The likeliest first.


async def latest_version(context: StagingContext, requirement: str) -> str:
    """uv is asked twice. For this Python, it skips releases that need a newer one. For a future
    Python, it skips releases that have only compiled wheels.
    """
    context.report(f"Asking the index for the latest {requirement}")
    future = ["--universal", "--python-version", _FUTURE_PYTHON]
    with temporary_folder() as scratch:
        asks = [newest_release(context, scratch, requirement, one) for one in ([], future)]
        answers = await asyncio.gather(*asks, return_exceptions=True)
    versions = [answer.version for answer in answers if isinstance(answer, Release)]
    if not versions and isinstance(answers[0], BaseException):
        raise answers[0]
    return max(versions, key=version_numbers)


async def newest_release(
    context: StagingContext, scratch: Path, requirement: str, flags: Sequence[str] = ()
) -> Release:
    import tomllib

    # Told that the package has no dependencies, uv has no reason to build it to find out.
    settings = f"[[dependency-metadata]]\nname = {json.dumps(name_in(requirement))}\n"
    arguments = ["compile", "wanted.in", "--no-deps", "--format", "pylock.toml", *flags]
    arguments += _cutoff(context)
    step = _step(context, scratch, arguments, {"wanted.in": requirement, "uv.toml": settings})
    result = await Downloader(context, context.uv_config).look_up(f"Looking up {requirement}", step)
    if result.exit_code:
        raise _explain(result, requirement)
    package = tomllib.loads(result.stdout)["packages"][0]
    archive = table(package, "sdist")
    on_disk = f"file://{archive['path']}" if "path" in archive else None
    sha256 = string_table(archive, "hashes").get("sha256", "")
    times = (file.get("upload-time") for file in (archive, *tables(package.get("wheels"))))
    uploaded = min((time for time in times if isinstance(time, datetime)), default=None)
    return Release(package["version"], archive.get("url", on_disk), sha256, uploaded)


async def install_wheels(
    context: StagingContext,
    scratch: Path,
    site: Path,
    what: str,
    requirements: Sequence[str],
    pins: Sequence[str],
) -> None:
    context.report(f"Installing {what}")
    target, there = context.mount(site, "/srv/site", writable=True)
    arguments = ["install", "-r", "wanted.in", "--no-build", "--target", there]
    arguments += ["-c", "pins.in"] if pins else []  # uv warns of an empty file.
    mounts = [target]
    if (built := scratch / BUILT).is_dir():
        arguments += ["--find-links", WHEELS]
        mounts.append(Mount(built, WHEELS))
    files = {"wanted.in": "\n".join(requirements), "pins.in": "\n".join(pins), "uv.toml": ""}
    arguments += ["--link-mode=copy", "--no-sources", *_cutoff(context)]
    alone = ["install", "--no-deps", "--no-build", "--target=sample"]
    result = await Downloader(context, context.uv_config).install(
        f"Installing {what}",
        _step(context, scratch, arguments, files, mounts),
        lambda name: _step(context, scratch, [*alone, name], {"uv.toml": ""}),
        [_SMALL_PACKAGE, *map(name_in, filter(is_index_requirement, requirements))],
    )
    if result.exit_code:
        if unbuilt := re.findall(r"[Ww]heels are required for `([\w.-]+)`", result.log):
            # Its dependants are named too, if some old release of theirs has no wheel.
            never = re.findall(r"all versions of ([\w.-]+) have no usable wheels", result.log)
            packages = list(dict.fromkeys([*never, *unbuilt]))
            message = f"{packages[0]} has no wheel for this Python."
            error = NoWheelError(message, "Pin another version.", result.log)
            error.packages = packages
            raise error
        raise _explain(result, what)


def _cutoff(context: StagingContext) -> list[str]:
    """What the user pins with --with is exempt."""
    if context.cutoff is None:
        return []
    pinned = (name_in(one) for one in context.options.requirements if "==" in one)
    exempt = (f"--exclude-newer-package={name}=9999-01-01" for name in pinned)
    return [f"--exclude-newer={context.cutoff}", *exempt]


def _step(
    context: StagingContext,
    scratch: Path,
    arguments: Sequence[str],
    files: dict[str, str],
    mounts: Sequence[Mount] = (),
) -> Step:
    """Each step gets a new folder, so that a build cannot have tampered with its settings."""
    folder = scratch / f"uv-{os.urandom(4).hex()}"
    folder.mkdir()
    for name, text in files.items():
        (folder / name).write_text(text, encoding="utf-8")
    work, there = context.mount(folder, _WORK, writable=True)
    argv = ["uv", "pip", *arguments, f"--python={context.python}", "--config-file=uv.toml"]
    argv += ["--cache-dir=cache", *(["--no-index"] if context.uv_config.no_index else [])]
    return Step(argv=argv, mounts=[work, *mounts], cwd=there, env=_ENV)


def _explain(result: StepResult, what: str) -> StagingError:
    log = result.log
    words = " ".join(log.split())
    if "Git operation failed" in words:
        return needs_git(what)
    if too_old := re.search(r"Python version \(([\d.]+)\) does not satisfy Python(\S+?),? ", words):
        message = f"{what} needs Python {too_old[2]}, and this is Python {too_old[1]}."
        error = PythonTooOldError(message, NEWER_PYTHON)
        error.wanted = too_old[2]
        return error
    if re.search(r"\b40[13] (?:Unauthorized|Forbidden)", words):
        advice = "Check the name, and the index's credentials in your uv or pip settings."
        return StagingError(f"The Python package index refused access to {what}.", advice, log)
    if missing := re.search(r"(\S+) was not found in the (?:package registry|provided)", words):
        return StagingError(
            f"The Python package index has no package {missing[1]}.",
            "Check the name. A private index belongs in your uv or pip settings.",
        )
    if version := re.search(r"there is no version of (\S+)|only (\S+) is available and you", words):
        wanted = version[1] or what
        is_dependency = f"depends on {wanted}" in words
        return StagingError(
            f"The Python package index has no version that matches {wanted}.",
            f"{what} depends on it. Try another version of that, or an index that has it."
            if is_dependency
            else "Check the version, or leave it out to get the latest.",
        )
    if "invalid peer certificate" in words:
        advice = "Name your certificate authority's file in SSL_CERT_FILE."
        return StagingError("The Python package index's certificate is not trusted.", advice, log)
    if re.search(r"error sending request|Request failed after|HTTP status server error", words):
        advice = "Check the network, HTTPS_PROXY and the index in your uv or pip settings."
        return UnreachableError("The Python package index cannot be reached.", advice, log)
    if "No solution found" in words:
        advice = "Try another version of it, or change --with if you gave that."
        return StagingError(f"The requirements of {what} cannot all be met.", advice, log)
    return StagingError(f"{what} could not be installed.", "The log above says why.", log)
