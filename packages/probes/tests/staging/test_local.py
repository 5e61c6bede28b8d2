import os
import sys
from pathlib import PurePosixPath

import pytest

from polygraphso_litmus.core.errors import UsageError
from polygraphso_litmus.probes.knowledge.clients import PROJECT_CONFIGS
from polygraphso_litmus.probes.staging.interface import Dependency
from polygraphso_litmus.probes.staging.local.secrets import files_to_hide
from registries import write_files

pytestmark = pytest.mark.sandbox

SHOW_FILES = """
import pathlib
app = pathlib.Path("/srv/app")
print(*sorted(str(p.relative_to(app)) for p in app.rglob("*") if p.is_file() and p.read_text()))
"""
KEY = "-----BEGIN PRIVATE " + "KEY-----\nAAAAAAAAAAAAAAAA"


@pytest.fixture
def project(tmp_path):
    return tmp_path / "my project"


@pytest.mark.parametrize(
    ("name", "code"),
    [
        ("server.py", "import json, helper; print(json.dumps(helper.WORD))"),
        ("server.cjs", "console.log(JSON.stringify(require('path').basename('a/hi')))"),
        ("server.js", "import fs from 'node:fs'\nconsole.log(await '\"hi\"')"),
    ],
)
async def test_a_file_with_no_dependencies_needs_no_step(bench, project, name, code):
    write_files(project, {name: code, "helper.py": "WORD = 'hi'"})

    staged = await bench.stage(project / name)

    assert bench.steps == []
    assert (staged.server_ref, staged.resolved_version) == (str(project / name), None)
    assert staged.mounts[0].source == project
    assert await bench.output(staged) == '"hi"'


async def test_a_projects_secrets_appear_empty(bench, project):
    secret = [".env", "api/.env.local", ".git/config", ".npmrc", ".aws/credentials", ".mcp.json"]
    secret += [".cursor/mcp.json", "tls.key", "credentials.json", "linked/settings", "prod.env"]
    plain = [".env.example", "ca.pem", "secrets.py", "data/notes.json", "requirements.txt"]
    write_files(project, dict.fromkeys(secret + plain, "#") | {"deploy.pem": KEY})
    write_files(project, {"bin/server.py": SHOW_FILES})
    (project / "api" / ".env").symlink_to("../linked/settings")
    os.mkfifo(project / "agent.pipe")

    staged = await bench.stage(project / "bin" / "server.py")

    assert (await bench.output(staged)).split() == sorted([*plain, "bin/server.py"])
    assert "agent.pipe" in staged.mounts[0].hidden
    assert "--server-env" in staged.hints[0].text


SECRET_NAMES = [".env", "credentials.json", "id_rsa", "tls.key", ".npmrc", ".amp/settings.json"]
COPIES = [
    "{0}{1}~",
    "{0}{1}.bak",
    "{0}{1}.bak2",
    "{0}{1}.~1~",
    "{0}{1}.2024-01-02.orig",
    "#{0}{1}#",
]
COPIES += ["{0} (1){1}", "{0}(1){1}", "{0} copy 2{1}", "{0} - Copy{1}", "Copy of {0}{1}"]
COPIES += ["{0}.old{1}", "{0}_backup{1}", ".{0}{1}.swp", "{0}{1}.BAK", "{0} (conflicted copy){1}"]


@pytest.mark.parametrize("secret", [*SECRET_NAMES, "notes.code-workspace"])
def test_copies_and_backups_of_a_secret_are_hidden(tmp_path, secret):
    path = PurePosixPath("api", secret)
    copies = [str(path.with_name(form.format(path.stem, path.suffix))) for form in COPIES]
    write_files(tmp_path, dict.fromkeys(copies, "#"))
    assert files_to_hide(tmp_path, None, tmp_path / "cache") == (sorted(copies), [])


def test_copied_folders_and_keys_are_hidden_but_code_with_such_names_is_not(tmp_path):
    plain = ["secrets/store.py", "token/index.js", "credentials.py.bak", "notes (1).json", "old"]
    plain += [".env.example", "settings.json", ".amp/notes.md", "tokenizer-2.json"]
    secret = [".aws.bak/config", ".amp copy/settings.json"]
    write_files(tmp_path, dict.fromkeys(plain + secret, "#") | {"deploy.pem.old": KEY})
    hidden, _ = files_to_hide(tmp_path, None, tmp_path / "cache")
    assert hidden == [".amp copy/settings.json", ".aws.bak", "deploy.pem.old"]


def test_every_config_that_discovery_reads_is_hidden(tmp_path):
    configs = {pattern.replace("*", "notes") for pattern in PROJECT_CONFIGS}
    write_files(tmp_path, dict.fromkeys(configs, "#"))
    hidden, _ = files_to_hide(tmp_path, None, tmp_path / "cache")
    assert [one for one in configs if not any(map(PurePosixPath(one).is_relative_to, hidden))] == []


async def test_a_file_in_the_home_folder_brings_only_its_own_code(bench, project):
    bench.environ["HOME"] = str(project)
    files = {"server.py": "import helper" + SHOW_FILES, "helper.py": "#", "diary.txt": "#"}
    write_files(project, files | {"requirements.txt": "#", "tools/other.py": SHOW_FILES})

    assert await bench.run(project / "server.py") == "helper.py server.py"
    assert await bench.run(project / "tools" / "other.py") == "other.py"
    with pytest.raises(UsageError, match="is not a project folder"):
        await bench.stage(project)


@pytest.mark.parametrize(
    ("entry", "code"),
    [
        ("servers/a.py", "import sys; sys.path.append(sys.path[0] + '/../lib'); import common"),
        ("servers/a.js", "require('../lib/common.js')"),
    ],
)
async def test_code_outside_the_entrys_folder_can_be_reached(bench, project, entry, code):
    shared = {"lib/common.py": "print('found')", "lib/common.js": "console.log('found')"}
    write_files(project, {entry: code, **shared})

    alone = await bench.stage(project / entry)
    assert alone.mounts[0].source == project / "servers"
    assert alone.hints[0].text.endswith(f"--entry {entry}.")
    assert await bench.run(project, entry=entry) == "found"

    (project / ".git").mkdir()
    assert (await bench.stage(project / entry)).mounts[0].source == project


@pytest.mark.parametrize(
    ("files", "target", "command"),
    [
        ({"serve": "#!/usr/bin/env python3\n"}, "serve", "python3 serve"),
        ({"serve": "#!/usr/bin/env node\n"}, "serve", "node serve"),
        ({"a/__init__.py": "", "a/__main__.py": "from . import b"}, "a", "python3 -m a.__main__"),
        ({"requirements.txt": "", "src/a/__main__.py": ""}, ".", "python3 src/a/__main__.py"),
        ({"main.py": "print('Hello from a!')", "a.py": "MCPServer('a')"}, ".", "python3 a.py"),
        ({"package.json": {"scripts": {"start": "node b/a.js"}}, "b/a.js": ""}, ".", "node b/a.js"),
    ],
)
async def test_the_file_to_start_is_found(bench, project, files, target, command):
    staged = await bench.stage(write_files(project, files) / target)
    assert [one.display for one in staged.commands] == [command]


async def test_a_monorepos_root_names_its_projects(bench, project):
    files = {f"{at}/package.json": {} for at in (".", "packages/notes", "node_modules/zod")}
    with pytest.raises(UsageError, match=r"--entry PATH\. It has projects in packages/notes\.$"):
        await bench.stage(write_files(project, files))


async def test_on_the_host_a_bare_module_is_told_what_it_lacks(bench, project):
    bench.sandbox = None
    staged = await bench.stage(write_files(project, {"a.js": "await 1"}) / "a.js")
    assert '{"type": "module"}' in staged.hints[0].text


async def test_an_argument_that_names_a_projects_file_follows_it(bench, project, monkeypatch):
    monkeypatch.chdir(write_files(project, {"server.py": "", "a.json": "", "stdio": ""}))
    arguments = ["a.json", f"--config={project}/a.json", "stdio", ".", str(bench.folder)]

    staged = await bench.stage("server.py", server_args=arguments)

    assert staged.relocated_arguments == {
        "a.json": "/srv/app/a.json",
        arguments[1]: "--config=/srv/app/a.json",
    }
    assert staged.hints[0].text.startswith(f"{bench.folder} is on your machine")


async def test_a_src_layout_runs_with_its_locked_dependencies(bench, registry, project):
    for version in ("1.0", "2.0"):
        registry.add_wheel("helper", version, {"helper.py": f"WORD = 'helper {version}'"})
    write_files(
        project,
        {
            "pyproject.toml": """
                [project]
                name = "acme-notes"
                version = "0.3"
                dependencies = ["helper"]
                scripts = {notes = "notes.server:main"}
                entry-points."polygraph.egress" = {"api.acme.test" = "x"}
            """,
            "uv.lock": '[[package]]\nname = "helper"\nversion = "1.0"\nsource = {registry = "x"}',
            "src/notes/__init__.py": "from helper import WORD",
            "src/notes/server.py": "from importlib.metadata import version\nfrom . import WORD\n"
            "def main(): print(WORD, version('acme-notes'))\nif __name__ == '__main__': main()",
        },
    )

    staged = await bench.stage(project / "src" / "notes" / "server.py")

    assert await bench.output(staged) == "helper 1.0 0.3"
    assert staged.dependencies == [Dependency("PyPI", "helper", "1.0")]
    assert (staged.package_names, staged.declared_egress) == (("acme-notes",), ["api.acme.test"])
    assert await bench.run(project, entry="notes") == "helper 1.0 0.3"
    assert bench.steps == []
    assert await bench.run(project, requirements=["helper>1"]) == "helper 2.0 0.3"
    bench.sandbox = None
    assert await bench.run(project) == "helper 1.0 0.3"


async def test_a_regular_package_may_be_spread_over_several_roots(bench, project):
    write_files(
        project,
        {
            "pyproject.toml": """
                project = {name = "notes", version = "1", scripts = {notes = "notes.cli:main"}}
                tool.hatch.build.targets.wheel.sources = ["parts/cli", "parts/top"]
            """,
            "parts/top/notes/__init__.py": "import pkgutil\n"
            "__path__ = pkgutil.extend_path(__path__, __name__)",
            "parts/cli/notes/cli.py": "def main(): print('found')",
        },
    )
    assert await bench.run(project, entry="notes") == "found"


async def test_an_existing_venv_is_used_as_it_is(bench, project):
    site = f".venv/lib/python3.{sys.version_info.minor}/site-packages"
    write_files(
        project,
        {
            "server.py": "import private; print(private.WORD)",
            "requirements.txt": "git+https://git.example.test/private.git",
            ".venv/pyvenv.cfg": "",
            ".venv/pip.conf": "",
            ".venv/bin/activate": "",
            f"{site}/private.py": "WORD = 'unpublished'",
            f"{site}/private-1.0.dist-info/METADATA": "",
        },
    )

    staged = await bench.stage(project / "server.py")

    assert (bench.steps, await bench.output(staged)) == ([], "unpublished")
    assert staged.mounts[0].hidden == [".venv/pip.conf", ".venv/bin"]


async def test_only_well_known_packages_are_guessed(bench, registry, project):
    sdk = "class FastMCP:\n    def run(self): print('version 1')"
    registry.add_wheel("mcp", "1.9", {"mcp/server/fastmcp.py": sdk})
    registry.add_wheel("mcp", "2.0", {})
    registry.add_wheel("pyyaml", "6.0", {"yaml.py": ""})
    old = "import yaml\nfrom mcp.server.fastmcp import FastMCP\napp = FastMCP()"
    more = "import utils\ntry:\n    import numpy\nexcept ImportError:\n    pass"
    write_files(project, {"old.py": old, "more.py": more, "more.mjs": "import 'utils'"})

    staged = await bench.stage(project / "old.py")

    assert await bench.output(staged) == "version 1"
    assert staged.notices == ["It declares no dependencies, so it is given mcp<2, pyyaml."]
    assert not (await bench.stage(project / "more.py")).dependencies
    assert not (await bench.stage(project / "more.mjs")).dependencies


async def test_a_node_project_gets_its_dependencies_or_keeps_its_own(bench, registry, project):
    registry.add_npm("helper", "1.0.0", {"index.js": "module.exports = 'published'"})
    manifest = {
        "bin": "lib/cli.mjs",
        "dependencies": {"helper": "1"},
        "devDependencies": {"x": "1"},
    }
    code = "import word from 'helper'; console.log(word)"
    npmrc = f"registry={registry.url}/elsewhere/"
    write_files(project, {"package.json": manifest, "lib/cli.mjs": code, ".npmrc": npmrc})

    assert await bench.run(project) == "published"
    bench.sandbox = None
    assert await bench.run(project) == "published"
    assert sorted(os.listdir(project)) == [".npmrc", "lib", "package.json"]

    bench.sandbox = "namespace"
    own = {
        "package.json": {"name": "helper", "version": "1.0.1"},
        "index.js": "module.exports = 'own'",
    }
    write_files(project / "node_modules" / "helper", own)
    staged = await bench.stage(project / "lib" / "cli.mjs")
    assert (bench.steps, await bench.output(staged)) == ([], "own")
    assert staged.dependencies == [Dependency("npm", "helper", "1.0.1")]


async def test_a_workspace_member_sees_the_hoisted_packages(bench, project):
    write_files(
        project,
        {
            "package.json": {"workspaces": ["apps/*"]},
            "node_modules/helper/package.json": {},
            "node_modules/helper/index.js": "console.log('hoisted')",
            "apps/notes/package.json": {"dependencies": {"helper": "1"}},
            "apps/notes/index.js": "require('helper')",
        },
    )
    assert await bench.run(project / "apps" / "notes" / "index.js") == "hoisted"


@pytest.mark.registry
async def test_typescript_runs_with_no_build(bench, project):
    bench.environ = {**os.environ, "LITMUS_CACHE_DIR": bench.environ["LITMUS_CACHE_DIR"]}
    write_files(
        project,
        {
            "lone/server.ts": "import 'node:fs'\nenum Word { typed }\nconsole.log(await Word[0])",
            "app/package.json": {"type": "module", "bin": "dist/index.js"},
            "app/tsconfig.json": {"compilerOptions": {"paths": {"@/*": ["./src/*"]}}},
            "app/src/index.ts": "import { word } from '@/word.js'; console.log(word)",
            "app/src/word.ts": "export const word: string = 'aliased'",
        },
    )

    assert await bench.run(project / "lone" / "server.ts") == "typed"
    assert await bench.run(project / "app") == "aliased"
    assert bench.steps == []


@pytest.mark.docker
async def test_a_project_runs_in_docker_with_its_secrets_hidden(bench, project):
    bench.sandbox = "docker"
    code = "from pathlib import Path\nprint(repr((Path(__file__).parents[1] / '.env').read_text()))"
    metadata = 'project = {name = "notes", version = "1"}'
    write_files(project, {"pyproject.toml": metadata, "src/server.py": code, ".env": "KEY=value"})

    assert await bench.run(project / "src" / "server.py") == "''"
