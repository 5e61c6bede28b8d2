"""What a server costs without litmus: its launch and the same calls, from a bare client.

Other people's code runs only in the sandbox, so the floor is measured inside it too, and the
time that the sandbox takes to launch `true` is subtracted.
"""

import json
import time
from collections.abc import Sequence
from pathlib import Path

from polygraphso_litmus.core.findings import Call
from polygraphso_litmus.core.options import RunOptions, ignore_progress
from polygraphso_litmus.core.settings import Settings
from polygraphso_litmus.probes.exercise.fixtures import fixture_files
from polygraphso_litmus.probes.exercise.payloads import PAGES
from polygraphso_litmus.probes.knowledge.layout import HOME
from polygraphso_litmus.probes.sandbox.choose import open_backend
from polygraphso_litmus.probes.sandbox.interface import World
from polygraphso_litmus.probes.staging.stage import stage

_HELLO = {
    "protocolVersion": "2025-11-25",
    "capabilities": {},
    "clientInfo": {"name": "bare", "version": "1"},
}


async def floor_seconds(ref: str, options: RunOptions, calls: Sequence[Call]) -> float:
    """With no calls, this is the server's boot time."""
    requests = [
        {"id": number, "jsonrpc": "2.0", **call.to_dict()}
        for number, call in enumerate([Call("initialize", _HELLO), Call("tools/list", {}), *calls])
    ]
    requests.insert(1, {"jsonrpc": "2.0", "method": "notifications/initialized"})
    files = fixture_files() | {
        "client.py": Path(__file__).with_name("bare_client.py").read_bytes(),
        "requests": "".join(json.dumps(request) + "\n" for request in requests).encode(),
    }
    settings = Settings.from_env()
    async with open_backend(options, settings, ignore_progress) as backend:
        staged = await stage(ref, backend, options, settings, ignore_progress)
        command = staged.commands[0]
        client = ["python3", "-I", "-S", f"{HOME}/client.py", f"{HOME}/requests"]
        async with backend.session(
            World(files=files, pages=PAGES, mounts=staged.mounts)
        ) as session:
            seconds = []
            for argv in (["true"], ["true"], [*client, *command.argv, *options.server_args]):
                started = time.perf_counter()
                process = await session.launch(argv, {**options.server_env, **command.env})
                if await process.wait():
                    raise RuntimeError(process.stderr_tail())
                seconds.append(time.perf_counter() - started)
    return seconds[2] - seconds[1]
