"""litmus grades its own MCP server as it would anyone's: fetched, built and run in the sandbox."""

import json
import shutil

import pytest

from programs import ROOT, run
from registries import commit_files


@pytest.mark.sandbox
@pytest.mark.registry
def test_our_own_server_gets_an_a(tmp_path):
    repository = tmp_path / "github" / "example" / "litmus"
    skipped = shutil.ignore_patterns("__pycache__", "tests")
    shutil.copytree(ROOT / "packages", repository / "packages", ignore=skipped)
    names = ("pyproject.toml", "README.md", "LICENSE")
    commit_files(repository, {name: (ROOT / name).read_text(encoding="utf-8") for name in names})
    env = {
        "LITMUS_GITHUB_URL": (tmp_path / "github").as_uri(),
        "LITMUS_CACHE_DIR": str(tmp_path / "cache"),
    }
    result = run("litmus", "github/example/litmus", "--json", env=env)
    assert result.returncode == 0, result.stderr or result.stdout
    bundle = json.loads(result.stdout)
    assert (bundle["grade"], len(bundle["toolDefs"])) == ("A", 8), bundle["gradeRationale"]
    contacted = {contact["host"]: contact["basis"] for contact in bundle["hosts"]}
    assert contacted["polygraph.so"] == contacted["mainnet.base.org"] == "declared"
