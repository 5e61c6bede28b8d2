"""The connection to a Docker engine, and everything that one run makes there."""

import asyncio
import secrets
import tempfile
import threading
import time
from collections.abc import AsyncIterator, Callable, Iterator, Mapping, Sequence
from concurrent.futures import Future
from contextlib import asynccontextmanager, contextmanager, suppress
from pathlib import Path
from typing import IO, Any, TypeVar

import docker
from docker.constants import MINIMUM_DOCKER_API_VERSION
from docker.errors import APIError, DockerException, NotFound
from filelock import FileLock

from polygraphso_litmus.core.errors import SandboxError
from polygraphso_litmus.core.settings import Settings
from polygraphso_litmus.probes.sandbox.cancellation import see_through

RUN_LABEL = "polygraphso-litmus.run"
FAILURES = (DockerException, OSError)  # The HTTP client's errors are OSErrors.

_DETECTION_SECONDS = 4
_REQUEST_SECONDS = 600
_ABANDONED_SECONDS = 24 * 3600

_T = TypeVar("_T")


class Engine:
    """Its methods block, so they are called through `in_thread`."""

    def __init__(self, settings: Settings) -> None:
        self.api = _connect(settings.environ)
        self._runtime = settings.docker_runtime
        self._run = f"{int(time.time())}-{secrets.token_hex(6)}"
        # The system frees this lock however the process ends, which tells a dead run from a live.
        self._alive = FileLock(_lock_file(self._run), thread_local=False)
        self._alive.acquire()

    def close(self) -> None:
        # After a failure the lock file stays, so that the next run sweeps what is left.
        with suppress(*FAILURES):
            self._remove_run(self._run)
            self._alive.release()
            _lock_file(self._run).unlink(missing_ok=True)
        self.api.close()

    def sweep(self) -> None:
        """Remove what killed runs have left."""
        containers, volumes = self._labelled(RUN_LABEL)
        images = self.api.images(filters={"label": RUN_LABEL})
        for run in {it["Labels"][RUN_LABEL] for it in (*containers, *volumes, *images)} - {
            self._run
        }:
            with suppress(*FAILURES):
                if _is_over(run):
                    self._remove_run(run)
                    _lock_file(run).unlink(missing_ok=True)

    def is_ordinary_runtime(self) -> bool:
        return (self._runtime or self.api.info().get("DefaultRuntime")) in ("runc", "crun")

    def create_volume(self, options: Mapping[str, str] | None = None) -> str:
        name = f"litmus-{secrets.token_hex(8)}"
        self.api.create_volume(name, "local", dict(options or {}), {RUN_LABEL: self._run})
        return name

    def import_image(self, files: IO[bytes]) -> str:
        """Make an image of a tar archive, and return its name."""
        name = f"litmus-{secrets.token_hex(8)}"
        self.api.import_image_from_data(files, name, changes=[f"LABEL {RUN_LABEL}={self._run}"])
        return name

    def create_container(self, config: Mapping[str, Any], host: Mapping[str, Any]) -> str:
        """Takes the API's own fields. The SDK's helper would add the user's proxy settings."""
        locked = {
            "CapDrop": ["ALL"],
            "SecurityOpt": ["no-new-privileges"],
            "ReadonlyRootfs": True,
            "NetworkMode": "none",
            "IpcMode": "private",
            "LogConfig": {"Type": "none"},
            "Runtime": self._runtime or "",
        }
        streams = ("OpenStdin", "StdinOnce", "AttachStdin", "AttachStdout", "AttachStderr")
        whole = {
            **dict.fromkeys(streams, True),
            **config,
            "Labels": {RUN_LABEL: self._run},
            "Healthcheck": {"Test": ["NONE"]},
            "HostConfig": {**locked, **host},
        }
        name = f"litmus-{secrets.token_hex(8)}"
        self.api.create_container_from_config(whole, name)  # type: ignore[no-untyped-call]  # A gap in its stubs.
        return name

    def remove(self, containers: Sequence[str], volumes: Sequence[str]) -> None:
        for container in containers:
            with suppress(APIError):  # It is gone, or going.
                self.api.remove_container(container, v=True, force=True)
        for volume in volumes:
            with suppress(NotFound):
                self.api.remove_volume(volume, force=True)

    def _remove_run(self, run: str) -> None:
        containers, volumes = self._labelled(f"{RUN_LABEL}={run}")
        self.remove([it["Id"] for it in containers], [it["Name"] for it in volumes])
        for image in self.api.images(filters={"label": f"{RUN_LABEL}={run}"}):
            with suppress(NotFound):
                self.api.remove_image(image["Id"], force=True)

    def _labelled(self, label: str) -> tuple[list[Any], list[Any]]:
        containers = self.api.containers(all=True, filters={"label": label})
        return containers, self.api.volumes({"label": label}).get("Volumes") or []


@asynccontextmanager
async def open_engine(settings: Settings) -> AsyncIterator[Engine]:
    engine = await in_thread(Engine, settings)
    try:
        yield engine
    finally:
        await in_thread(engine.close)


async def in_thread(
    work: Callable[..., _T], *arguments: Any, on_cancel: Callable[[], None] = lambda: None
) -> _T:
    """Cancelling waits a moment for the work, or clean-up could miss a container being made."""
    return await see_through(in_background(work, *arguments), on_cancel)


def in_background(work: Callable[..., _T], *arguments: Any) -> asyncio.Future[_T]:
    """In a thread that does not hold up the program's exit, as a pool's would."""
    outcome: Future[_T] = Future()
    outcome.set_running_or_notify_cancel()

    def run() -> None:
        try:
            with _explained():
                outcome.set_result(work(*arguments))
        except Exception as error:
            outcome.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    return asyncio.wrap_future(outcome)


@contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except FAILURES as error:
        reason = error.explanation if isinstance(error, APIError) else None
        advice = "Check the engine with `docker info`; `polygraphso-litmus doctor` tries it again."
        if "runtime" in str(reason).lower():
            advice = f"Check LITMUS_DOCKER_RUNTIME. {advice}"
        raise SandboxError("The Docker engine failed.", advice, str(reason or error)) from None


def _connect(environ: Mapping[str, str]) -> docker.APIClient:
    try:
        api = docker.from_env(
            environment=dict(environ),
            timeout=_DETECTION_SECONDS,
            max_pool_size=32,
            use_ssh_client=True,
            version=MINIMUM_DOCKER_API_VERSION,  # Or it would ask before `trust_env` is off.
        ).api
        api.trust_env = False  # REQUESTS_CA_BUNDLE would override the engine's own CA.
        about = api.version(api_version=False)
    except (*FAILURES, ValueError) as error:
        raise _unreachable(str(error), environ) from None
    if about.get("Os") != "linux":
        raise SandboxError("The Docker engine runs no Linux containers.", "Switch it to those.")
    if "Podman" in str(about.get("Components")):
        raise SandboxError(
            "This Docker socket is Podman's, which the Docker sandbox cannot use: Podman loses "
            "the files copied in, and lets a server make user namespaces.",
            "Use `--sandbox namespace` (on macOS and Windows, inside a Linux machine), or point "
            "DOCKER_HOST at a Docker engine.",
        )
    api._version = about["ApiVersion"]  # type: ignore[attr-defined]  # It has no setter.
    api.timeout = _REQUEST_SECONDS
    return api


def _unreachable(reason: str, environ: Mapping[str, str]) -> SandboxError:
    if "Permission denied" in reason:
        return SandboxError(
            "You may not use the Docker engine's socket.",
            "Join the `docker` group and log in again, or set up rootless Docker.",
        )
    if "paramiko" in reason:
        return SandboxError("Docker over SSH needs paramiko.", "Install it beside litmus.")
    if "SSL" in reason or "TLS" in reason:
        return SandboxError(
            "The TLS connection to the Docker engine failed.", "Check DOCKER_CERT_PATH.", reason
        )
    if environ.get("DOCKER_HOST"):
        return SandboxError(
            "No Docker engine answers at DOCKER_HOST.", "Start it, or change or unset DOCKER_HOST."
        )
    return SandboxError("No Docker engine answers.", "Install Docker, or start it.")


def _lock_file(run: str) -> Path:
    return Path(tempfile.gettempdir(), f"litmus-docker-{run}.lock")


def _is_over(run: str) -> bool:
    """A run from another machine has no lock here, so only its age can tell."""
    started, _, token = run.partition("-")
    if not (started.isascii() and started.isdigit() and token.isalnum()):
        return False
    if not _lock_file(run).exists():
        return time.time() - int(started) > _ABANDONED_SECONDS
    try:
        with FileLock(_lock_file(run), timeout=0):
            return True
    except TimeoutError:
        return False
