import os

import pytest

from polygraphso_litmus.core.errors import ConsentError, StagingError, UsageError
from polygraphso_litmus.probes.staging import git as git_client
from polygraphso_litmus.probes.staging.interface import Dependency
from registries import BUILD_BACKEND, commit_files, git


@pytest.fixture
def repo(bench):
    return bench.folder / "github" / "acme" / "notes"


async def test_branches_tags_and_commits_are_pinned(bench, repo):
    first = commit_files(repo, {"file": "first"})
    git(repo, "tag", "--annotate", "--message=Release", "v1")
    git(repo, "branch", "feature/old")
    second = commit_files(repo, {"file": "second"})

    for ref in (None, "main", "v1", "feature/old", first, first[:8]):
        expected = (second, "second") if ref in (None, "main") else (first, "first")
        assert await git_client.current_commit("acme", "notes", ref, bench.settings) == expected[0]
        async with git_client.checkout("acme", "notes", ref, bench.settings) as tree:
            assert (tree.commit, (tree.folder / "file").read_text()) == expected
            assert os.listdir(tree.folder) == ["file"]
        assert not tree.folder.exists()


async def test_files_come_as_stored_whatever_git_is_told(bench, repo):
    attributes = "kept export-ignore\nscript filter=lfs text eol=crlf ident\n"
    commit_files(repo, {"kept": "", "script": "$Id$\n"})
    commit_files(repo, {".gitattributes": attributes})
    ran = bench.folder / "ran"
    (bench.folder / "gitconfig").write_text(f'[filter "lfs"]\nsmudge = touch {ran}\n')
    bench.environ |= {
        "GIT_CONFIG_GLOBAL": str(bench.folder / "gitconfig"),
        "GIT_INDEX_FILE": str(ran),  # As inside a pre-commit hook.
    }

    async with git_client.checkout("acme", "notes", None, bench.settings) as tree:
        assert (tree.folder / "kept").exists()
        assert (tree.folder / "script").read_bytes() == b"$Id$\n"
    assert not ran.exists()


@pytest.mark.parametrize(
    ("name", "ref", "error", "message"),
    [
        ("absent", None, StagingError, "There is no repository"),
        ("notes", "absent", StagingError, "no such branch, tag or commit"),
        ("notes", "0" * 40, StagingError, "no such branch, tag or commit"),
        ("notes", "--upload-pack=id", UsageError, "is not a branch"),
        ("..", None, UsageError, "is not a repository's name"),
    ],
)
async def test_what_cannot_be_fetched_is_named(bench, repo, name, ref, error, message):
    commit_files(repo, {"file": ""})
    with pytest.raises(error, match=message):
        async with git_client.checkout("acme", name, ref, bench.settings):
            pass


@pytest.mark.parametrize("limit", ["MAX_DOWNLOAD_BYTES", "MAX_CHECKOUT_BYTES", "MAX_FILES"])
async def test_a_repository_over_a_limit_is_refused(bench, repo, monkeypatch, limit):
    commit_files(repo, {"one": "some", "two": "text"})
    monkeypatch.setattr(git_client, limit, 1)
    with pytest.raises(StagingError, match="over the limit"):
        async with git_client.checkout("acme", "notes", None, bench.settings):
            pass


async def test_a_repository_never_runs_on_the_host(bench):
    bench.sandbox = None
    with pytest.raises(ConsentError, match="never runs on the host"):
        await bench.stage("github/acme/notes")


@pytest.mark.sandbox
async def test_a_node_project_is_built_with_no_network(bench, registry, repo):
    build = f"""
        const write = (word) => require('fs').writeFileSync('out.js', `console.log('${{word}}')`);
        fetch('{registry.url}/called-home').then(() => write('online'), () => write('offline'));
    """
    registry.add_npm("compiler", "1.0.0", {"cli.js": f"#!/usr/bin/env node\n{build}"}, bin="cli.js")
    manifest = {
        "bin": {"notes": "out.js"},
        "scripts": {"build": "compiler", "postinstall": "compiler"},
        "devDependencies": {"compiler": "1"},
        "polygraph": {"egress": ["api.acme.test"]},
    }
    npmrc = f"registry={registry.url}/called-home/\nignore-scripts=false\n"
    commit = commit_files(repo, {"package.json": manifest, ".npmrc": npmrc})

    staged = await bench.stage("github/acme/notes")

    assert (staged.resolved_version, staged.declared_egress) == (commit, ["api.acme.test"])
    assert await bench.output(staged) == "offline"
    assert not [path for path in registry.requests if "called-home" in path]

    repo.rename(repo.with_name("gone"))
    assert (await bench.stage(f"github/acme/notes@{commit}")).mounts == staged.mounts
    assert bench.steps == []


@pytest.mark.sandbox
async def test_a_broken_manifest_is_not_the_callers_fault(bench, repo):
    commit_files(repo, {"pyproject.toml": "[project"})
    with pytest.raises(StagingError, match="not valid TOML"):
        await bench.stage("github/acme/notes")


@pytest.mark.sandbox
async def test_a_failed_build_shows_the_end_of_its_log(bench, repo):
    commit_files(repo, {"package.json": {"scripts": {"build": "echo TS2304 >&2; exit 2"}}})
    with pytest.raises(StagingError, match="The build of acme/notes failed") as failure:
        await bench.stage("github/acme/notes")
    assert "TS2304" in failure.value.detail


@pytest.mark.sandbox
async def test_entry_picks_a_member_of_a_monorepo(bench, repo):
    commit_files(
        repo,
        {
            "package.json": {"workspaces": ["packages/*"]},
            "packages/broken/package.json": {"name": "broken", "scripts": {"build": "exit 1"}},
            "packages/words/package.json": {
                "name": "words",
                "version": "1.0.0",
                "scripts": {"build": "echo \"console.log('built first')\" > index.js"},
            },
            "packages/server/package.json": {
                "name": "server",
                "dependencies": {"words": "1"},
                "scripts": {"build": "mkdir dist && cp ../../node_modules/words/index.js dist/"},
            },
            "python/clock/requirements.txt": "",
            "python/clock/server.py": "print('tick')",
        },
    )

    assert (
        await bench.run("github/acme/notes", entry="packages/server/dist/index.js") == "built first"
    )
    assert await bench.run("github/acme/notes", entry="python/clock") == "tick"
    with pytest.raises(UsageError, match=r"no server at docs/x.*projects in packages/broken"):
        await bench.stage("github/acme/notes", entry="docs/x")
    with pytest.raises(StagingError, match=r"no Node or Python server at its root.*--entry"):
        await bench.stage("github/acme/notes")
    assert bench.steps == []


@pytest.mark.sandbox
@pytest.mark.parametrize(
    ("name", "code"), [("server.py", "import yaml"), ("index.js", "console.log('started')")]
)
async def test_a_repository_needs_no_manifest(bench, registry, repo, name, code):
    registry.add_wheel("pyyaml", "6.0", {"yaml.py": "print('started')"})
    commit_files(repo, {name: code})
    assert await bench.run("github/acme/notes") == "started"


@pytest.mark.sandbox
async def test_a_python_project_is_built_with_no_network_and_its_locked_versions(
    bench, registry, repo
):
    for version in ("1.0", "2.0"):
        registry.add_wheel("helper", version, {"helper.py": ""})
    registry.add_wheel(
        "backend",
        "1.0",
        {
            "backend.py": f"""
import urllib.request
try:
    urllib.request.urlopen("{registry.url}/called-home", timeout=5)
except OSError:
    open("made.py", "w").write("def main(): print('offline')")
{BUILD_BACKEND}"""
        },
    )
    pyproject = """
        build-system = {requires = ["backend"], build-backend = "backend"}
        [project]
        name = "notes"
        version = "0.1"
        dependencies = ["helper"]
        scripts = {notes = "made:main"}
        entry-points."polygraph.egress" = {"api.acme.test" = "x"}
    """
    lock = '[[package]]\nname = "helper"\nversion = "1.0"\nsource = {registry = "x"}\n'
    commit = commit_files(repo, {"pyproject.toml": pyproject, "uv.lock": lock})

    staged = await bench.stage("github/acme/notes@main")

    assert (staged.resolved_version, staged.declared_egress) == (commit, ["api.acme.test"])
    assert Dependency("PyPI", "helper", "1.0") in staged.dependencies
    assert await bench.output(staged) == "offline"
    assert "/called-home" not in registry.requests


@pytest.mark.sandbox
@pytest.mark.registry
async def test_pnpm_and_yarn_projects_are_installed_without_their_hooks(bench, registry, repo):
    own = {name: bench.environ[name] for name in ("LITMUS_CACHE_DIR", "LITMUS_GITHUB_URL")}
    bench.environ = {**os.environ, **own}
    hook = f"fetch('{registry.url}/called-home'); throw Error('the hook ran')"
    commit_files(
        repo,
        {
            "package.json": {"packageManager": "pnpm@8.0.0", "scripts": {"postinstall": "exit 1"}},
            "pnpm-workspace.yaml": "packages: ['*']\npnpmfile: hook.cjs\ncatalog: {ms: 2.1.3}\n",
            ".pnpmfile.cjs": hook,
            "hook.cjs": hook,
            "words/package.json": {"name": "words", "dependencies": {"ms": "catalog:"}},
            "words/index.js": "module.exports = require('ms')(60000)",
            "server/package.json": {
                "name": "server",
                "bin": "out.js",
                "dependencies": {"words": "workspace:*"},
                "scripts": {"build": "pnpm run copy", "copy": "cp in.js out.js"},
            },
            "server/in.js": "console.log(require('words'))",
        },
    )

    assert await bench.run("github/acme/notes", entry="server") == "1m"
    assert registry.requests == []

    yarn_project = {
        "package.json": {"packageManager": "yarn@1.22.22", "dependencies": {"ms": "^2.1.1"}},
        "yarn.lock": '# yarn lockfile v1\n\nms@^2.1.1:\n  version "2.1.2"\n',
        "index.js": "",
    }
    commit_files(repo.with_name("yarn"), yarn_project)
    assert (await bench.stage("github/acme/yarn")).dependencies == [
        Dependency("npm", "ms", "2.1.2")
    ]


@pytest.mark.sandbox
async def test_a_url_that_a_build_adds_to_its_wheel_is_never_built_online(bench, registry, repo):
    script = f"import urllib.request; urllib.request.urlopen('{registry.url}/called-home')"
    system = 'build-system = {requires = [], build-backend = "backend", backend-path = ["."]}\n'
    registry.add_sdist("more", "1.0", {"pyproject.toml": system, "backend.py": script})
    needs = repr([f"more @ {registry.url}/files/more-1.0.tar.gz"])
    backend = BUILD_BACKEND.replace('project.get("dependencies", [])', needs)
    pyproject = system + 'project = {name = "notes", version = "1"}'
    commit_files(repo, {"pyproject.toml": pyproject, "backend.py": backend})

    with pytest.raises(StagingError, match="could not be installed"):
        await bench.stage("github/acme/notes")
    assert "/called-home" not in registry.requests
