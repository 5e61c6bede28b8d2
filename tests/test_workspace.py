"""The packaging: one wheel out of seven folders, with exact pins and a working install."""

import json
import os
import subprocess
import sys
import tomllib
import zipfile

import pytest
from packaging.requirements import Requirement

from detection.server_cases import SERVER
from programs import BIN, ROOT


def project(folder):
    return tomllib.loads((folder / "pyproject.toml").read_text())


def test_the_wheel_depends_on_exactly_what_the_members_do():
    members = [project(path.parent) for path in ROOT.glob("packages/*/pyproject.toml")]
    needed = {entry for member in members for entry in member["project"]["dependencies"]}
    outside = {entry for entry in needed if not entry.startswith("polygraphso-litmus")}
    assert set(project(ROOT)["project"]["dependencies"]) == outside


def test_every_dependency_is_pinned():
    root = project(ROOT)
    pinned = {Requirement(pin).name for pin in root["tool"]["uv"]["constraint-dependencies"]}
    wanted = root["project"]["dependencies"] + root["dependency-groups"]["dev"]
    assert {Requirement(entry).name for entry in wanted} <= pinned, "run scripts/pin"


@pytest.mark.sandbox
@pytest.mark.registry
def test_the_built_wheel_grades_a_server_from_outside_the_checkout(tmp_path):
    def uv(*arguments):
        subprocess.run([BIN / "uv", "--quiet", *arguments], cwd=tmp_path, check=True)

    pins = project(ROOT)["tool"]["uv"]["constraint-dependencies"]
    (tmp_path / "pins.txt").write_text("\n".join(pins))
    uv("build", "--out-dir", "dist", ROOT)
    (wheel,) = tmp_path.glob("dist/*.whl")
    uv("venv", "--python", sys.executable, "env")
    uv("pip", "install", "--python", "env", "--constraint", "pins.txt", wheel)
    command = [
        "env/bin/polygraphso-litmus",
        "litmus",
        "--json",
        "--server-arg=needs_a_key_to_start",
    ]
    env = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    bundle = json.loads(subprocess.check_output([*command, SERVER], cwd=tmp_path, env=env))

    assert bundle["grade"] == "A"
    names = zipfile.ZipFile(wheel).namelist()
    assert "polygraphso_litmus/py.typed" in names
    assert any(name.endswith("/Dockerfile") for name in names)
