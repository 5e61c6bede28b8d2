"""Which ports lead to a service, and which services are ready for connections."""

from collections.abc import Callable, Mapping

from .routing import redirect_loopback
from .services import SERVICES

NOTICE = "!"  # Starts a line that the harness did not ask for.
USUAL_PORTS = {service.port: name for name, service in SERVICES.items()}


class ServiceRoutes:
    def __init__(self, nft: str) -> None:
        self.ports: dict[int, str] = dict(USUAL_PORTS)
        self.web_ports: list[int] = []  # On loopback, these are answered like any web host.
        self._nft = nft
        self._ready: set[str] = set()
        self._waiting: dict[str, list[Callable[[], None]]] = {}

    def when_ready(self, service: str, connect: Callable[[], None]) -> None:
        """The first to wait has the harness start the service."""
        if service in self._ready:
            connect()
            return
        if service not in self._waiting:
            print(f"{NOTICE}{service}", flush=True)
        self._waiting.setdefault(service, []).append(connect)

    def set_web_ports(self, ports: list[int]) -> None:
        self.web_ports = ports
        redirect_loopback(self._nft, {*self.ports, *ports})

    def update(self, ports: Mapping[str, str], ready: list[str]) -> None:
        if added := {int(port): name for port, name in ports.items()}:
            self.ports |= added
            redirect_loopback(self._nft, {*self.ports, *self.web_ports})
        self._ready.update(ready)
        for service in ready:
            for connect in self._waiting.pop(service, ()):
                connect()
