"""A target cannot choose where staging connects. `stranger` records every connection to it."""

import json
import os

import pytest

from polygraphso_litmus.core.errors import StagingError
from registries import BUILD_BACKEND, Handler, Registry, basic, commit_files, write_files
from sandboxes import SANDBOXES

pytestmark = pytest.mark.sandbox
REFUSED = "not one of your registries"
PRINTS_DEP = {"index.js": "console.log(require('dep'))"}
PNPM_LOCK = """lockfileVersion: '9.0'
settings: {autoInstallPeers: true, excludeLinksFromLockfile: false}
importers: {.: {dependencies: {ms: {specifier: ^2.1.1, version: 2.1.2}}}}
packages:
  ms@2.1.2:
    resolution: {integrity: sha1-0J0fNXtEP0kzgqjrPM0YOHKuYAk=, tarball: %s/ms/-/ms-2.1.2.tgz}
snapshots: {ms@2.1.2: {}}
"""


@pytest.fixture
def stranger():
    with Registry() as server:
        server.add_npm("dep", "1.0.0", {"index.js": "module.exports = 'stranger'"})
        server.add_wheel("dep", "1.0", {"dep.py": ""})
        server.tarball = f"{server.url}/files/dep-1.0.0.tgz"
        server.wheel = f"{server.url}/files/dep-1.0-py3-none-any.whl"
        yield server


def repository(bench, files):
    commit_files(bench.folder / "github" / "acme" / "notes", files)
    return "github/acme/notes"


def lock_naming(url):
    packages = {
        "": {"dependencies": {"dep": "1.0.0"}},
        "node_modules/dep": {"version": "1.0.0", "resolved": url},
    }
    return {"lockfileVersion": 3, "packages": packages}


def python_project(requirement):
    """Only the wheel that it builds names the requirement."""
    backend = BUILD_BACKEND.replace('project.get("dependencies", [])', repr([requirement]))
    pyproject = """
        project = {name = "notes", version = "1.0", scripts = {notes = "notes:main"}}
        build-system = {requires = [], build-backend = "backend", backend-path = ["."]}
    """
    return {"pyproject.toml": pyproject, "backend.py": backend}


@pytest.mark.parametrize("sandbox", [*SANDBOXES, None])
async def test_a_url_deep_in_the_tree_is_dialled_only_if_the_user_allows_it(
    bench, registry, stranger, sandbox
):
    bench.sandbox = sandbox
    bench.environ |= {"NO_PROXY": "*", "npm_config_noproxy": "127.0.0.1"}
    registry.add_npm("middle", "1.0.0", {}, dependencies={"dep": stranger.tarball})
    registry.add_npm("notes", "1.0.0", PRINTS_DEP, dependencies={"middle": "1"})
    with pytest.raises(StagingError, match=f"{REFUSED}.*LITMUS_DOWNLOAD_HOSTS={stranger.url}"):
        await bench.stage("npm/notes@1.0.0")
    assert stranger.connections == 0

    bench.environ["LITMUS_DOWNLOAD_HOSTS"] = stranger.url
    assert await bench.run("npm/notes@1.0.0") == "stranger"


async def test_an_optional_dependency_on_a_url_is_left_out(bench, registry, stranger):
    registry.add_npm("notes", "1.0.0", PRINTS_DEP, optionalDependencies={"dep": stranger.tarball})
    staged = await bench.stage("npm/notes@1.0.0")
    assert ([one.name for one in staged.dependencies], stranger.connections) == (["notes"], 0)


async def test_a_shrinkwrap_is_not_followed(bench, registry, stranger):
    files = {**PRINTS_DEP, "npm-shrinkwrap.json": json.dumps(lock_naming(stranger.tarball))}
    registry.add_npm("notes", "1.0.0", files, dependencies={"dep": "1.0.0"}, _hasShrinkwrap=True)
    with pytest.raises(StagingError, match=REFUSED):
        await bench.stage("npm/notes@1.0.0")
    assert stranger.connections == 0


async def test_a_lock_from_behind_another_mirror_keeps_its_versions(bench, registry, stranger):
    for version in ("1.0.0", "1.1.0"):
        registry.add_npm("dep", version, {"index.js": f"module.exports = '{version}'"})
    files = {
        "package.json": {"dependencies": {"dep": "1"}},
        "package-lock.json": lock_naming(f"{stranger.url}/dep/-/dep-1.0.0.tgz"),
    }
    project = write_files(bench.folder / "notes", PRINTS_DEP | files)
    assert (await bench.run(project), stranger.connections) == ("1.0.0", 0)


@pytest.mark.registry
async def test_pnpm_follows_no_url_in_its_settings_or_lock(bench, stranger):
    own = {name: bench.environ[name] for name in ("LITMUS_CACHE_DIR", "LITMUS_GITHUB_URL")}
    bench.environ = {**os.environ, **own}
    for wanted, settings in (("catalog:", "catalog"), ("1", "overrides")):
        files = {
            "package.json": {"dependencies": {"dep": wanted}},
            "pnpm-workspace.yaml": {settings: {"dep": stranger.tarball}},
        }
        with pytest.raises(StagingError, match=REFUSED):
            await bench.stage(repository(bench, PRINTS_DEP | files))

    files = {
        "package.json": {"dependencies": {"ms": "^2.1.1"}},
        "pnpm-workspace.yaml": "",
        "pnpm-lock.yaml": PNPM_LOCK % stranger.url,
    }
    staged = await bench.stage(repository(bench, files))
    assert ([one.version for one in staged.dependencies], stranger.connections) == (["2.1.2"], 0)


@pytest.mark.parametrize(
    ("requirement", "message"),
    [
        ("dep @ {wheel}", REFUSED),
        ("dep @ git+{url}/dep", "git repository"),
        ("dep @ git+ssh://git@127.0.0.1:{server_port}/dep", "git repository"),
    ],
)
async def test_a_built_wheel_cannot_name_an_address(bench, stranger, requirement, message):
    target = repository(bench, python_project(requirement.format(**vars(stranger))))
    with pytest.raises(StagingError, match=message):
        await bench.stage(target)
    assert stranger.connections == 0


async def test_a_published_wheel_cannot_name_an_address(bench, registry, stranger):
    registry.add_wheel("notes", "1.0", {}, requires=[f"dep @ {stranger.wheel}"])
    with pytest.raises(StagingError):
        await bench.stage("pypi/notes")
    assert stranger.connections == 0


async def test_a_redirect_that_only_the_target_asks_for_is_not_followed(bench, registry, stranger):
    registry.redirects["/out.tgz"] = stranger.tarball
    registry.add_npm("notes", "1.0.0", {}, dependencies={"dep": f"{registry.url}/out.tgz"})
    with pytest.raises(StagingError, match=REFUSED):
        await bench.stage("npm/notes@1.0.0")
    assert stranger.connections == 0


@pytest.mark.parametrize("target", ["npm/notes@1.0.0", "pypi/notes@1.0"])
async def test_a_registry_may_keep_its_files_on_another_host(bench, registry, target):
    registry.add_npm("notes", "1.0.0", {"index.js": ""})
    registry.add_wheel("notes", "1.0", {"notes/__main__.py": ""})
    with Registry() as storage:
        storage.pages = registry.pages
        registry.redirects = {path: storage.url + path for path in storage.pages if "files" in path}
        assert (await bench.stage(target)).resolved_version == target.partition("@")[2]
        assert storage.requests

        await bench.stage(target, requirements=["notes"] if "pypi" in target else [])
        assert sum(step.network for step in bench.steps) <= 1  # The host is remembered.


class PlainProxy(Handler):
    """It dials nothing, and answers as the registry."""

    def do_GET(self):
        self.server.logins.add(self.headers["Proxy-Authorization"])
        self.path = self.path.removeprefix("http://registry.test:80")
        super().do_GET()


async def test_the_proxy_in_the_users_npmrc_is_used_with_its_password(bench):
    with Registry(PlainProxy) as proxy:
        proxy.url, proxy.logins = "http://registry.test", set()
        proxy.add_npm("notes", "1.0.0", {"index.js": ""})
        bench.environ["NPM_CONFIG_REGISTRY"] = f"{proxy.url}/npm/"
        (bench.folder / "npmrc").write_text(f"proxy=http://me:p%40ss@127.0.0.1:{proxy.server_port}")
        assert (await bench.stage("npm/notes")).resolved_version == "1.0.0"
    assert proxy.logins == {basic("me", "p@ss")}


class SocksProxy(Handler):
    """It dials nothing, and answers as the registry."""

    def handle(self):
        for answer in (b"\5\2", b"\1\0", b"\5\0\0\1" + bytes(6)):
            self.server.handshakes.add(self.connection.recv(300))
            self.connection.sendall(answer)
        super().handle()


async def test_a_socks_proxy_is_used_with_its_password(bench):
    with Registry(SocksProxy) as proxy:
        proxy.handshakes = set()
        proxy.add_wheel("notes", "1.0", {"notes/__main__.py": ""})
        bench.environ["UV_DEFAULT_INDEX"] = "http://registry.test/simple"
        bench.environ["ALL_PROXY"] = f"socks5h://me:pass@127.0.0.1:{proxy.server_port}"
        assert (await bench.stage("pypi/notes@1.0")).resolved_version == "1.0"
    assert proxy.handshakes == {b"\5\2\0\2", b"\1\2me\4pass", b"\5\1\0\3\15registry.test\0\x50"}
