"""What only the Docker sandbox has to get right."""

import asyncio
import http.server
import os
import ssl
import subprocess
import sys
import threading

import docker
import pytest
import trustme

from polygraphso_litmus.core.errors import SandboxError
from polygraphso_litmus.core.settings import Settings
from polygraphso_litmus.probes.sandbox.docker.engine import RUN_LABEL, open_engine
from polygraphso_litmus.probes.sandbox.interface import Mount, Step, World
from sandboxes import opened

pytestmark = pytest.mark.docker

KILLED_RUN = """
import os
from polygraphso_litmus.core.settings import Settings
from polygraphso_litmus.probes.sandbox.docker.engine import Engine

engine = Engine(Settings.from_env())
print(engine.api.inspect_volume(engine.create_volume())["Labels"].popitem()[1], flush=True)
os._exit(1)
"""
RUN_WITH_A_STEP = """
import asyncio
from polygraphso_litmus.core.settings import Settings
from polygraphso_litmus.probes.sandbox.docker.backend import open_docker
from polygraphso_litmus.probes.sandbox.interface import Step

async def main():
    async with open_docker(Settings.from_env(), lambda _: None) as backend:
        print(backend._engine._run, flush=True)
        await backend.run_step(Step(argv=["sleep", "300"], network=True))
asyncio.run(main())
"""


@pytest.fixture
def api():
    with docker.from_env().api as api:
        yield api


def belongings(api, run):
    label = {"label": f"{RUN_LABEL}={run}"}
    return len(api.containers(all=True, filters=label)), len(api.volumes(label)["Volumes"] or [])


async def test_everything_is_labelled_locked_down_and_removed(api, tmp_path):
    world = World(mounts=[Mount(tmp_path, "/stage")])
    async with opened("docker") as backend:
        async with backend.session(world) as session:
            target = api.inspect_container((await session.launch(["cat"], {})).name)
            run = target["Config"]["Labels"][RUN_LABEL]
            async with opened("docker"):  # Another run's sweep leaves a live one alone.
                assert belongings(api, run) == (3, 6)
            supervisor = api.inspect_container(
                target["HostConfig"]["NetworkMode"].partition(":")[2]
            )
        assert belongings(api, run) == (0, 0)
    assert supervisor["HostConfig"]["NetworkMode"] == "none"
    assert target["HostConfig"]["ReadonlyRootfs"] and not target["HostConfig"]["CapAdd"]
    assert {it["Type"] for it in (*target["Mounts"], *supervisor["Mounts"])} == {"volume"}


async def test_cancelling_at_any_moment_leaves_nothing(api, tmp_path):
    step = Step(argv=["sleep", "60"], mounts=[Mount(tmp_path, "/work", writable=True)])
    async with opened("docker") as backend:
        for delay in (0, 0.02, 0.1, 0.3, 0.8):
            running = asyncio.create_task(backend.run_step(step))
            await asyncio.sleep(delay)
            running.cancel()
            await asyncio.wait([running])
            assert running.cancelled() and belongings(api, backend._engine._run) == (0, 0)


async def test_the_next_start_sweeps_up_after_a_killed_run(api):
    killed = subprocess.run([sys.executable, "-c", KILLED_RUN], capture_output=True, text=True)
    assert killed.stdout.strip(), killed.stderr
    async with opened("docker"):
        assert belongings(api, killed.stdout.strip()) == (0, 0)


async def test_a_step_ends_when_litmus_is_killed(api, tmp_path):
    env = os.environ | {"TMPDIR": str(tmp_path)}
    command = [sys.executable, "-c", RUN_WITH_A_STEP]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=env) as litmus:
        run = litmus.stdout.readline().strip()
        label = {"label": f"{RUN_LABEL}={run}"}
        while not (running := api.containers(filters=label)):
            assert litmus.poll() is None
            await asyncio.sleep(0.05)
        litmus.kill()
    try:
        assert api.wait(running[0], timeout=60)["StatusCode"] == 137
    finally:
        async with open_engine(Settings.from_env()) as engine:
            engine._remove_run(run)
    assert [path.suffix for path in tmp_path.iterdir()] == [".lock"]


async def test_a_step_gets_no_input_and_variables_of_any_name():
    code = "import os, sys; print(os.environ['npm_config_//a.test/:x'], repr(sys.stdin.read()))"
    step = Step(argv=["python3", "-c", code], env={"npm_config_//a.test/:x": "kept"}, timeout=60)
    async with opened("docker") as backend:
        assert (await backend.run_step(step)).stdout == "kept ''\n"


async def test_a_ready_image_is_used_as_it_is():
    async with opened("docker") as backend:
        image = backend._image
    async with opened("docker", LITMUS_DOCKER_IMAGE=image, LITMUS_DOCKER_BASE_IMAGE="absent") as it:
        assert (await it.run_step(Step(argv=["true"]))).exit_code == 0


class Greeter(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(200)
        self.end_headers()
        self.wfile.write(
            b'{"Os": "linux", "ApiVersion": "1.50"}' if "version" in self.path else b"{}"
        )


async def test_a_remote_engine_is_checked_against_its_own_ca(tmp_path, monkeypatch):
    authority = trustme.CA()
    identity = authority.issue_cert("127.0.0.1")
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    identity.cert_chain_pems[0].write_to_path(tmp_path / "cert.pem")
    identity.private_key_pem.write_to_path(tmp_path / "key.pem")
    trustme.CA().cert_pem.write_to_path(tmp_path / "other.pem")
    monkeypatch.setenv("REQUESTS_CA_BUNDLE", str(tmp_path / "other.pem"))
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    identity.configure_cert(context)
    with http.server.HTTPServer(("127.0.0.1", 0), Greeter) as server:
        server.socket = context.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        environ = {
            "DOCKER_HOST": f"tcp://127.0.0.1:{server.server_port}",
            "DOCKER_TLS_VERIFY": "1",
            "DOCKER_CERT_PATH": str(tmp_path),
        }
        async with open_engine(Settings.from_env(environ)) as engine:
            assert engine.api.api_version == "1.50"
        server.shutdown()


@pytest.mark.parametrize(
    ("variable", "advice"),
    [
        ("LITMUS_DOCKER_IMAGE", "Pull or load it"),
        ("LITMUS_DOCKER_RUNTIME", "Check LITMUS_DOCKER_RUNTIME"),
    ],
)
async def test_a_wrong_setting_is_explained(variable, advice):
    with pytest.raises(SandboxError, match=advice):
        async with opened("docker", **{variable: "absent"}):
            pass
