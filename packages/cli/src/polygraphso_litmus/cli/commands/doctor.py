"""The `doctor` command."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated

import typer

from polygraphso_litmus.cli.run_flags import JsonFlag
from polygraphso_litmus.cli.terminal import print_json, styled
from polygraphso_litmus.core.errors import SandboxError
from polygraphso_litmus.core.quoting import visible

if TYPE_CHECKING:
    from polygraphso_litmus.probes.doctor.diagnosis import Diagnosis, SandboxHealth


def command(
    as_json: JsonFlag = False,
    build_image: Annotated[
        bool,
        typer.Option("--build-image", help="Build the Docker image now if it is missing."),
    ] = False,
) -> None:
    """Try the sandboxes, the runtimes and grading here, and say how to get the rest.

    Exits with 0 if a sandbox works and the trial grades are right, and otherwise with 3.
    """
    from polygraphso_litmus.cli.progress import live_progress
    from polygraphso_litmus.core.blocking import run_blocking
    from polygraphso_litmus.core.settings import Settings
    from polygraphso_litmus.probes.doctor.diagnosis import diagnose

    settings = Settings.from_env()
    with live_progress() as progress:
        diagnosis = run_blocking(diagnose(settings, progress, build_image=build_image))
    if as_json:
        print_json(diagnosis.to_dict())
    else:
        print("\n".join(_lines(diagnosis, settings.sandbox)))
    if not diagnosis.ok:
        raise typer.Exit(SandboxError.exit_code)


def _lines(diagnosis: "Diagnosis", setting: str) -> Iterator[str]:
    for name, health in diagnosis.sandboxes.items():
        state = styled("works", "green") if health.ok else styled("not available", "yellow")
        yield f"{styled(name, 'bold')} sandbox: {state}"
        yield from (f"  {visible(line, 300)}" for line in _explanation(health))
        yield ""
    grading = all(it.ok for it in diagnosis.grades.values())
    state = styled("works", "green") if grading else styled("fails", "red")
    yield f"{styled('grading', 'bold')}: {state}"
    for trial in diagnosis.grades.values():
        yield from (f"  {visible(line, 300)}" for line in (trial.summary, *_quoted(trial.detail)))
    if not grading:
        yield "  Try again on an idle machine. If it repeats, report it with your Python's version."
    yield ""
    if found := [name for name, path in diagnosis.tools.items() if path]:
        yield f"To fetch repositories and images: {', '.join(found)}"
    yield from diagnosis.advice
    working = [name for name, health in diagnosis.sandboxes.items() if health.ok]
    if not working:
        yield (
            "No sandbox works. Remote servers, skills and `scan` need none. --unsafe-host-exec "
            "runs a server with your own access, and grades it B at best."
        )
    elif setting in ("auto", *working):
        yield f"Servers run in the {working[0] if setting == 'auto' else setting} sandbox."
    else:
        yield f"LITMUS_STDIO_ISOLATION is {visible(setting)!r}. Unset it to use {working[0]}."


def _quoted(detail: str | None) -> list[str]:
    return [f"| {line}" for line in (detail or "").splitlines()[-8:]]


def _explanation(health: "SandboxHealth") -> Iterator[str]:
    yield health.summary
    yield from _quoted(health.detail)
    if health.advice:
        yield health.advice
    if found := [f"{name} {it.version}" for name, it in health.runtimes.items() if it.version]:
        yield f"Runtimes: {', '.join(found)}"
    yield from (f"No {name}. {it.advice}" for name, it in health.runtimes.items() if it.advice)
    if found := [title for title, it in health.services.items() if it.program]:
        yield f"Services: {', '.join(found)}"
    yield from (f"No {title}. {it.advice}" for title, it in health.services.items() if it.advice)
