from unittest.mock import AsyncMock

import pytest

from polygraphso_litmus.core.options import RunOptions, ignore_progress
from polygraphso_litmus.core.settings import Settings
from polygraphso_litmus.probes.sandbox.choose import open_backend
from polygraphso_litmus.probes.sandbox.interface import World
from polygraphso_litmus.probes.staging.stage import stage
from registries import Registry


class Bench:
    """Stages in the real sandbox, from the test's own registry and repositories."""

    def __init__(self, registry, folder):
        self.folder = folder
        self.environ = registry.environ(folder)
        self.sandbox = "namespace"
        self.steps = []  # Those of the latest staging.

    @property
    def settings(self):
        return Settings.from_env(self.environ)

    def backend(self):
        on_host = self.sandbox is None
        options = RunOptions(sandbox=self.sandbox, unsafe_host_exec=on_host)
        return open_backend(options, self.settings, ignore_progress)

    async def stage(self, target, build=False, **options):
        self.steps = []
        async with self.backend() as backend:
            run_step = backend.run_step
            backend.run_step = lambda step: self.steps.append(step) or run_step(step)
            arguments = (RunOptions(**options), self.settings, ignore_progress)
            return await stage(str(target), backend, *arguments, build=build)

    async def output(self, staged):
        """What the first command prints."""
        world = World(files={"project/": b""}, mounts=staged.mounts)
        async with self.backend() as backend, backend.session(world) as session:
            process = await session.launch(staged.commands[0].argv, staged.commands[0].env)
            printed = b""
            while chunk := await process.read():
                printed += chunk
            assert await process.wait() == 0, process.stderr_tail()
            return printed.decode().strip()

    async def run(self, target, **options):
        return await self.output(await self.stage(target, **options))


@pytest.fixture
def registry():
    with Registry() as server:
        yield server


@pytest.fixture
def bench(registry, tmp_path, monkeypatch):
    # Asking the tools for their registries takes three steps, and has a test of its own.
    monkeypatch.setattr(f"{stage.__module__}.ask_for_hosts", AsyncMock(return_value=[]))
    return Bench(registry, tmp_path)
