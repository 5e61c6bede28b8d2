"""A service's sandbox. It shares only a folder of sockets with the supervisor."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path

from polygraphso_litmus.probes.sandbox.guest.services import SERVICES, SOCKETS, find_program
from polygraphso_litmus.probes.sandbox.limits import MIB, SERVICE_LIMITS
from polygraphso_litmus.probes.sandbox.namespace import view
from polygraphso_litmus.probes.sandbox.namespace.bubblewrap import LimitedBubblewrap, Options
from polygraphso_litmus.probes.sandbox.prefixes import installed_prefixes
from polygraphso_litmus.probes.sandbox.runtimes import Runtimes
from polygraphso_litmus.probes.sandbox.supervised import guest_command

_GUEST_FILES = os.path.dirname(SOCKETS)
_PROGRAMS = f"{_GUEST_FILES}/programs"
_CPUS = "/sys/devices/system/cpu/possible"  # MongoDB's allocator aborts without it.


class ServicePrograms:
    """The databases that this machine has."""

    def __init__(self, environ: Mapping[str, str]) -> None:
        self._environ = environ
        managed = (f"{prefix}/bin" for prefix in installed_prefixes(environ))
        path = ":".join([environ.get("PATH", os.defpath), *managed])
        self.found = {name: find_program(it.program, path) for name, it in SERVICES.items()}

    def for_supervisor(self) -> Options:
        """A sidecar starts in the supervisor's view, so that must hold whatever it will need."""
        options: Options = ["--size", str(MIB), "--tmpfs", SOCKETS]
        for path in dict.fromkeys(path for name in SERVICES for path in self._files(name)):
            options += ["--ro-bind-try", path, _PROGRAMS + path]
        return options

    async def start(
        self, service: str, join: Sequence[str], programs: Mapping[str, str], runtimes: Runtimes
    ) -> LimitedBubblewrap:
        options = view.filesystem(runtimes, programs, [], SERVICE_LIMITS, networked=False)
        for path in self._files(service):
            options += ["--ro-bind-try", _PROGRAMS + path, path]
        options += ["--ro-bind", *[f"{_GUEST_FILES}/guest"] * 2, "--bind", SOCKETS, SOCKETS]
        options += ["--unshare-net", *view.confinement([], runtimes.library_path, "/tmp")]
        argv = guest_command(str(runtimes.python), [_GUEST_FILES], "sidecar")
        process = LimitedBubblewrap(SERVICE_LIMITS, self._environ)
        await process.enter(join, options, view.limited(programs, SERVICE_LIMITS, argv))
        return process

    def _files(self, service: str) -> list[str]:
        program = self.found[service]
        if program is None or view.is_system(Path(program)):
            return [_CPUS]
        prefix = Path(program).parents[:2][-1]
        if (prefix / "conda-meta").is_dir() or (prefix / "share/postgresql").is_dir():
            return [_CPUS, *(str(prefix / name) for name in ("bin", "lib", "share"))]
        return [_CPUS, program]
