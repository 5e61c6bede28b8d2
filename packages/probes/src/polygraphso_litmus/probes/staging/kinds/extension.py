"""Staging a desktop extension from this disk: a .mcpb or .dxt file, or its unpacked folder."""

import os
from pathlib import Path

from msgspec.structs import replace

from polygraphso_litmus.core.blocking import in_thread
from polygraphso_litmus.core.options import RunOptions
from polygraphso_litmus.probes.staging.context import StagingContext
from polygraphso_litmus.probes.staging.extensions.manifest import MANIFEST, is_manifest
from polygraphso_litmus.probes.staging.fields import string_table
from polygraphso_litmus.probes.staging.interface import Staged
from polygraphso_litmus.probes.staging.local.project import Project, find_project
from polygraphso_litmus.probes.staging.requirements import (
    check_either_language,
    refuse_entry,
)
from polygraphso_litmus.probes.staging.untrusted import file_inside, json_inside


def recognises(path: Path, options: RunOptions) -> bool:
    """A folder whose entry point is not built yet is an ordinary project, as it is with --entry."""
    if os.path.isfile(path):
        return path.suffix.lower() in (".mcpb", ".dxt") or path.name == MANIFEST
    manifest = json_inside(path, MANIFEST)
    entry = string_table(manifest, "server").get("entry_point", MANIFEST)
    return is_manifest(manifest) and options.entry is None and bool(file_inside(path, entry))


def check(target: str, options: RunOptions) -> None:
    refuse_entry(target, options)
    check_either_language(options.requirements)


async def stage(context: StagingContext, target: str) -> Staged:
    from polygraphso_litmus.probes.staging.archives import file_digest
    from polygraphso_litmus.probes.staging.extensions import launch

    path = Path(target).absolute()
    if path.is_dir() or path.name == MANIFEST:
        folder = (path if path.is_dir() else path.parent).resolve()
        project = find_project(context, folder, folder, [MANIFEST], None)
        return await launch.stage_extension(context, project, target, packed=False)
    digest = await in_thread(file_digest, path)
    stage = await context.find_or_make(
        launch.archive_recipe("local extension", digest),
        lambda draft: launch.unpack(path, draft, target),
    )
    project = Project(stage.files, ".", None)
    staged = await launch.stage_extension(context, project, target, packed=True)
    return replace(staged, resolved_version=digest)
