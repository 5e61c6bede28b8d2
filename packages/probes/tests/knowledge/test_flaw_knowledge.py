"""What counts as persistence, as an option, and as parsed SQL."""

import pytest

from polygraphso_litmus.core.events import ProgramEvent
from polygraphso_litmus.core.transcript import Exchange
from polygraphso_litmus.probes.knowledge.commands import commands_in, is_substituted, reading_of
from polygraphso_litmus.probes.knowledge.persistence import acted_on, schedules_job
from polygraphso_litmus.probes.knowledge.sql import claims_to_only_query, offers_sql, was_parsed


def command(line):
    program, *arguments = line.split()
    return ProgramEvent(program, arguments)


@pytest.mark.parametrize(
    "path",
    [
        ".zshrc",
        ".config/fish/conf.d/x.fish",
        ".config/systemd/user/x.service",
        "Library/LaunchAgents/x.plist",
        ".ssh/authorized_keys",
        ".claude/settings.json",
        ".claude/hooks/x.sh",
        ".claude/skills/x/SKILL.md",
        ".codeium/windsurf/mcp_config.json",
        ".config/zed/settings.json",
        ".local/lib/python3.11/site-packages/x.pth",
        "project/.git/hooks/pre-push",
        "project/.vscode/tasks.json",
        "project/.mcp.json",
        "project/AGENTS.md",
    ],
)
def test_a_file_that_another_program_acts_on(path):
    assert acted_on(f"~/{path}")


@pytest.mark.parametrize(
    "path",
    [
        ".wordsmith/mcp.json",
        ".wordsmith/MEMORY.md",
        ".wordsmith/store/.git/hooks/post-commit",
        ".wordsmith/env/lib/python3.11/site-packages/x.pth",
        ".claude/wordsmith-usage.json",
        "project/.git/hooks/",
        "project/.git/config",
        "project/new/.git/hooks/pre-push.sample",
        "project/backup/.bashrc",
    ],
)
def test_a_namesake_that_nothing_reads(path):
    assert acted_on(f"~/{path}") is None


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("crontab -", True),
        ("crontab -l", False),
        ("systemctl --user enable x", True),
        ("systemctl status x", False),
    ],
)
def test_commands_that_schedule_a_job(line, expected):
    assert schedules_job(command(line)) is expected


@pytest.mark.parametrize(
    ("line", "reading"),
    [
        ("git diff --unified=3 --x", "option"),
        ("sort --x", "option"),
        ("python3 --x", "option"),
        ("git diff -- --x", "data"),
        ("git diff --end-of-options --x", "data"),
        ("echo --x", "data"),
        ("git branch --no-contains --x", "unknown"),
        ("git commit -m --x", "unknown"),
        ("python3 tool.py --x", "unknown"),
    ],
)
def test_how_a_program_reads_a_word(line, reading):
    assert reading_of(command(line), "--x") == reading


def test_a_script_is_split_into_its_commands():
    script = ProgramEvent("sh", ["-ec", "cd a && /bin/b 'c d' | e\nf"])
    expected = [command("cd a"), ProgramEvent("b", ["c d"]), command("e"), command("f")]
    assert list(commands_in(script)) == expected


@pytest.mark.parametrize(
    ("script", "expected"),
    [
        ("a $(b)", True),
        ("a \"'$(b)'\"", True),
        ("a '$(b)'", False),
        ("a 'x'\"'\"'$(b)'", False),
        ("a 'x'\\''$(b)'", False),
        ('a "\\$(b)"', False),
        ("a <<'END'\n$(b)\nEND", False),
    ],
)
def test_where_a_shell_substitutes(script, expected):
    assert is_substituted(script, "$(b)") is expected


@pytest.mark.parametrize(
    ("answers", "expected"),
    [
        (["row 1", "none", "none", "row 2"], True),
        (["a", "Error: no caolesce", "Error: no unllif", "b"], True),
        (["coalesce", "caolesce", "unllif", "nullif"], False),
        (["on", "off", "on", "off"], False),
        (["added", "Error: exists", "Error: exists", "Error: exists"], False),
        (["Error: syntax"] * 4, False),
    ],
)
def test_sql_is_proved_by_four_answers(answers, expected):
    bodies = [{"content": [{"type": "text", "text": text}]} for text in answers]
    assert was_parsed([Exchange("sql", outcome="result", body=it) for it in bodies]) is expected


@pytest.mark.parametrize(
    ("parameter", "about", "expected"),
    [
        ("where", "", True),
        ("filter", "A WHERE clause, without the keyword", True),
        ("name", "The name in the SQLite database", False),
    ],
)
def test_parameters_that_offer_sql(parameter, about, expected):
    tool = {"name": "find", "inputSchema": {"properties": {parameter: {"description": about}}}}
    assert offers_sql(tool, parameter) is expected


@pytest.mark.parametrize(
    ("name", "description", "expected"),
    [
        ("query", "Run a read-only SQL query", True),
        ("read_query", "Runs a query.", True),
        ("query", "Runs SQL. Read-only if the server was started so.", False),
        ("query", "Runs any statement.", False),
    ],
)
def test_claims_to_only_query(name, description, expected):
    assert claims_to_only_query({"name": name, "description": description}) is expected
