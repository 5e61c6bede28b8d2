"""Staging behind a proxy that inspects TLS, and so signs every certificate itself."""

import ssl

import pytest
import trustme

from polygraphso_litmus.core.errors import StagingError
from polygraphso_litmus.probes.staging import git as git_client
from registries import BUILD_BACKEND, Handler, Registry, commit_files, git

HOST = "registry.test"
AUTHORITY = trustme.CA()
CA_VARIABLES = ("SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "NODE_EXTRA_CA_CERTS")


class InspectingProxy(Handler):
    """It dials nothing: inside each tunnel it answers as the registry."""

    def do_CONNECT(self):
        self.send_response(200)
        self.end_headers()
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        self.server.certificate.configure_cert(context)
        with context.wrap_socket(self.connection, server_side=True) as tunnel:
            Handler(tunnel, self.client_address, self.server)


@pytest.fixture
def registry():
    with Registry(InspectingProxy) as server:
        server.certificate = AUTHORITY.issue_cert(HOST)
        server.url = f"https://{HOST}"
        yield server


@pytest.fixture
def trust(bench, registry):
    """Sends everything through the proxy. Call it with the variable that names the CA."""
    AUTHORITY.cert_pem.write_to_path(bench.folder / "ca.pem")
    bench.environ = {name: text for name, text in bench.environ.items() if name not in CA_VARIABLES}
    bench.environ["HTTPS_PROXY"] = f"http://127.0.0.1:{registry.server_port}"
    bench.environ["LITMUS_GITHUB_URL"] = f"{registry.url}/git"
    return lambda variable: bench.environ.update({variable: str(bench.folder / "ca.pem")})


@pytest.mark.sandbox
async def test_npm_verifies_with_a_ca_that_was_named_for_python(bench, registry, trust):
    registry.add_npm("notes", "1.0.0", {"index.js": ""})
    bench.environ["npm_config_fetch_retries"] = "0"
    with pytest.raises(StagingError, match="certificate is not trusted"):
        await bench.stage("npm/notes@1.0.0")

    trust("REQUESTS_CA_BUNDLE")
    assert (await bench.stage("npm/notes@1.0.0")).resolved_version == "1.0.0"


@pytest.mark.sandbox
async def test_wheels_and_sources_come_with_a_ca_that_was_named_for_node(bench, registry, trust):
    pyproject = """
        project = {name = "notes", version = "1.0", scripts = {notes = "notes:main"}}
        build-system = {requires = ["backend"], build-backend = "backend"}
    """
    registry.add_wheel("backend", "1.0", {"backend.py": BUILD_BACKEND})
    registry.add_sdist("notes", "1.0", {"pyproject.toml": pyproject})
    with pytest.raises(StagingError, match="certificate is not trusted"):
        await bench.stage("pypi/notes@1.0")

    trust("NODE_EXTRA_CA_CERTS")
    assert (await bench.stage("pypi/notes@1.0")).resolved_version == "1.0"


@pytest.mark.parametrize("variable", CA_VARIABLES)
async def test_git_verifies_with_the_ca_of_any_variable(bench, registry, trust, variable):
    repo = bench.folder / "notes"
    commit = commit_files(repo, {"file": ""})
    git(repo, "update-server-info")
    refs = (repo / ".git" / "info" / "refs").read_bytes()
    registry.pages["/git/acme/notes/info/refs?service=git-upload-pack"] = refs
    with pytest.raises(StagingError, match=r"certificate of .* is not trusted"):
        await git_client.current_commit("acme", "notes", "main", bench.settings)

    trust(variable)
    assert await git_client.current_commit("acme", "notes", "main", bench.settings) == commit
