import pkgutil
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st
from packaging.requirements import Requirement

from polygraphso_litmus.core.errors import UsageError
from polygraphso_litmus.core.options import RunOptions
from polygraphso_litmus.core.refs import REMOTE, TARGET_KINDS, is_exactly_pinned, kind_of
from polygraphso_litmus.probes.staging import kinds
from polygraphso_litmus.probes.staging.kinds import local, module_for, npm
from polygraphso_litmus.probes.staging.requirements import is_index_requirement
from polygraphso_litmus.probes.staging.stage import check_target
from polygraphso_litmus.probes.staging.starts import best_first


@pytest.mark.parametrize(
    ("target", "message"),
    [
        ("npm/acme/notes", "npm/@acme/notes"),
        ("pypi/acme/notes", "Write pypi/notes"),
        ("npm/notes@local.tgz", "names an archive"),
        ("pypi/notes.whl", "names an archive"),
        ("missing/server.py", "There is no file"),
        ("mcp.example.test/mcp", "Put https://"),
        ("localhost:8000", "Put https://"),
        ("notes", "is not a server ref"),
        ("", "is not a server ref"),
        ("/dev/null", "is not a server's entry file"),
    ],
)
def test_a_bad_target_is_refused(target, message):
    with pytest.raises(UsageError, match=message):
        check_target(target, RunOptions())


@pytest.mark.parametrize(
    "entry", ["", "/etc/passwd", "../x", "a/../../x", "a b", "a\\b", "\0", "C:x"]
)
def test_an_entry_stays_inside_the_package(entry):
    with pytest.raises(UsageError, match="--entry"):
        check_target("npm/notes", RunOptions(entry=entry))


@pytest.mark.parametrize("target", ["npm/notes", "pypi/notes", "github/acme/notes"])
@pytest.mark.parametrize(
    "requirement",
    [
        "--index-url=http://example.test",
        "./folder",
        "acme/repo",
        "x @ git+https://example.test/x",
        "x@github:acme/x",
        "x@file:..",
        "x@.",
        "x@x.tgz",
        "x\n-e .",
        "",
    ],
)
def test_an_extra_requirement_can_only_name_a_published_package(target, requirement):
    with pytest.raises(UsageError, match="--with"):
        check_target(target, RunOptions(requirements=[requirement]))


def test_only_an_entry_file_wins_over_a_ref(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "npm" / "notes").mkdir(parents=True)
    (tmp_path / "npm" / "notes.js").touch()

    assert module_for("npm/notes") is npm
    assert module_for("npm/notes.js") is local


def test_every_kind_that_runs_here_has_a_module():
    modules = {module.name for module in pkgutil.iter_modules(kinds.__path__)}
    assert modules == {kind.name for kind in TARGET_KINDS if kind is not REMOTE}


@pytest.mark.parametrize(
    ("target", "kind", "is_exact"),
    [
        ("npm/@acme/notes@1.2.0", "npm", True),
        ("npm/notes@next", "npm", False),
        ("pypi/notes@1.2", "pypi", False),
        (f"github/acme/notes@{'a' * 40}", "github", True),
        ("github/acme/notes@1.2.0", "github", False),
        ("HTTPS://notes.test/mcp@1.2.0", "remote", False),
        ("./npm/notes@1.2.0", "local", False),
    ],
)
def test_a_targets_spelling_gives_its_kind(target, kind, is_exact):
    assert (kind_of(target).name, is_exactly_pinned(target)) == (kind, is_exact)


def test_the_likeliest_bin_comes_first():
    names = ["setup", "notes", "notes-mcp-http", "notes-mcp"]
    ranked = best_first({name: name for name in names}, "notes")
    assert ranked == ["notes-mcp", "notes-mcp-http", "notes", "setup"]


@given(st.text("ab1.-_<>=!~[]@:/; ,*\n", max_size=12))
def test_an_accepted_python_requirement_is_valid_and_has_no_url(text):
    assert not is_index_requirement(text) or Requirement(text).url is None


@given(
    st.sampled_from(["", "npm/", "pypi/"]), st.text(), st.none() | st.text(), st.lists(st.text())
)
def test_any_input_is_accepted_or_a_usage_error(prefix, target, entry, requirements):
    with suppress(UsageError):
        check_target(prefix + target, RunOptions(entry=entry, requirements=requirements))
