"""From an image's config and layers to a stage, and from that to the way it starts.

rootfs/       its files, made ready to be a sandbox's root
config.json   its entry point, variables and labels
"""

import shlex
import shutil
from pathlib import Path

from polygraphso_litmus.core.blocking import in_thread
from polygraphso_litmus.core.errors import ConsentError, StagingError
from polygraphso_litmus.core.presets import Preset
from polygraphso_litmus.probes.knowledge.layout import HOME, WORKDIR
from polygraphso_litmus.probes.sandbox.image_root import Image, prepare_root
from polygraphso_litmus.probes.staging.cache import Contents, Draft, Recipe, Stage
from polygraphso_litmus.probes.staging.context import StagingContext
from polygraphso_litmus.probes.staging.fields import string_table, strings, table
from polygraphso_litmus.probes.staging.images import layouts, manifests
from polygraphso_litmus.probes.staging.images.tars import check_layers
from polygraphso_litmus.probes.staging.images.tools import run_tool
from polygraphso_litmus.probes.staging.interface import USE_A_SANDBOX, Command, Hint, Staged
from polygraphso_litmus.probes.staging.native import this_cpu
from polygraphso_litmus.probes.staging.untrusted import json_inside

SKOPEO_COPY = ("skopeo", "--insecure-policy", "--tmpdir=.", "copy", "--quiet")

_EGRESS_LABEL = "polygraph.egress"
_DEFAULT_PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"
_UNPRIVILEGED = Hint(
    "files", f"An image runs as an ordinary user, and what it has in {HOME} and /tmp is covered."
)


def image_recipe(context: StagingContext, subject: str, digest: str) -> Recipe:
    if context.backend.kind == "host":
        raise ConsentError("A container image runs only in a sandbox.", USE_A_SANDBOX)
    runtime = f"image linux/{this_cpu()}"
    return Recipe(subject=subject, version=digest, runtime=runtime, inputs="", source="")


async def unpack(
    context: StagingContext, draft: Draft, config: Path, layers: list[Path]
) -> Contents:
    """umoci checks each layer against the digest that the config has for it."""
    platform = manifests.platform_of(json_inside(config.parent, config.name))
    if platform != f"linux/{this_cpu()}":
        raise manifests.wrong_platform(platform.strip("/"))
    scratch = draft.scratch
    if "+zstd" in map(layouts.compression_of, layers):  # Neither umoci nor tarfile reads it.
        await in_thread(layouts.write_layout, scratch / "zstd", config, layers)
        argv = [*SKOPEO_COPY, "--dest-compress-format=gzip", "oci:zstd:it", "oci:gzip:it"]
        await run_tool(context, "Recompressing the image", argv, scratch)
        layers = copied_parts(scratch / "gzip")[1]
    context.report("Checking the image")
    await in_thread(check_layers, layers)
    await in_thread(layouts.write_layout, scratch / "checked", config, layers)
    argv = ["umoci", "raw", "unpack", "--rootless", "--image", "checked:it", "rootfs"]
    await run_tool(context, "Unpacking the image", argv, scratch)
    await in_thread(prepare_root, scratch / "rootfs")
    (scratch / "rootfs").rename(draft.files / "rootfs")
    shutil.copyfile(config, draft.files / "config.json")
    return Contents()


def copied_parts(layout: Path) -> tuple[Path, list[Path]]:
    """The config and layers of the one image that skopeo has written there."""
    return layouts.parts_of(layout, layouts.manifest_of(layout, layouts.chosen_image(layout, None)))


def staged_image(context: StagingContext, stage: Stage) -> Staged:
    """Arguments replace its CMD, as with `docker run`, unless they are flags for a bare CMD."""
    config = table(json_inside(stage.files, "config.json"), "config")
    program, args = strings(config.get("Entrypoint")), strings(config.get("Cmd"))
    given = context.options.server_args
    if not program and (not given or given[0].startswith("-")):
        program, args = args, []
        if not program:
            raise StagingError(
                "The image has no ENTRYPOINT or CMD.", "Give its command with --server-arg."
            )
    env = {
        name: value for name, _, value in (it.partition("=") for it in strings(config.get("Env")))
    }
    workdir = string_table(config).get("WorkingDir") or "/"
    if workdir == "/" and all(word.startswith(("/", "-")) for word in (*program, *args)):
        workdir = WORKDIR  # Nothing depends on it, and there tools find files to work on.
    shown = shlex.join([*program, *(() if given else args)])
    egress = string_table(config, "Labels").get(_EGRESS_LABEL, "")
    return Staged(
        resolved_version=stage.label.recipe.version,
        commands=[Command(program, shown, {"PATH": env.get("PATH", _DEFAULT_PATH)})],
        mounts=[Image(stage.files / "rootfs", "/srv/image", workdir=f"/{workdir.lstrip('/')}")],
        preset=Preset(args, env),
        declared_egress=egress.replace(",", " ").split(),
        hints=[_UNPRIVILEGED],
    )
