import codecs
import json
import tempfile
from contextlib import suppress
from pathlib import Path
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from polygraphso_litmus.core.errors import LitmusError
from polygraphso_litmus.probes.staging import untrusted
from polygraphso_litmus.probes.staging.installations import find_interpreter
from polygraphso_litmus.probes.staging.kinds.local import _is_python
from polygraphso_litmus.probes.staging.local.project import language_of
from polygraphso_litmus.probes.staging.node import imports as node_imports
from polygraphso_litmus.probes.staging.node import manifest, pnpm
from polygraphso_litmus.probes.staging.python import imports as python_imports
from polygraphso_litmus.probes.staging.python import installed, source
from polygraphso_litmus.probes.staging.python.declared import (
    declared_by_project,
    declared_by_script,
)
from polygraphso_litmus.probes.staging.registry_config import npm_config, uv_config
from registries import write_files

AS_MOUNTED = SimpleNamespace(path_of=lambda mount: mount.at)


@pytest.mark.parametrize(
    ("files", "requirements", "pins"),
    [
        (
            {
                "requirements.txt": "a==1 \\\r\n  --hash=sha256:0\r\n-r more/b.txt # why\r\n"
                "-e .\r\n--index-url http://example.test\r\n-c pins.txt\r\n",
                "more/b.txt": "b[x]>=2; os_name == 'posix'\n-r ../requirements.txt",
                "pins.txt": "c<3",
            },
            ["a==1", "b[x]>=2; os_name == 'posix'"],
            ["c<3"],
        ),
        (
            {
                "pyproject.toml": '[tool.poetry.dependencies]\npython = "^3.11"\na = "^0.4.1"\n'
                'b = {version = "~1.2", extras = ["x"]}\nc = {version = "1", optional = true}',
                "poetry.lock": '[[package]]\nname = "a"\nversion = "0.4.2"',
            },
            ["a>=0.4.1,<0.5", "b[x]>=1.2,<1.3"],
            ["a==0.4.2"],
        ),
        ({"Pipfile": '[packages]\na = "*"\nb = "==2"'}, ["a", "b==2"], []),
        (
            {"setup.cfg": "[options]\ninstall_requires =\n  a\n  b>1\nzip_safe = no"},
            ["a", "b>1"],
            [],
        ),
        ({"setup.py": "setup(install_requires=['a[x]', # it's\n \"b\"])"}, ["a[x]", "b"], []),
        (
            {
                "pyproject.toml": 'project.dependencies = ["own"]\n'
                'tool.uv.workspace.members = ["p/*"]',
                "p/own/pyproject.toml": 'project = {name = "own", dependencies = ["a"]}',
            },
            ["a"],
            [],
        ),
    ],
)
def test_each_way_to_declare_python_dependencies_is_read(tmp_path, files, requirements, pins):
    declared = declared_by_project(write_files(tmp_path, files), ".")
    assert (declared.requirements, declared.pins) == (requirements, pins)


@pytest.mark.parametrize(("member", "pins"), [("inner", ["inner==1"]), ("other", [])])
def test_an_outer_lock_file_holds_only_for_its_members(tmp_path, member, pins):
    lock = f'[[package]]\nname = "{member}"\nversion = "1"'
    write_files(tmp_path, {"uv.lock": lock, "sub/pyproject.toml": 'project.name = "Inner"'})
    assert declared_by_project(tmp_path, "sub").pins == pins


@pytest.mark.parametrize(
    "setting",
    [
        'hatch.build.targets.wheel.packages = ["lib/notes", "../outside/notes"]',
        'hatch.build.sources = {lib = ""}',
        'setuptools.packages.find.where = ["lib", "/"]',
        'setuptools.package-dir = {"" = "lib"}',
        'poetry.packages = [{include = "notes", from = "lib"}]',
        'pdm.build.package-dir = "lib"',
        'uv.build-backend.module-root = "./lib"',
    ],
)
def test_each_build_back_end_says_where_the_packages_are(tmp_path, setting):
    files = {"app/pyproject.toml": f"tool.{setting}", "app/lib/notes.py": "", "outside/a.py": ""}
    assert source.import_roots(write_files(tmp_path, files) / "app", ["."], None) == ["lib", "."]


@pytest.mark.parametrize("mark", [codecs.BOM_UTF8, codecs.BOM_UTF16_LE])
def test_requirements_saved_on_windows_are_read(tmp_path, mark):
    encoding = "utf-8" if mark == codecs.BOM_UTF8 else "utf-16-le"
    (tmp_path / "requirements.txt").write_bytes(mark + "a==1\r\n".encode(encoding))
    assert declared_by_project(tmp_path, ".").requirements == ["a==1"]


def test_inline_script_metadata_is_read():
    block = (
        '# /// script\r\n# requires-python = ">=3.12"\r\n#\r\n# dependencies = ["a"]\r\n# ///\r\n'
    )
    declared = declared_by_script(f"#!/usr/bin/env python\r\n{block}import a")
    assert (declared.requirements, declared.python) == (["a"], ">=3.12")


def test_a_link_or_an_oversized_file_is_not_read(tmp_path, monkeypatch):
    write_files(tmp_path, {"outside": "secret", "stage/large": "12345678"})
    (tmp_path / "stage" / "link").symlink_to("../outside")
    (tmp_path / "stage" / "loop").symlink_to("loop")
    monkeypatch.setattr(untrusted, "MAX_MANIFEST_BYTES", 7)

    for name in ("link", "loop", "large", "../outside", str(tmp_path / "outside"), "\0"):
        assert untrusted.text_inside(tmp_path / "stage", name) is None


@pytest.mark.parametrize(
    ("wanted", "fits"),
    [(">=18", True), ("^18.19 || >=22", True), (">=20.3", False), ("22.x", False), ("*", True)],
)
def test_a_node_that_is_too_old_is_pointed_out(wanted, fits):
    assert bool(manifest.engine_hints({"engines": {"node": wanted}}, "v20.2.0")) != fits


def test_the_oldest_python_that_is_new_enough_is_found(tmp_path):
    for minor in (41, 43, 44):
        files = {f"bin/python3.{minor}": "", f"lib/python3.{minor}/os.py": ""}
        write_files(tmp_path / ".pyenv" / "versions" / str(minor), files)
    write_files(tmp_path, {"shims/python3.42": ""})
    environ = {"HOME": str(tmp_path), "PATH": str(tmp_path / "shims")}

    assert find_interpreter(environ, 42) == tmp_path / ".pyenv/versions/43/bin/python3.43"
    assert find_interpreter(environ, 45) is None


def test_uvs_settings_come_before_pips(tmp_path):
    pip = "[global]\rindex_url = 'https://me:hunter2@pip.example.test/simple'  # The mirror.\r"
    write_files(tmp_path, {"pip.conf": pip})
    environ = {"HOME": str(tmp_path), "PIP_CONFIG_FILE": str(tmp_path / "pip.conf"), "TOKEN": "x"}
    config = uv_config(environ, AS_MOUNTED)
    assert "https://pip.example.test/simple" in config.urls
    assert "hunter2" in config.secrets
    assert "TOKEN" not in config.env

    uv = '[[index]]\nname = "corp"\nurl = "https://uv.example.test/simple"\ndefault = true'
    write_files(tmp_path, {".config/uv/uv.toml": uv})
    config = uv_config(environ, AS_MOUNTED)
    assert config.env["UV_DEFAULT_INDEX"] == "corp=https://uv.example.test/simple"
    assert config.urls == ["https://uv.example.test/simple"]


KEYS = st.sampled_from(
    ["name", "version", "bin", "main", "scripts", "engines", "node", "polygraph", "egress"]
)
JSON = st.recursive(
    st.none() | st.integers() | st.text() | st.sampled_from(["cli.js", "..", "/", "\0"]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner, max_size=5),
    max_leaves=10,
)
PIECES = [
    *("[project]\n", "[tool.poetry.dependencies]\n", "[[package]]\n", "[[index]]\n", "[global]\n"),
    *("dependencies", "name", "version", "index-url", "registry", "cafile", "install_requires"),
    *("[console_scripts]\n", "# /// script\n", "# ///\n", "-r ", "import ", "from ", "packages:"),
    *("\n", "=", " = ", '"', "[", "]", "{", "}", "^", "~", "1", ".", "a", " ", "${", "://", "\0"),
]
TEXT = st.lists(st.sampled_from(PIECES), max_size=14).map("".join)


@given(JSON)
def test_any_package_json_gives_starts_inside_the_stage(data):
    with tempfile.TemporaryDirectory() as folder:
        files = {"node_modules/a/package.json": json.dumps(data), "node_modules/a/cli.js": ""}
        root = write_files(Path(folder), files)
        declared = untrusted.json_inside(root, "node_modules/a/package.json")

        assert {start.what for start in manifest.starts_of(root, "node_modules/a")} <= set(files)
        assert all(isinstance(host, str) for host in manifest.declared_egress(declared))
        assert len(manifest.installed_in(root)[0]) <= 1
        assert len(manifest.engine_hints(declared, "v20.0.0")) <= 1


@given(TEXT)
def test_any_project_or_settings_file_is_read_or_explained(text):
    names = ["pyproject.toml", "requirements.txt", "uv.lock", "setup.py", "setup.cfg", "source"]
    names += ["pnpm-workspace.yaml", ".npmrc", ".config/uv/uv.toml", ".pip/pip.conf"]
    names += ["a-1.dist-info/entry_points.txt", "a-1.dist-info/RECORD"]
    readers = [
        lambda root: declared_by_project(root, ".").requirements,
        lambda root: source.import_roots(root, ["."], None),
        lambda root: getattr(declared_by_script(text), "requirements", []),
        lambda root: python_imports.imports_of(root, "source", ["."]).files,
        lambda root: node_imports.imports_of(root, ["source"]).packages,
        lambda root: pnpm.workspace_settings(root, ".").get("packages", []),
        lambda root: [start.what for start in installed.distributions(root)["a"].starts()],
        lambda root: npm_config({"HOME": str(root)}, AS_MOUNTED).urls,
        lambda root: uv_config({"HOME": str(root)}, AS_MOUNTED).urls,
    ]
    with tempfile.TemporaryDirectory() as folder:
        root = write_files(Path(folder), dict.fromkeys(names, text))
        for read in readers:
            with suppress(LitmusError):
                assert all(isinstance(item, str) for item in read(root))


@pytest.mark.parametrize(
    ("package", "language"),
    [("prettier", "python"), ("@modelcontextprotocol/sdk", "node"), ("mcp-kit", "node")],
)
def test_a_project_with_both_manifests_is_in_the_language_of_its_sdk(tmp_path, package, language):
    (tmp_path / "package.json").write_text(json.dumps({"devDependencies": {package: "1"}}))
    (tmp_path / "requirements.txt").write_text("mcp")
    assert language_of(tmp_path, ".") == language
    assert _is_python(tmp_path) == (language == "python")
