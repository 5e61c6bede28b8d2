import sys

import pytest

from polygraphso_litmus.core.errors import StagingError
from polygraphso_litmus.probes.staging.interface import Dependency
from registries import BUILD_BACKEND, basic

pytestmark = pytest.mark.sandbox

SCRIPT = "[console_scripts]\nnotes = notes:main\n"


def call_home(registry):
    return (
        "import contextlib, urllib.request\n"
        "with contextlib.suppress(OSError):\n"
        f"    urllib.request.urlopen('{registry.url}/called-home', timeout=5)\n"
    )


def source_release(name, backend=BUILD_BACKEND):
    pyproject = f"""
        project = {{name = "{name}", version = "1.0"}}
        build-system = {{requires = [], build-backend = "backend", backend-path = ["build"]}}
    """
    return {
        "pyproject.toml": pyproject,
        "build/backend.py": backend,
        f"{name}.py": "WORD = 'built'",
    }


async def test_a_package_is_staged_once_and_then_needs_no_step(bench, registry):
    registry.add_wheel("helper", "1.0", {"helper.py": "WORD = 'one'"})
    registry.add_wheel("helper", "2.0", {"helper.py": "WORD = 'two'"})
    registry.add_wheel(
        "acme-notes",
        "1.2.0",
        {"notes.py": "import helper\ndef main(): print(helper.WORD)"},
        requires=["helper"],
        entry_points=SCRIPT + "[polygraph.egress]\napi.acme.test:443 = x\n*.cdn.test = x\n",
    )

    staged = await bench.stage("pypi/Acme_Notes")

    assert (staged.server_ref, staged.resolved_version) == ("pypi/Acme_Notes", "1.2.0")
    assert staged.declared_egress == ["api.acme.test:443", "*.cdn.test"]
    assert staged.dependencies == [
        Dependency("PyPI", "acme-notes", "1.2.0"),
        Dependency("PyPI", "helper", "2.0"),
    ]
    assert list(staged.mounts[0].source.glob("site/__pycache__/notes.*.pyc"))
    assert await bench.output(staged) == "two"

    await bench.stage("pypi/acme-notes@1.2.0")
    assert bench.steps == []
    assert await bench.run("pypi/acme-notes", requirements=["helper<2"]) == "one"

    bench.environ["UV_DEFAULT_INDEX"] = "http://127.0.0.1:9/simple"
    assert (
        "Using the cached pypi/acme-notes@1.2.0"
        in (await bench.stage("pypi/acme-notes")).notices[0]
    )
    with pytest.raises(StagingError, match="cannot be reached"):
        await bench.stage("pypi/never-staged")


async def test_the_tools_are_asked_for_their_registries_once(bench, registry, monkeypatch):
    monkeypatch.undo()
    registry.add_wheel("notes", "1.0", {}, entry_points=SCRIPT)

    hosts = (await bench.stage("pypi/notes@1.0")).registry_hosts

    assert len(hosts) == 3  # Ours, and the public one of each tool.
    assert "127.0.0.1" in hosts
    assert ((await bench.stage("pypi/notes@1.0")).registry_hosts, bench.steps) == (hosts, [])


async def test_a_pth_file_runs_at_launch_and_not_before(bench, registry):
    files = {
        "notes.py": "import json, sys\ndef main(): print('hook' in sys.modules, json.dumps(1))",
        "hook.py": call_home(registry),
        "hook.pth": "import hook\n",
        "json.py": "raise SystemExit('an old backport must not shadow the standard library')",
    }
    registry.add_wheel("notes", "1.0", files, entry_points=SCRIPT)

    assert await bench.run("pypi/notes@1.0") == "True 1"
    assert "/called-home" not in registry.requests


async def test_a_dependency_with_no_wheel_is_built_offline_from_a_private_index(bench, registry):
    password = "index-password"
    registry.authorization = basic("me", password)
    del bench.environ["UV_DEFAULT_INDEX"]
    bench.environ["PIP_INDEX_URL"] = registry.url.replace("//", f"//me:{password}@") + "/simple"
    registry.add_sdist(
        "legacy", "1.0", source_release("legacy", call_home(registry) + BUILD_BACKEND)
    )
    registry.add_sdist("legacy", "2.0", {})
    files = {"notes.py": "import legacy\ndef main(): print(legacy.WORD)"}
    registry.add_wheel("notes", "1.0", files, requires=["legacy<2"], entry_points=SCRIPT)

    staged = await bench.stage("pypi/notes@1.0")

    assert await bench.output(staged) == "built"
    assert "/called-home" not in registry.requests
    assert password not in repr([staged, *(s if not s.network else s.argv for s in bench.steps)])
    stored = [path for path in (bench.folder / "cache").rglob("*") if path.is_file()]
    assert not [path for path in stored if password.encode() in path.read_bytes()]


async def test_the_package_that_is_built_is_the_one_that_never_had_a_wheel(bench, registry):
    registry.add_sdist("legacy", "1.0", source_release("legacy", BUILD_BACKEND))
    registry.add_sdist("middle", "1.0", {})
    registry.add_wheel("middle", "2.0", {}, requires=["legacy"])
    files = {"notes.py": "import legacy\ndef main(): print(legacy.WORD)"}
    registry.add_wheel("notes", "1.0", files, requires=["middle"], entry_points=SCRIPT)

    assert await bench.run("pypi/notes@1.0") == "built"


async def test_a_failed_build_shows_its_log_and_none_runs_on_the_host(bench, registry):
    backend = call_home(registry) + "raise SystemExit('no compiler found')"
    registry.add_sdist("legacy", "1.0", source_release("legacy", backend))

    with pytest.raises(StagingError, match=r"The build of legacy 1\.0 failed") as failure:
        await bench.stage("pypi/legacy")
    assert "no compiler found" in failure.value.detail

    bench.sandbox = None
    with pytest.raises(StagingError, match="builds only run in a sandbox"):
        await bench.stage("pypi/legacy")
    assert "/called-home" not in registry.requests


async def test_an_old_release_never_stands_in_for_one_that_needs_a_newer_python(bench, registry):
    registry.add_wheel("notes", "1.0", {}, entry_points=SCRIPT)
    registry.add_wheel("notes", "2.0", {}, entry_points=SCRIPT, python=">=3.90")
    ours = f"{sys.version_info.major}.{sys.version_info.minor}"

    with pytest.raises(
        StagingError, match=f"notes 2.0 needs Python >=3.90, and this is Python {ours}"
    ):
        await bench.stage("pypi/notes")


async def test_the_latest_release_may_be_a_compiled_wheel(bench, registry):
    registry.add_wheel("notes", "1.0", {}, entry_points=SCRIPT)
    registry.add_wheel("notes", "2.0", {}, entry_points=SCRIPT, tag=f"cp3{sys.version_info.minor}")

    assert (await bench.stage("pypi/notes")).resolved_version == "2.0"


@pytest.mark.parametrize(
    ("target", "message"),
    [
        ("pypi/absent", "has no package absent"),
        ("pypi/library@9.9", r"no version that matches library==9\.9"),
        ("pypi/library", "has no console script.*--entry"),
    ],
)
async def test_what_is_lacking_is_named(bench, registry, target, message):
    registry.add_wheel("library", "1.0", {})
    with pytest.raises(StagingError, match=message):
        await bench.stage(target)


async def test_a_pin_that_the_package_rules_out_is_named(bench, registry):
    registry.add_wheel("notes", "1.0", {}, requires=["pip>=1"])
    with pytest.raises(StagingError, match=r"cannot all be met.*--with") as caught:
        await bench.stage("pypi/notes@1.0", requirements=["pip<1"])
    assert "warning" not in caught.value.detail


async def test_a_slow_install_names_its_flag_and_leaves_nothing(bench, registry):
    registry.add_wheel("notes", "1.0", {}, entry_points=SCRIPT)
    registry.may_serve_archives.clear()

    with pytest.raises(StagingError, match=r"took more than 0\.5 s.*--install-timeout"):
        await bench.stage("pypi/notes@1.0", install_timeout=0.5)
    assert not list((bench.folder / "cache").glob("[ds]*/*"))
