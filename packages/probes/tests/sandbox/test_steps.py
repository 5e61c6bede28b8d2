"""Staging steps, in every back end."""

import re
import socket

import pytest
import pytest_asyncio
import trustme

from polygraphso_litmus.probes.sandbox.interface import Mount, Step
from sandboxes import BACKENDS, SANDBOXES, opened

pytestmark = pytest.mark.asyncio(loop_scope="module")


@pytest_asyncio.fixture(scope="module", loop_scope="module", params=BACKENDS)
async def backend(request):
    async with opened(request.param) as backend:
        yield backend


async def test_the_staging_tools_are_there_and_named(backend):
    script = (
        "node --version && python3 --version && uv --version && git --version && command -v npm"
    )
    result = await backend.run_step(Step(argv=["sh", "-c", script]))
    assert result.exit_code == 0, result.log
    for runtime in ("node", "python"):
        version, platform, *_ = (await backend.runtime_id(runtime)).split()
        assert version in result.stdout.split() and re.fullmatch(r"\w+-\w+", platform)


async def test_changes_to_a_writable_mount_come_back(backend, tmp_path):
    work, settings = tmp_path / "work", tmp_path / "settings"
    work.mkdir()
    (work / "old").write_text("old")
    settings.write_text("read from a lone file")
    mounts = [Mount(work, "/work", writable=True), Mount(settings, "/srv/config/0")]
    script = """
        rm old; mkdir d; cp "$FROM" d/new; chmod +x d/new; ln -s d/new link
        echo out; echo err >&2; exit 4
    """
    cwd, source = map(backend.path_of, mounts)
    step = Step(argv=["sh", "-c", script], mounts=mounts, cwd=cwd, env={"FROM": source})
    result = await backend.run_step(step)
    assert (result.exit_code, result.stdout, sorted(result.log.split())) == (
        4,
        "out\n",
        ["err", "out"],
    )
    assert sorted(it.name for it in work.iterdir()) == ["d", "link"]
    assert (work / "link").is_symlink() and (work / "link").read_text() == "read from a lone file"
    assert (work / "d/new").stat().st_mode & 0o100


async def test_a_slow_step_runs_out_of_time(backend):
    result = await backend.run_step(Step(argv=["sleep", "60"], timeout=0.1))
    assert result.exit_code is None


@pytest.mark.parametrize("kind", SANDBOXES)
async def test_only_a_networked_step_gets_the_network_proxies_and_cas(kind, tmp_path):
    authority = trustme.CA()
    (tmp_path / "ca.pem").write_bytes(
        authority.private_key_pem.bytes() + authority.cert_pem.bytes()
    )
    environ = {
        "HTTPS_PROXY": "http://proxy.test:3128",
        "NODE_EXTRA_CA_CERTS": str(tmp_path / "ca.pem"),
    }
    with socket.create_server(("127.0.0.1", 0)) as listener:
        dial = f"import socket; socket.create_connection({listener.getsockname()})"
        argv = ["sh", "-c", f'echo "$HTTPS_PROXY"; cat "$SSL_CERT_FILE"; python3 -c "{dial}"']
        async with opened(kind, **environ) as backend:
            offline = await backend.run_step(Step(argv=argv))
            online = await backend.run_step(Step(argv=argv, network=True))
    assert (offline.exit_code, offline.stdout) == (1, "\n")
    assert online.exit_code == 0 and online.stdout.startswith("http://proxy.test:3128\n")
    assert authority.cert_pem.bytes().decode() in online.stdout and "PRIVATE" not in online.stdout
