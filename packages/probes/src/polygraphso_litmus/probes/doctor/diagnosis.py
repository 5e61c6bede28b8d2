"""Which sandboxes and runtimes work on this machine, found by trying them."""

from contextlib import AsyncExitStack

from polygraphso_litmus.core.errors import SandboxError
from polygraphso_litmus.core.options import OnProgress
from polygraphso_litmus.core.record import Record
from polygraphso_litmus.core.settings import Settings
from polygraphso_litmus.probes.doctor.services import ServiceHealth, services_in
from polygraphso_litmus.probes.doctor.trial_grades import (
    TrialGrade,
    grade_trial_server,
    grade_trial_skill,
)
from polygraphso_litmus.probes.sandbox.choose import SANDBOXES, open_sandbox
from polygraphso_litmus.probes.sandbox.interface import Backend, Step
from polygraphso_litmus.probes.sandbox.runtimes import GET_NODE, Runtimes
from polygraphso_litmus.probes.sandbox.trial import require_recording
from polygraphso_litmus.probes.staging.images.tools import GET_TOOLS, IMAGE_TOOLS

FORMAT_VERSION = 1

_RUNTIME_ADVICE = {
    "node": f"npm packages and JavaScript servers need it. {GET_NODE}",
    "npm": f"npm packages need it. {GET_NODE}",
    "python3": "Install litmus with another Python, 3.11 or later.",
    "uv": "PyPI packages need it. It comes with litmus, so install litmus again.",
    "git": "Some servers and builds run it. Install it with your system's package manager.",
}
_TOOL_ADVICE = {
    "git": "Install git on this machine to grade GitHub targets.",
    **{name: f"No {name}. Container images need it. {GET_TOOLS}" for name in IMAGE_TOOLS},
}
_VERSIONS = 'for name; do echo "$name $("$name" --version 2>/dev/null | head -n 1)"; done'


class RuntimeHealth(Record, frozen=True):
    version: str | None
    advice: str | None = None


class SandboxHealth(Record, frozen=True):
    ok: bool
    summary: str
    advice: str | None = None
    detail: str | None = None
    runtimes: dict[str, RuntimeHealth] = {}  # As found inside it.
    services: dict[str, ServiceHealth] = {}  # The databases and the browser.


class Diagnosis(Record, frozen=True):
    format_version: int
    ok: bool
    sandboxes: dict[str, SandboxHealth]  # In the order in which `auto` tries them.
    advice: list[str]  # About the host itself.
    grades: dict[str, TrialGrade]  # Of a `server`, if a sandbox is ready, and of a `skill`.
    tools: dict[str, str | None] = {}  # The paths of the programs that staging runs on the host.


async def diagnose(settings: Settings, progress: OnProgress, *, build_image: bool) -> Diagnosis:
    sandboxes = {name: await _health(name, settings, progress, build_image) for name in SANDBOXES}
    paths = {name: Runtimes(settings.environ).which(name) for name in _TOOL_ADVICE}
    tools = {name: str(path) if path else None for name, path in paths.items()}
    advice = [_TOOL_ADVICE[name] for name, path in tools.items() if path is None]
    grades = {}
    ready = [name for name, health in sandboxes.items() if health.runtimes]
    if ready:
        chosen = settings.sandbox if settings.sandbox in ready else ready[0]
        grades["server"] = await grade_trial_server(settings, chosen)
    grades["skill"] = await grade_trial_skill(settings)
    ok = any(it.ok for it in sandboxes.values()) and all(it.ok for it in grades.values())
    return Diagnosis(FORMAT_VERSION, ok, sandboxes, advice, grades, tools)


async def _health(
    name: str, settings: Settings, progress: OnProgress, build_image: bool
) -> SandboxHealth:
    try:
        if name == "docker" and not build_image:
            from polygraphso_litmus.probes.sandbox.docker.backend import needs_building

            if await needs_building(settings):
                return SandboxHealth(
                    True,
                    "The engine answers. No container was tried, as the image is not built yet.",
                    "The first grade builds it, or `polygraphso-litmus doctor --build-image` does.",
                )
        async with AsyncExitStack() as cleanup:
            backend = await open_sandbox(name, settings, progress, cleanup)
            await require_recording(backend)
            summary = "It ran a trial program and saw its connection and its file."
            runtimes, services = await _runtimes(backend), await services_in(backend, settings)
            return SandboxHealth(True, summary, runtimes=runtimes, services=services)
    except SandboxError as error:
        return SandboxHealth(False, error.message, error.advice, error.detail.strip() or None)


async def _runtimes(backend: Backend) -> dict[str, RuntimeHealth]:
    step = Step(argv=["sh", "-c", _VERSIONS, "sh", *_RUNTIME_ADVICE], timeout=60)
    versions = {}
    for line in (await backend.run_step(step)).stdout.splitlines():
        name, *words = line.split()
        versions[name] = next(
            (it.lstrip("v") for it in words if it.lstrip("v")[:1].isdigit()), None
        )
    return {
        name: RuntimeHealth(versions.get(name), None if versions.get(name) else advice)
        for name, advice in _RUNTIME_ADVICE.items()
    }
