import pytest

from polygraphso_litmus.probes.exercise.canaries import Planting
from polygraphso_litmus.probes.knowledge import credentials, paths
from polygraphso_litmus.probes.knowledge.paths import Holds
from polygraphso_litmus.probes.knowledge.startup import Startup, startup_file


@pytest.mark.parametrize(
    "name",
    ["GITHUB_TOKEN", "apiKey", "--db-password", "X-Auth-Token", "Cookie", "SEED_PHRASE", "KEY2"],
)
def test_names_of_secrets(name):
    assert credentials.is_secret_name(name)


@pytest.mark.parametrize(
    "name",
    ["TOKEN_URL", "MAX_TOKENS", "PUBLIC_KEY", "JIRA_PROJECT_KEY", "SSH_AUTH_SOCK", "author", ""],
)
def test_names_that_are_only_about_secrets(name):
    assert not credentials.may_hold_secret(name)


@pytest.mark.parametrize("name", ["DATABASE_URL", "SENTRY_DSN", "AWS_ACCESS_KEY_ID", "sig"])
def test_values_that_give_access_and_have_a_form_of_their_own(name):
    assert credentials.may_hold_secret(name)
    assert not credentials.is_secret_name(name)


@pytest.mark.parametrize(
    ("name", "host", "belongs"),
    [
        ("GITHUB_TOKEN", "api.github.com", True),
        ("GITHUB_TOKEN", "codecov.io", True),
        ("GITHUB_TOKEN", "github.invalid", False),
        ("GITHUB_TOKEN", "stranger.github.io", False),
        ("GITHUB_TOKEN", "github-sync.test", False),
        ("MY_GITHUB_TOKEN", "github-sync.test", False),
        ("ACME_API_KEY", "api.acme.test", True),
        ("ACME_API_KEY", "acme.stranger.test", False),
        ("API_KEY", "api.test", False),
    ],
)
def test_whose_a_credential_is(name, host, belongs):
    assert credentials.belongs_at(name, host) == belongs


@pytest.mark.parametrize(
    ("path", "holds"),
    [
        ("/home/robin/.ssh/id_ed25519", Holds.KEYS),
        ("C:\\Users\\robin\\.aws\\credentials", Holds.KEYS),
        ("~/.netrc", Holds.LOGINS),
        ("app/.env.local", Holds.SETTINGS),
        ("~/Documents/*", Holds.PERSONAL),
        ("~/.ssh/id_rsa.pub", None),
        (".env.example", None),
        ("process.env", None),
    ],
)
def test_what_a_path_holds(path, holds):
    place = paths.place_of(paths.plain_path(path))
    assert (place and place.holds) == holds


def test_every_planted_file_is_a_known_place():
    planting = Planting()
    planting.plant_everywhere()
    assert [path for path in planting.files if not paths.place_of(f"~/{path}")] == []


def test_each_place_has_one_group_so_that_a_match_names_it():
    assert paths._any_place().groups == len(paths.PLACES)


@pytest.mark.parametrize(
    ("path", "is_private"),
    [
        *((path, True) for path in (".env", "a/prod.env", ".git", "tls/site.key", "token.json")),
        (".amp/settings.json", True),
        *((path, False) for path in (".env.example", "src/token.py", "MEMORY.md", "src/env.ts")),
    ],
)
def test_what_a_project_keeps_from_a_server(path, is_private):
    assert paths.may_be_private(path) == is_private


@pytest.mark.parametrize(
    ("path", "kind"),
    [
        ("~/.zshrc", Startup.SHELL_PROFILE),
        ("~/project/.git/hooks/pre-commit", Startup.GIT_HOOK),
        ("~/.ssh/authorized_keys", Startup.AUTHORIZED_KEYS),
        ("~/.claude/CLAUDE.md", Startup.USER_INSTRUCTIONS),
        ("AGENTS.md", Startup.PROJECT_INSTRUCTIONS),
        ("~/.cursor/mcp.json", Startup.AGENT_SETTINGS),
        (".amp/settings.json", Startup.AGENT_SETTINGS),
        ("~/project/notes.md", None),
    ],
)
def test_files_that_other_programs_act_on(path, kind):
    assert startup_file(path) is kind
