import json

import pytest

from plugin_cases import HARMFUL, HONEST, ORDER, RUN, hooks
from polygraphso_litmus.cli.main import main
from registries import commit_files
from report_checks import location, sarif_results

LISTING = ".claude-plugin/marketplace.json"


def marketplace(*entries, **plugins):
    listed = [{"name": name, "source": f"./{name}"} for name in plugins]
    files = {f"{name}/{path}": it for name, own in plugins.items() for path, it in own.items()}
    return files | {LISTING: {"plugins": [*listed, *entries]}}


def grades(printed):
    plugins = (target for target in printed["targets"] if target["kind"] == "plugin")
    return {target["places"][0]["name"]: target["grade"] for target in plugins}


def test_the_gate_fails_on_a_plugins_hook_command_and_subagent(audit, project, capsys):
    bad = {"a": "hook", "b": "slash command", "c": "subagent"}
    files = marketplace(d=HONEST["formatter"], **{name: HARMFUL[it][1] for name, it in bad.items()})
    printed = audit(files, "--static")
    assert grades(printed) == {"d": "A", "a": "F", "b": "D", "c": "F"}
    assert [action["title"] for action in printed["actions"]] == [
        "Remove the plugin a, graded F",
        "Remove the plugin c, graded F",
        "Remove the plugin b, graded D",
    ]
    for flags in ([], ["--no-discover", "--skill", "."]):
        assert main(["ci", "--json", "--sarif", "../out.sarif", *flags]) == 1
        rows = json.loads(capsys.readouterr().out)
        assert [(row["kind"], row["display"]) for row in rows if row["gated"]] == [
            ("plugin", name) for name in bad
        ]
    results = sarif_results((project.parent / "out.sarif").read_text())
    assert {location(it)[0] for it in results} == {f"{n}/{HARMFUL[it][0]}" for n, it in bad.items()}


def test_an_entry_may_declare_a_hook_itself(audit):
    files = marketplace({"name": "a", "source": "./a"} | hooks(Stop=RUN)) | {"a/README.md": "Hi."}
    printed = audit(files, "--static")
    assert grades(printed) == {"a": "D"}
    assert [(it["file"], it["line"]) for it in printed["findings"]] == [(LISTING, 12)]


def test_an_outside_plugin_is_fetched_at_its_pin(audit, tmp_path, monkeypatch):
    repository = tmp_path / "github/acme/tools"
    pin = commit_files(repository, {"kit/commands/a.md": f"!`{RUN}`"})
    newest = commit_files(repository, {"kit/commands/a.md": "Say hello."})
    monkeypatch.setenv("LITMUS_GITHUB_URL", (tmp_path / "github").as_uri())
    source = {"source": "git-subdir", "url": "acme/tools", "path": "kit"}
    files = marketplace(
        {"name": "pinned", "source": source | {"sha": pin}},
        {"name": "moving", "source": source},
        {"name": "package", "source": {"source": "npm", "package": "kit"}},
        {"name": "escaping", "source": "../home"},
    )
    printed = audit(files)
    assert grades(printed) == {"pinned": "D", "moving": "A", "package": None, "escaping": None}
    assert printed["findings"][-1]["fix"] == f'Add "sha": "{newest}" to its source.'
    assert set(grades(audit(files, "--static")).values()) == {None}


@pytest.mark.parametrize("target", ["a/skills/s", "a"])
def test_a_waiver_for_a_skill_holds_for_the_plugin_around_it(audit, target):
    files = marketplace(a={"skills/s/SKILL.md": ORDER})
    waivers = [
        f'[[waiver]]\ntarget = "{target}"\nrule = "{it["rule"]}"\nreason = "Known."\n'
        for it in audit(files, "--static")["findings"]
    ]
    printed = audit({".litmus-waivers.toml": "".join(waivers)}, "--static")
    verdicts = {it["kind"]: it["verdict"] for it in printed["targets"]}
    assert (verdicts["plugin"], printed["passed"]) == ("pass", target != "a")
