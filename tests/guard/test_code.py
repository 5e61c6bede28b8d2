"""The Code row: on a machine that would install newer dependencies, the graded ones are used."""

import pytest
from msgspec.structs import replace

from polygraphso_litmus.agent.approval import Approval, NotApprovedError
from polygraphso_litmus.agent.guard.code import dependency_pins, stage_approved
from polygraphso_litmus.core.canonical import canonical_hash
from polygraphso_litmus.core.options import RunOptions, ignore_progress
from polygraphso_litmus.core.settings import Settings
from polygraphso_litmus.probes.launch.forwarded import forwarding_backend
from polygraphso_litmus.probes.staging.stage import stage

pytestmark = [pytest.mark.sandbox, pytest.mark.registry]


@pytest.mark.parametrize(
    ("package", "version", "older", "pin"),
    [
        ("npm/rimraf", "3.0.2", "glob@7.1.6", "npm/glob@7.1.6"),
        ("pypi/wheel", "0.46.1", "packaging==24.1", "PyPI/packaging@24.1"),
    ],
)
async def test_the_graded_dependencies_are_installed_or_it_is_refused(package, version, older, pin):
    settings, target = Settings.from_env(), f"{package}@{version}"
    backend = await forwarding_backend(RunOptions(), settings)
    then = await stage(target, backend, RunOptions(requirements=[older]), settings, ignore_progress)
    pins = dependency_pins(then)
    locked = Approval(
        target=package, grade="A", dependencies=pins, dependencies_digest=canonical_hash(pins)
    )

    def staged(approval):
        return stage_approved(
            approval, target, backend, RunOptions(), settings, ignore_progress, ""
        )

    assert pin in dependency_pins(await staged(locked))
    with pytest.raises(NotApprovedError, match="dependencies are not those that were graded"):
        await staged(replace(locked, dependencies=[]))  # As from a bundle, which has only the hash.
