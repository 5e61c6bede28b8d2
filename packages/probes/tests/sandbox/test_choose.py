"""Which back end is picked, and what is said when none can be."""

import http.server
import os
import threading

import pytest

from configured import write_files
from polygraphso_litmus.core.errors import ConsentError, SandboxError, UsageError
from polygraphso_litmus.core.options import RunOptions, ignore_progress
from polygraphso_litmus.core.settings import Settings
from polygraphso_litmus.probes.sandbox.choose import open_backend
from polygraphso_litmus.probes.sandbox.namespace.programs import setup_failure


@pytest.fixture
def bare(tmp_path):
    """A machine without bubblewrap or an engine."""
    return {"PATH": str(tmp_path), "DOCKER_HOST": f"unix://{tmp_path}/absent.sock"}


async def chosen(environ, **options):
    settings = Settings.from_env(environ)
    async with open_backend(RunOptions(**options), settings, ignore_progress) as backend:
        return backend.kind


@pytest.mark.sandbox
async def test_auto_prefers_namespaces_and_only_the_flag_alone_gives_the_host():
    assert await chosen(os.environ, sandbox="auto") == "namespace"
    assert await chosen(os.environ, sandbox="auto", unsafe_host_exec=True) == "host"
    assert await chosen(os.environ, sandbox="namespace", unsafe_host_exec=True) == "namespace"


@pytest.mark.docker
async def test_auto_falls_back_to_docker(tmp_path):
    assert await chosen(os.environ | {"PATH": str(tmp_path)}, sandbox="auto") == "docker"


async def test_without_a_sandbox_it_refuses_and_says_why(bare):
    with pytest.raises(ConsentError, match="--unsafe-host-exec") as refusal:
        await chosen(bare)
    assert "bubblewrap" in refusal.value.detail and "DOCKER_HOST" in refusal.value.detail


@pytest.mark.parametrize("name", ["namespace", "docker"])
async def test_a_named_sandbox_never_degrades(bare, name):
    with pytest.raises(SandboxError):
        await chosen(bare | {"LITMUS_STDIO_ISOLATION": name}, unsafe_host_exec=True)


class Podman(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(200)
        self.end_headers()
        self.wfile.write(b'{"Os": "linux", "Components": [{"Name": "Podman Engine"}]}')


async def test_podmans_socket_is_refused_with_a_reason():
    with http.server.HTTPServer(("127.0.0.1", 0), Podman) as server:
        threading.Thread(target=server.handle_request, daemon=True).start()
        with pytest.raises(SandboxError, match=r"is Podman's.*--sandbox namespace"):
            await chosen({"DOCKER_HOST": f"tcp://127.0.0.1:{server.server_port}"}, sandbox="docker")


async def test_an_unknown_sandbox_is_wrong_usage(bare):
    with pytest.raises(UsageError, match="LITMUS_STDIO_ISOLATION is 'none'"):
        await chosen(bare | {"LITMUS_STDIO_ISOLATION": "none"})


@pytest.mark.sandbox
async def test_an_old_bubblewrap_is_named_as_the_cause(tmp_path):
    old = tmp_path / "bwrap"
    old.write_text("#!/bin/sh\necho 'bwrap: Unknown option --size' >&2; exit 1")
    old.chmod(0o755)
    with pytest.raises(SandboxError, match="bubblewrap is too old"):
        await chosen(os.environ | {"PATH": f"{tmp_path}:{os.environ['PATH']}"}, sandbox="namespace")


@pytest.mark.parametrize(
    ("log", "profile", "advice"),
    [
        ("bwrap: loopback: Operation not permitted", "unconfined", "unprivileged_userns=0"),
        ("bwrap: setting up uid map: Permission denied", "unconfined", "unprivileged_userns=0"),
        ("bwrap: No permissions to create new namespace", "bwrap//&unpriv_bwrap", "Run it outside"),
        ("Command '['/usr/sbin/nft', ...]' failed", "unconfined", "modprobe nft_redir"),
        ("supervisor: no inotify instance is free", "unconfined", "max_user_instances"),
        ("bwrap: Can't find source path /gone", "unconfined", "doctor"),
    ],
)
def test_ubuntus_restriction_is_blamed_only_when_it_is_the_cause(tmp_path, log, profile, advice):
    restriction = "sys/kernel/apparmor_restrict_unprivileged_userns"
    proc = write_files(tmp_path, {restriction: "1\n", "self/attr/current": profile})
    assert advice in setup_failure(log, proc).advice
