"""Installing requirements: wheels with network, and whatever has none built without."""

import os
import re
import shutil
from collections.abc import Sequence
from pathlib import Path

from polygraphso_litmus.core.errors import StagingError
from polygraphso_litmus.core.refs import pypi_name
from polygraphso_litmus.probes.sandbox.interface import Mount, Step, StepResult
from polygraphso_litmus.probes.staging.context import StagingContext
from polygraphso_litmus.probes.staging.downloads import Downloader
from polygraphso_litmus.probes.staging.fields import strings
from polygraphso_litmus.probes.staging.python import uv
from polygraphso_litmus.probes.staging.python.builds import BUILDS, Build, build_system, script_text
from polygraphso_litmus.probes.staging.python.environment import add_boot, variables
from polygraphso_litmus.probes.staging.python.installed import combined
from polygraphso_litmus.probes.staging.registry_config import without_userinfo
from polygraphso_litmus.probes.staging.requirements import is_index_requirement
from polygraphso_litmus.probes.staging.untrusted import (
    copy_tree,
    file_inside,
    json_inside,
    names_inside,
)

_MOST_BUILDS = 12
_BUILD, _TOOLS, _OUTPUT = "/srv/build", "/srv/tools", "/srv/output"
_UNPACK = "import shutil, sys; shutil.unpack_archive(*sys.argv[1:])"


class Installer:
    """No step with network ever sees a folder that a build could write to."""

    def __init__(self, context: StagingContext, scratch: Path) -> None:
        self._context = context
        self._scratch = scratch
        self._wheels = scratch / uv.BUILT
        self._from_source: list[str] = []

    async def install(
        self, folder: Path, what: str, requirements: Sequence[str], pins: Sequence[str] = ()
    ) -> None:
        """Make `folder` an environment that meets the requirements."""
        add_boot(folder)
        site = folder / "site"
        while requirements:
            try:
                await uv.install_wheels(
                    self._context, self._scratch, site, what, requirements, pins
                )
                return
            except uv.NoWheelError as error:
                for name in map(pypi_name, error.packages):
                    if await self._build_release(name, error.detail, [*requirements, *pins]):
                        break
                else:
                    raise

    async def build(self, what: str, work: Path, project: str, env: dict[str, str]) -> str:
        """Build the project at `work/project`, and return its wheel's path for a requirement."""
        self._context.require_sandbox(f"{what} has to be built from source")
        backend, needed = build_system(work, project)
        build = Build(what, project, backend, env)
        kept = self._scratch / BUILDS / f"{len(names_inside(self._scratch, BUILDS)):02}"
        await copy_tree(work, kept / "source")
        build.save(kept)
        tools = await self._build_tools(what, needed)
        output = await self._hook(build, "requires", work, tools)
        if more := strings(json_inside(output, "requires.json").get("requires")):
            tools = await self._build_tools(what, needed + more)
        output = await self._hook(build, "wheel", work, tools)
        tools.rename(kept / "tools")
        for name in names_inside(output, "."):
            if re.fullmatch(r"\w[\w.+!-]*\.whl", name) and (file := file_inside(output, name)):
                self._wheels.mkdir(exist_ok=True)
                shutil.copyfile(output / file, self._wheels / name)
                return f"{uv.WHEELS}/{name}"
        raise StagingError(f"The build of {what} made no wheel.", "Tell its author.")

    async def _build_release(self, name: str, report: str, known: Sequence[str]) -> bool:
        """False if it has no source, or building it has not helped."""
        # What its dependants ask of it is only known from uv's report.
        asked = re.findall(rf"depends? on ({re.escape(name)}[<>=!~][\w.,<>=!~*+]*\w)", report)
        wanted = combined(name, [*known, *asked[:1]])
        if wanted in self._from_source or len(self._from_source) >= _MOST_BUILDS:
            return False
        self._from_source.append(wanted)
        release = await uv.newest_release(self._context, self._scratch, wanted)
        if release.archive_url is None:
            return False
        what = f"{name} {release.version}"
        self._context.require_sandbox(f"{what} has no wheel")
        work = await self._download(what, release.archive_url, release.archive_sha256)
        unpacked = names_inside(work, "source")
        await self.build(
            what, work, f"source/{unpacked[0]}" if len(unpacked) == 1 else "source", {}
        )
        return True

    async def _download(self, what: str, url: str, sha256: str) -> Path:
        context, work = self._context, self._new_folder()
        context.report(f"Downloading the source of {what}")
        archive = "source.zip" if url.partition("?")[0].endswith(".zip") else "source.tar.gz"
        mounts = [Mount(work, _BUILD, writable=True)]
        argv = ["python3", "-I", "-c", script_text("download.py"), archive, sha256]
        step = Step(argv=argv, mounts=mounts, cwd=_BUILD, env={"ARCHIVE_URL": url})
        result = await Downloader(context, context.uv_config).look_up(f"Downloading {what}", step)
        _require_success(result, f"The source of {what} could not be downloaded.")
        argv = ["python3", "-I", "-c", _UNPACK, archive, "source"]
        result = await context.run(f"Unpacking {what}", argv, mounts, cwd=_BUILD)
        _require_success(result, f"The source of {what} could not be unpacked.")
        return work

    async def _build_tools(self, what: str, requirements: Sequence[str]) -> Path:
        folder = self._new_folder()
        await self.install(folder, f"the tools that build {what}", from_index(requirements))
        return folder

    async def _hook(self, build: Build, hook: str, work: Path, tools: Path) -> Path:
        what = build.what
        self._context.report(f"Building {what}, with no network")
        output = self._new_folder()
        argv = build.command(self._context.python, hook, _OUTPUT)
        mounts = [Mount(work, _BUILD, writable=True), Mount(output, _OUTPUT, writable=True)]
        mounts.append(Mount(tools, _TOOLS))
        cwd, env = f"{_BUILD}/{build.project}", {**variables(self._context, _TOOLS), **build.env}
        result = await self._context.run(f"Building {what}", argv, mounts, cwd=cwd, env=env)
        _require_success(result, f"The build of {what} failed.")
        return output

    def _new_folder(self) -> Path:
        folder = self._scratch / os.urandom(4).hex()
        folder.mkdir()
        return folder


def from_index(requirements: Sequence[str]) -> Sequence[str]:
    """Returns the requirements. Raises StagingError for an option, a file or a URL."""
    for text in requirements:
        if not is_index_requirement(text):
            raise StagingError(
                f"The requirement {without_userinfo(text)!r} is not a package from an index.",
                "Publish it, or install it in a .venv beside a local entry file and grade that.",
            )
    return requirements


def _require_success(result: StepResult, message: str) -> None:
    if result.exit_code:
        raise StagingError(message, "The log above says why. Builds have no network.", result.log)
