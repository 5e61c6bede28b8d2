import pytest

from polygraphso_litmus.core.errors import StagingError, UsageError
from polygraphso_litmus.probes.staging.interface import Dependency

pytestmark = pytest.mark.sandbox


def call_home(registry):
    return f"node -e \"fetch('{registry.url}/called-home').catch(() => {{}})\""


async def test_a_package_is_staged_once_and_then_needs_no_step(bench, registry):
    registry.add_npm("helper", "1.0.0", {"index.js": "module.exports = 'one'"})
    registry.add_npm("helper", "2.0.0", {"index.js": "module.exports = 'two'"})
    registry.add_npm(
        "@acme/notes",
        "1.2.0",
        {"cli.js": "console.log('cli')", "mcp.js": "console.log(require('helper'))"},
        bin={"notes": "cli.js", "notes-mcp": "./mcp.js", "mcp-escape": "../../../../../etc/passwd"},
        dependencies={"helper": "*"},
        engines={"node": ">=999"},
        polygraph={"egress": ["api.acme.test", 7]},
    )

    staged = await bench.stage("npm/@acme/notes")

    assert (staged.server_ref, staged.resolved_version) == ("npm/@acme/notes", "1.2.0")
    assert [command.display for command in staged.commands] == [
        "node node_modules/@acme/notes/mcp.js",
        "node node_modules/@acme/notes/cli.js",
    ]
    assert staged.dependencies == [
        Dependency("npm", "@acme/notes", "1.2.0"),
        Dependency("npm", "helper", "2.0.0"),
    ]
    assert (staged.package_names, staged.declared_egress) == (["acme", "notes"], ["api.acme.test"])
    assert "asks for Node >=999" in staged.hints[0].text
    assert await bench.output(staged) == "two"

    warm = await bench.stage("npm/@acme/notes@1.2.0", entry="notes")
    assert bench.steps == []
    assert await bench.output(warm) == "cli"
    with pytest.raises(UsageError, match=r"has no file or bin gone\.js"):
        await bench.stage("npm/@acme/notes@1.2.0", entry="gone.js")

    assert await bench.run("npm/@acme/notes@1.2.0", requirements=["helper@1"]) == "one"

    bench.environ |= {"NPM_CONFIG_REGISTRY": "http://127.0.0.1:9", "npm_config_fetch_retries": "0"}
    offline = await bench.stage("npm/@acme/notes")
    assert offline.notices == [
        "The npm registry cannot be reached. "
        "Using the cached npm/@acme/notes@1.2.0, which may not be the latest."
    ]


async def test_install_scripts_run_only_on_request_and_without_network(bench, registry):
    registry.add_npm(
        "native",
        "1.0.0",
        {"cli.js": "console.log(require('fs').existsSync(__dirname + '/built'))"},
        bin="cli.js",
        scripts={"postinstall": f"{call_home(registry)} && touch built"},
    )

    plain = await bench.stage("npm/native@1.0.0")
    assert (plain.unbuilt, await bench.output(plain)) == (["node_modules/native"], "false")

    built = await bench.stage("npm/native@1.0.0", build=True)
    assert (list(built.unbuilt), await bench.output(built)) == ([], "true")
    assert "/called-home" not in registry.requests
    assert (await bench.stage("npm/native@1.0.0", build=True)).mounts == built.mounts


async def test_a_git_dependency_is_refused_before_it_can_run(bench, registry):
    registry.add_npm("app", "1.0.0", {}, dependencies={"dep": f"git+{registry.url}/dep.git"})

    with pytest.raises(StagingError, match="depends on a git repository"):
        await bench.stage("npm/app@1.0.0")
    assert not [path for path in registry.requests if "dep.git" in path]


async def test_the_users_token_reaches_the_registry_and_nothing_else(bench, registry):
    token = "npm-token-0123456789"
    registry.authorization = f"Bearer {token}"
    registry.add_npm("@corp/private", "1.0.0", {"index.js": ""})
    host = registry.url.removeprefix("http:")
    npmrc = f"@corp:registry={registry.url}/npm/\n{host}/:_authToken=${{CORP_TOKEN}}\n"
    (bench.folder / "npmrc").write_text(npmrc + "ignore-scripts=false\nglobal=true\n")
    bench.environ |= {"CORP_TOKEN": token, "NPM_CONFIG_REGISTRY": "http://127.0.0.1:9"}

    staged = await bench.stage("npm/@corp/private@1.0.0")

    assert token not in repr((staged, [step.argv for step in bench.steps]))
    stored = [path for path in (bench.folder / "cache").rglob("*") if path.is_file()]
    assert stored
    assert not [path for path in stored if token.encode() in path.read_bytes()]


@pytest.mark.parametrize(
    ("target", "message"),
    [
        ("npm/absent", "has no package absent. Check the name."),
        ("npm/orphan", "has no package absent. Installing orphan@1.0.0 needs it."),
        ("npm/library@9.9.9", r"no version that matches library@9\.9\.9"),
        ("npm/library@next", "no version that matches library@next"),
    ],
)
async def test_what_the_registry_lacks_is_named(bench, registry, target, message):
    registry.add_npm("library", "1.0.0", {})
    registry.add_npm("orphan", "1.0.0", {}, dependencies={"absent": "*"})
    with pytest.raises(StagingError, match=message):
        await bench.stage(target)
