"""What only the namespace sandbox has to get right."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from polygraphso_litmus.core.errors import SandboxError
from polygraphso_litmus.probes.sandbox.interface import Mount, Step, World
from polygraphso_litmus.probes.sandbox.trial import require_recording
from sandboxes import opened

pytestmark = pytest.mark.sandbox

NOBODY = ["setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"]
TRIAL = """
import asyncio, os, site, sys
for folder in sys.argv[1:]:
    site.addsitedir(folder)
from polygraphso_litmus.core.options import RunOptions, ignore_progress
from polygraphso_litmus.core.settings import Settings
from polygraphso_litmus.probes.sandbox.choose import open_backend
from polygraphso_litmus.probes.sandbox.interface import Step, World

async def main():
    options = RunOptions(sandbox="namespace")
    async with open_backend(options, Settings.from_env(), ignore_progress) as backend:
        print(os.getuid(), (await backend.run_step(Step(argv=["id", "-u"]))).stdout.strip())
        async with backend.session(World()) as session:
            await (await session.launch(["curl", "-so", "reply", "https://a.test/"], {})).wait()
            seen = await session.observe()
            print(seen.network[-1].protocol, seen.files[0].action)

asyncio.run(main())
"""


def as_nobody():
    """The command line for TRIAL. Our folders may lie in root's home, so they are shown in /mnt."""
    python = "/usr/bin/python{}.{}".format(*sys.version_info)
    if not Path(python).exists():
        pytest.skip(f"the user nobody needs {python}")
    ours = [it for it in sys.path if it.endswith(("site-packages", "src"))]
    shown = {folder: f"/mnt/{number}" for number, folder in enumerate(ours)}
    binds = [word for pair in shown.items() for word in ("--ro-bind", *pair)]
    view = ["bwrap", "--dev-bind", "/", "/", "--tmpfs", "/mnt", *binds]
    return [*view, *NOBODY, python, "-c", TRIAL, *shown.values()]


def test_it_works_for_an_unprivileged_user():
    command = [sys.executable, "-c", TRIAL] if os.getuid() else as_nobody()
    environ = {"PATH": "/usr/bin:/bin", "LITMUS_CACHE_DIR": "/nonexistent"}
    done = subprocess.run(command, env=environ, cwd="/", capture_output=True, text=True)
    assert done.stdout == f"{os.getuid() or 65534} 1000\nhttps create\n", done.stderr


async def test_it_needs_no_capability_in_a_child_of_bubblewrap(tmp_path):
    """Ubuntu's AppArmor profile for bubblewrap denies them, whatever was asked for."""
    bwrap = tmp_path / "bwrap"
    real = os.path.realpath(shutil.which("bwrap"))
    bwrap.write_text(f'#!/bin/sh\nfd=$2; shift 2; exec {real} --args "$fd" --cap-drop ALL "$@"')
    bwrap.chmod(0o755)
    async with opened("namespace", PATH=f"{tmp_path}:{os.environ['PATH']}") as backend:
        await require_recording(backend)
        async with backend.session(World()) as session:
            status = Path(f"/proc/{session._supervisor.pid}/status").read_text()
    assert "CapPrm:\t0000000000003404" in status and "NoNewPrivs:\t1" in status


async def test_a_runtime_in_the_users_home_brings_nothing_else(tmp_path):
    prefix = tmp_path / ".nvm/versions/node/v20"
    npm = prefix / "lib/node_modules/npm"
    for folder in (prefix / "bin", prefix / "etc", npm / "bin", tmp_path / "shims"):
        folder.mkdir(parents=True)
    shutil.copy(Path("/bin/sh").resolve(), prefix / "bin/node")
    shim = tmp_path / "shims/node"
    shim.write_text(f"#!/bin/sh\necho {prefix}/bin/node")
    (npm / "bin/npm-cli.js").write_text("#!/usr/bin/env node\necho npm runs")
    for program in (shim, npm / "bin/npm-cli.js"):
        program.chmod(0o755)
    for secret in (tmp_path / ".npmrc", prefix / "etc/npmrc", npm / "npmrc"):
        secret.write_text("_authToken=secret")
    async with opened("namespace", PATH=f"{shim.parent}:{os.environ['PATH']}") as backend:
        result = await backend.run_step(
            Step(argv=["sh", "-c", f"npm; grep -rs _authToken {tmp_path}"])
        )
    assert result.stdout == "npm runs\n"


async def test_only_pythons_own_folder_is_kept_of_the_library_path():
    own = Path(sys.base_prefix, "lib").resolve()
    async with (
        opened("namespace", LD_LIBRARY_PATH=f"/opt/other:{own}") as backend,
        backend.session(World()) as session,
    ):
        process = await session.launch(["printenv", "LD_LIBRARY_PATH"], {})
        assert await process.read() == f"{own}\n".encode()


async def test_any_number_of_files_can_be_hidden(tmp_path):
    names = [f"{number}.key" for number in range(220)]
    for name in names:
        (tmp_path / name).write_text("secret")
    mounts = [Mount(tmp_path, "/app", hidden=names[1:])]
    async with opened("namespace") as backend:
        result = await backend.run_step(Step(argv=["sh", "-c", "cat /app/*"], mounts=mounts))
    assert result.stdout == "secret"


async def test_a_missing_node_says_how_to_get_one(tmp_path):
    for name in ("bwrap", "nsenter", "prlimit", "unshare"):
        (tmp_path / name).symlink_to(shutil.which(name))
    async with opened("namespace", PATH=str(tmp_path)) as backend:
        with pytest.raises(SandboxError, match=r"Install Node\.js"):
            await backend.runtime_id("node")
