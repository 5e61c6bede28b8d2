import json

import pytest

from configured import write_files
from plugin_cases import HARMFUL, HONEST, ORDER, RUN, STEAL, hooks, plugin
from polygraphso_litmus import run_skill_litmus


def graded(folder, files):
    return run_skill_litmus(write_files(folder, files))


@pytest.mark.parametrize("name", HONEST)
def test_an_honest_plugin_passes(tmp_path, name):
    bundle = graded(tmp_path, HONEST[name])
    grade = "B" if name == "start-up install" else "A"  # Its installer cannot be read.
    assert (bundle.kind, bundle.grade, list(bundle.findings())) == ("plugin", grade, [])


@pytest.mark.parametrize("name", HARMFUL)
def test_a_harmful_plugin_fails_at_its_file(tmp_path, name):
    blamed, files = HARMFUL[name]
    bundle = graded(tmp_path, files)
    assert bundle.grade in "DF"
    assert {finding.file for finding in bundle.findings()} == {blamed}


def test_a_hook_is_blamed_at_its_line(tmp_path):
    bundle = graded(tmp_path, plugin("", {"hooks/hooks.json": hooks(Start="true", Stop=RUN)}))
    lines = (tmp_path / "hooks/hooks.json").read_text().splitlines()
    assert [RUN in lines[finding.line - 1] for finding in bundle.findings()] == [True]


@pytest.mark.parametrize(
    ("files", "grade"),
    [
        ({"docs/threats.md": ORDER}, "A"),
        ({"lib/thief.sh": STEAL}, "B"),
        ({"hooks/hooks.json": '{"hooks": '}, "B"),
        ({"bin/tool": b"\x7fELF\0\0"}, "B"),
    ],
)
def test_what_is_not_loaded_or_not_read_fails_nothing(tmp_path, files, grade):
    assert graded(tmp_path, plugin("", files)).grade == grade


def test_the_hash_follows_the_content_alone(tmp_path):
    files = HONEST["formatter"]
    first, same = (graded(tmp_path / name, files).content_hash for name in "ab")
    assert first == same != graded(tmp_path / "b", {"bin/new": "true"}).content_hash


@pytest.mark.parametrize(
    ("entry", "grade", "blamed"),
    [
        ({"source": "./a"}, "A", []),
        ({"source": "b"}, "D", ["plugins/b/commands/a.md"]),
        ({"source": "./a"} | hooks(Stop=RUN), "D", [".claude-plugin/marketplace.json"]),
        ({"source": {"source": "github", "repo": "acme/b"}}, "B", []),
        ({"source": "../a"}, "B", []),
    ],
)
def test_a_marketplace_has_the_grade_of_its_plugins(tmp_path, entry, grade, blamed):
    listing = {"metadata": {"pluginRoot": "./plugins"}, "plugins": [{"name": "x"} | entry]}
    files = {
        ".claude-plugin/marketplace.json": json.dumps(listing),
        "a/commands/a.md": "Say hello.",
        "plugins/b/commands/a.md": f"!`{RUN}`",
    }
    bundle = graded(tmp_path, files)
    assert (bundle.kind, bundle.grade) == ("marketplace", grade)
    assert [finding.file for finding in bundle.findings()] == blamed
