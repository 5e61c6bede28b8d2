from unittest.mock import AsyncMock

import pytest

from polygraphso_litmus.core.options import RunOptions, ignore_progress
from polygraphso_litmus.core.settings import Settings
from polygraphso_litmus.probes.sandbox.choose import open_backend
from polygraphso_litmus.probes.sandbox.interface import Step
from polygraphso_litmus.probes.sandbox.namespace.backend import NamespaceBackend
from polygraphso_litmus.probes.staging.interface import Variant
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
            return await stage(str(target), backend, *arguments, Variant(built=build))

    async def output(self, staged):
        """What the first command prints. A step sees what a session does, and starts no sink."""
        command = staged.commands[0]
        async with self.backend() as backend:
            step = Step(argv=command.argv, env=command.env, mounts=staged.mounts)
            result = await backend.run_step(step)
        assert result.exit_code == 0, result.log
        return result.stdout.strip()

    async def run(self, target, **options):
        return await self.output(await self.stage(target, **options))


@pytest.fixture
def registry():
    with Registry() as server:
        yield server


@pytest.fixture
def bench(registry, tmp_path, monkeypatch):
    # A new cache has the sandbox tried and the registries asked for. Both have tests of their own.
    monkeypatch.setattr(NamespaceBackend, "require_working", AsyncMock())
    monkeypatch.setattr(f"{stage.__module__}.ask_for_hosts", AsyncMock(return_value=[]))
    return Bench(registry, tmp_path)
