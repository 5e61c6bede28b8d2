"""Proving that a sandbox runs a program and sees what it does."""

from polygraphso_litmus.core.errors import SandboxError
from polygraphso_litmus.probes.sandbox.interface import Backend, World

_NAME = "trial.invalid"
_FILE = "/tmp/trial"
_PROGRAM = f"""
import socket
open({_FILE!r}, "w").close()
socket.create_connection(({_NAME!r}, 7), timeout=20).sendall(b"trial")
"""


async def require_recording(backend: Backend) -> None:
    async with backend.session(World()) as session:
        process = await session.launch(["python3", "-I", "-S", "-c", _PROGRAM], {})
        await process.wait()
        seen = await session.observe()
    connected = any((it.protocol, it.host) == ("tcp", _NAME) for it in seen.network)
    if not (connected and any(it.path == _FILE for it in seen.files)):
        raise SandboxError(
            f"The {backend.kind} sandbox did not see a trial program's connection and file.",
            "Use the other sandbox. In Docker, a runtime such as gVisor can be the cause: "
            "try LITMUS_DOCKER_RUNTIME=runc.",
            process.stderr_tail(),
        )
