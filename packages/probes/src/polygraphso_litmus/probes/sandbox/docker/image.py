"""The sandbox's image: named by what goes into it, and built on first use."""

import asyncio
import hashlib
import io
import re
import tarfile
from collections import deque
from collections.abc import Callable
from pathlib import Path

from docker.errors import ImageNotFound
from filelock import FileLock

from polygraphso_litmus.core.errors import SandboxError
from polygraphso_litmus.core.options import OnProgress, Progress
from polygraphso_litmus.core.settings import Settings
from polygraphso_litmus.probes.sandbox import environment
from polygraphso_litmus.probes.sandbox.docker.engine import Engine, in_background, in_thread
from polygraphso_litmus.probes.sandbox.supervised import GUEST_SOURCE, guest_command

_REPOSITORY = "polygraphso-litmus"
_RECIPE_LABEL = "polygraphso-litmus.recipe"


async def ensure_image(engine: Engine, settings: Settings, progress: OnProgress) -> str:
    """Returns the image's id."""
    files = _recipe()
    if settings.docker_image:
        return await in_thread(_ready_image, engine, settings.docker_image, _digest(files))
    tag = _tag(settings, files)
    if found := await in_thread(_find, engine, tag):
        return found[0]
    loop = asyncio.get_running_loop()
    progress(Progress("sandbox", "Building the Docker image, which takes a few minutes, once"))

    def on_step(done: int, total: int) -> None:
        update = Progress("sandbox", "Building the Docker image", done, total)
        loop.call_soon_threadsafe(progress, update)

    # Ctrl-C need not wait for this thread: the engine drops a build when its client goes.
    await in_background(_build_once, engine, settings, tag, files, on_step)
    return await in_thread(_ready_image, engine, tag, _digest(files))


def image_command(module: str) -> list[str]:
    """Runs a module of `guest` from where the Dockerfile puts it."""
    return guest_command("/usr/bin/python3", ["/opt/litmus"], module)


def is_unbuilt(engine: Engine, settings: Settings) -> bool:
    return not settings.docker_image and not _find(engine, _tag(settings, _recipe()))


def _tag(settings: Settings, files: dict[str, bytes]) -> str:
    return f"{_REPOSITORY}:{_digest(files, settings.docker_base_image)}"


def _recipe() -> dict[str, bytes]:
    files = {f"guest/{path.name}": path.read_bytes() for path in sorted(GUEST_SOURCE.glob("*.py"))}
    return {"Dockerfile": Path(__file__).with_name("Dockerfile").read_bytes(), **files}


def _digest(*inputs: object) -> str:
    return hashlib.sha256(repr(inputs).encode()).hexdigest()[:16]


def _find(engine: Engine, name: str) -> tuple[str, str | None] | None:
    """The image's id, and the digest of the recipe that it was built from."""
    try:
        image = engine.api.inspect_image(name)  # type: ignore[no-untyped-call]  # A gap in its stubs.
    except ImageNotFound:
        return None
    return image["Id"], (image["Config"].get("Labels") or {}).get(_RECIPE_LABEL)


def _ready_image(engine: Engine, name: str, recipe: str) -> str:
    found = _find(engine, name)
    if found is None:
        raise SandboxError(
            f"The Docker engine has no image {name}.",
            "Pull or load it, or unset LITMUS_DOCKER_IMAGE to have one built.",
        )
    if found[1] != recipe:
        raise SandboxError(
            f"The image {name} was not built by this version of litmus.",
            "Unset LITMUS_DOCKER_IMAGE to have one built. You can then tag and share that.",
        )
    return found[0]


def _build_once(
    engine: Engine,
    settings: Settings,
    tag: str,
    files: dict[str, bytes],
    on_step: Callable[[int, int], None],
) -> None:
    settings.cache_dir.mkdir(parents=True, exist_ok=True)
    with FileLock(settings.cache_dir / "docker-image.lock"):
        if _find(engine, tag):
            return
        base = settings.docker_base_image
        given = {"BASE_IMAGE": base, "PIP_INDEX_URL": settings.environ.get("PIP_INDEX_URL")}
        arguments = environment.proxies(settings.environ) | {k: v for k, v in given.items() if v}
        trusted = environment.host_certificates(settings.environ)
        log: deque[str] = deque(maxlen=40)
        for event in engine.api.build(
            fileobj=_context({**files, "host-ca.pem": trusted}),
            custom_context=True,
            tag=tag,
            labels={_RECIPE_LABEL: _digest(files)},
            buildargs=arguments,
            # A base that the user names may exist only here. The engine pulls a missing one.
            pull=settings.docker_build_pull and not base,
            network_mode="host",
            rm=True,
            forcerm=True,
            decode=True,
        ):
            log.append(event.get("stream") or event.get("error") or "")
            if "error" in event:
                raise SandboxError(
                    "The Docker image could not be built.",
                    "Check the engine's network. LITMUS_DOCKER_BASE_IMAGE names another base "
                    "image, and LITMUS_DOCKER_IMAGE a finished one.",
                    "".join(log),
                )
            if step := re.match(r"Step (\d+)/(\d+)", log[-1]):
                on_step(int(step[1]) - 1, int(step[2]))


def _context(files: dict[str, bytes]) -> io.BytesIO:
    context = io.BytesIO()
    with tarfile.open(fileobj=context, mode="w") as archive:
        for name, content in files.items():
            entry = tarfile.TarInfo(name)
            entry.size = len(content)
            archive.addfile(entry, io.BytesIO(content))
    context.seek(0)
    return context
