"""Staging an image from this disk: an OCI layout, or an archive as from `docker save`."""

import os
from pathlib import Path

from polygraphso_litmus.core.blocking import in_thread
from polygraphso_litmus.core.errors import UsageError
from polygraphso_litmus.core.options import RunOptions
from polygraphso_litmus.probes.staging.archives import file_digest
from polygraphso_litmus.probes.staging.cache import Contents, Draft
from polygraphso_litmus.probes.staging.context import StagingContext
from polygraphso_litmus.probes.staging.images import layouts, manifests, tars, unpack
from polygraphso_litmus.probes.staging.interface import Staged
from polygraphso_litmus.probes.staging.requirements import refuse_requirements


def recognises(path: Path, options: RunOptions) -> bool:
    return os.path.isfile(path / layouts.MARKER) or (os.path.isfile(path) and tars.is_tar(path))


def check(target: str, options: RunOptions) -> None:
    refuse_requirements(target, options)


async def stage(context: StagingContext, target: str) -> Staged:
    """A layout is pinned by its image's digest, and an archive by that of the file."""
    path, tag = Path(target).resolve(), context.options.entry
    if path.is_dir():
        digest = manifests.digest_of(layouts.chosen_image(path, tag))
    else:
        digest = await in_thread(file_digest, path)

    async def fill(draft: Draft) -> Contents:
        layout = path
        if not path.is_dir():
            context.report("Opening the archive")
            (layout := draft.scratch / "saved").mkdir()
            await in_thread(tars.unpack_saved_image, path, layout, target)
        return await unpack.unpack(context, draft, *await in_thread(_parts, layout, tag))

    recipe = unpack.image_recipe(context, f"local image {tag or ''}".strip(), digest)
    return unpack.staged_image(context, await context.find_or_make(recipe, fill))


def _parts(folder: Path, tag: str | None) -> tuple[Path, list[Path]]:
    if not (folder / layouts.MARKER).is_file():
        if tag:
            raise UsageError("This archive has no tags to choose from.", "Leave --entry out.")
        return layouts.saved_by_docker(folder)
    manifest = layouts.manifest_of(folder, layouts.chosen_image(folder, tag))
    return layouts.parts_of(folder, manifest)
