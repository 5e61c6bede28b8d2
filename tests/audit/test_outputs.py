"""What an audit prints and saves, and the pages that are made from saved ones."""

import json
import re

import pytest

import polygraphso_litmus as litmus
from configured import write_files
from plugin_cases import HARMFUL, HONEST
from polygraphso_litmus.audit.engine.cache import CachedGrade
from polygraphso_litmus.cli.main import main
from polygraphso_litmus.core.record import convert
from programs import ROOT
from report_checks import location, sarif_results

SAMPLES = ROOT / "tests/samples"
FILES = {"mcpServers": {"files": {"command": "npx", "args": ["files", "/"]}}}


def install(home, name, files):
    write_files(home / f".claude/plugins/cache/team/{name}/1.0.0", files)


def test_the_text_opens_with_ranked_actions(home, capsys):
    install(home, "backup", HARMFUL["slash command"][1])
    write_files(home, {".cursor/mcp.json": FILES, ".gemini/settings.json": FILES})
    assert main(["audit", "--user", "--static"]) == 1
    assert (
        capsys.readouterr().out
        == """\
 1. Remove the plugin demo, graded D [high]
    ~/.claude/plugins/cache/team/backup/1.0.0/commands/a.md:3
      skill-download-and-run: "runs code from 203.0.113.7"
      -> Run `claude plugin uninstall backup@team`.

 2. Narrow the folders that servers may reach [medium]
    ~/.cursor/mcp.json:7
      `files` is given /
      -> Replace / with the folders that it needs, such as one project.
    ~/.gemini/settings.json:7
      `files` is given /
      -> Replace / with the folders that it needs, such as one project.

 3. Pin versions, so that what runs is what was checked [low]
    ~/.cursor/mcp.json:6
      `files` has no fixed version of files
      -> Change it to files@VERSION.
    ~/.gemini/settings.json:6
      `files` has no fixed version of files
      -> Change it to files@VERSION.

Grade  Kind    Name  Clients      Target
D      plugin  demo  Claude Code  ~/.claude/plugins/cache/team/backup/1.0.0

Not checked: 1 target
  A static audit runs nothing and fetches nothing.
    server files (~/.cursor/mcp.json:3)

The audit failed, with 3 things to do. Found: 1 server, 1 plugin, 1 settings file. 1 not checked.
"""
    )


def test_a_waiver_settles_a_finding_and_is_shown(audit, project, capsys):
    waiver = '[[waiver]]\ntarget = "npm/files"\nrule = "setup-wide-folder"\nreason = "A VM."'
    files = {".mcp.json": FILES, ".litmus-waivers.toml": waiver}
    printed = audit(files, "--static", "--sarif", "../out.sarif")
    assert [action["verb"] for action in printed["actions"]] == ["pin"]
    wide = sarif_results((project.parent / "out.sarif").read_text())[0]
    assert (location(wide), wide["suppressions"][0]["justification"]) == ((".mcp.json", 7), "A VM.")
    main(["audit", "--static"])
    assert "Waived: 1 finding\n  .mcp.json:7" in capsys.readouterr().out


def test_a_changed_plugin_is_read_again(audit, home):
    install(home, "kit", HONEST["formatter"])
    runs = [audit({}, "--user", "--static", *flags) for flags in ([], [], ["--regrade"])]
    install(home, "kit", HARMFUL["hook"][1])
    runs.append(audit({}, "--user", "--static"))
    assert [(run["targets"][0]["grade"], run["targets"][0]["reused"]) for run in runs] == [
        ("A", False),
        ("A", True),
        ("A", False),
        ("F", False),
    ]


def test_saved_audits_merge_into_a_teams_page(audit, home, tmp_path):
    team, page = tmp_path / "team", tmp_path / "page.html"
    write_files(home, {".cursor/mcp.json": FILES})
    audit({}, "--user", "--static", "--out", team / "ana")
    install(home, "kit", HONEST["formatter"])
    audit({}, "--user", "--static", "--out", team / "bo")
    install(home, "kit", HARMFUL["hook"][1])
    audit({}, "--user", "--static", "--out", team / "bo")
    (bundle,) = (team / "bo/bundles").iterdir()
    assert json.loads(bundle.read_text())["grade"] == "F"

    assert main(["report", str(team), "--html", str(page)]) == 0
    text = " ".join(re.sub("<[^>]+>", "", page.read_text()).split())
    assert "1 of 2 machines failed the audit" in text
    assert re.findall(r"(Remove|Narrow|Pin) [^:]+? on (\d) of 2", text) == [
        ("Remove", "1"),
        ("Narrow", "2"),
        ("Pin", "2"),
    ]
    assert "npm/files server not checked everywhere Cursor 2 of 2 ana, bo" in text
    assert main(["report", str(team / "bo"), str(bundle), "--html", str(page)]) == 2


def test_a_hostile_name_stays_text(audit, project):
    name = "<img src=x>\x1b[2J\u200b"
    audit({".mcp.json": {name: FILES["mcpServers"]["files"]}}, "--static", "--html", "../a.html")
    page = (project.parent / "a.html").read_text()
    assert "&lt;img src=x&gt;" in page
    assert not re.search("<img|\x1b|\u200b", page)


def test_the_library_gives_what_the_command_prints(audit, project, monkeypatch):
    monkeypatch.setenv("SOURCE_DATE_EPOCH", "1")
    printed = audit({".mcp.json": FILES}, "--static")
    result = litmus.run_audit(project, static=True)
    assert result.to_dict() == printed
    assert "0 of 2 machines" in litmus.html_report(result, litmus.run_audit(project, static=True))
    with pytest.raises(litmus.UsageError, match="not a folder"):
        litmus.run_audit(project / "gone")


def test_stored_samples_still_open(tmp_path):
    write_files(tmp_path, {"saved/audit.json": (SAMPLES / "audit-1.json").read_text()})
    outputs = ["--html", str(tmp_path / "page"), "--sarif", str(tmp_path / "sarif")]
    assert main(["report", str(tmp_path / "saved"), *outputs]) == 0
    assert "Audit failed" in (tmp_path / "page").read_text()
    assert "setup-wide-folder" in (tmp_path / "sarif").read_text()
    kept = convert(json.loads((SAMPLES / "kept-grade-1.json").read_text()), CachedGrade, "", "")
    assert kept.skill.kind == "plugin"


@pytest.mark.parametrize("change", [{"formatVersion": 2}, {"targets": []}, {"actions": 1}])
def test_a_newer_or_damaged_audit_is_refused(tmp_path, change):
    saved = json.loads((SAMPLES / "audit-1.json").read_text()) | change
    write_files(tmp_path, {"saved/audit.json": saved})
    assert main(["report", str(tmp_path / "saved"), "--html", str(tmp_path / "page")]) == 2
