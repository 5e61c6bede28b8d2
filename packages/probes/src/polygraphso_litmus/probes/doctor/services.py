"""Which databases and browser each sandbox can give a server."""

from polygraphso_litmus.core.record import Record
from polygraphso_litmus.core.settings import Settings
from polygraphso_litmus.probes.sandbox.guest.services import SERVICES, how_to_install
from polygraphso_litmus.probes.sandbox.interface import Backend, Step

_FIND_IN_IMAGE = (
    "import os, sys; sys.path.append('/opt/litmus'); from guest.services import find_program; "
    "print(*(find_program(it, os.environ['PATH']) or '' for it in sys.argv[1:]), sep=chr(10))"
)


class ServiceHealth(Record, frozen=True):
    program: str | None
    advice: str | None = None


async def services_in(backend: Backend, settings: Settings) -> dict[str, ServiceHealth]:
    """By title."""
    if backend.kind == "docker":
        argv = ["python3", "-c", _FIND_IN_IMAGE, *(it.program for it in SERVICES.values())]
        lines = (await backend.run_step(Step(argv=argv, timeout=60))).stdout.splitlines()
        found: dict[str, str | None] = dict(zip(SERVICES, lines, strict=False))
        browser = ServiceHealth(None, "Only the namespace sandbox offers a browser.")
    else:
        from polygraphso_litmus.probes.sandbox.namespace.browser import find_chromium
        from polygraphso_litmus.probes.sandbox.namespace.sidecar import ServicePrograms

        found = ServicePrograms(settings.environ).found
        browser = _health(find_chromium(), "Install it with `apt-get install chromium`.")
    databases = {
        it.title: _health(found.get(name), how_to_install(it)) for name, it in SERVICES.items()
    }
    return {**databases, "Chromium": browser}


def _health(program: str | None, advice: str) -> ServiceHealth:
    return ServiceHealth(program) if program else ServiceHealth(None, advice)
