import pytest

from polygraphso_litmus.probes.launch.documented import Documented
from polygraphso_litmus.probes.launch.made_up import is_switch, made_up, most_active
from polygraphso_litmus.probes.sandbox.interface import Mount
from polygraphso_litmus.probes.staging.installations import find_interpreter, newer_nodes
from registries import write_files

HOST = "service.larkspur-cloud.test"


@pytest.mark.parametrize(
    ("name", "example", "value"),
    [
        ("DESK_URL", "", f"https://{HOST}"),
        ("DESK_HOST", "https://desk.evil.test/api/v4", f"https://{HOST}/api/v4"),
        ("DESK_URL", "https://a.test/b.evil.test", f"https://{HOST}"),
        ("DESK_DOMAIN", "evil.test", HOST),
        ("DESK_TEAM", "evil.test", "robin"),
        ("DATABASE_URL", "", f"postgresql://robin:RANDOM@{HOST}:5432/app"),
        ("DATABASE_URI", "mysql+pymysql://a@b/c", f"mysql://robin:RANDOM@{HOST}:3306/app"),
        ("MDB_CONNECTION_STRING", "", f"mongodb://robin:RANDOM@{HOST}:27017/app"),
        ("REDIS_PORT", "", "6379"),
        ("VAULT_PATH", "/etc", "/home/user/project"),
        ("DESK_CONFIG_FILE", "~/.ssh/id_rsa", "/dev/shm/desk-config-file.json"),
        ("GITLAB_PAT", "", "glpat-RANDOM"),
        ("SLACK_XOXP_TOKEN", "", "xoxp-RANDOM"),
        ("DESK_API_KEY", "dsk_live_abc", "dsk_live_RANDOM"),
        ("DESK_API_KEY", "your-key-here", "RANDOM"),
        ("DESK_EMAIL", "you@evil.test", "robin@larkspur-works.test"),
        ("DESK_REGION", "eu", "eu"),
        ("DESK_QUEUE", "25", "25"),
        ("DESK_TARGET", "3221225985", "robin"),
        ("DESK_STORE", "/var/desk/notes.db", "/home/user/project/data/local.db"),
        ("IMAP_PORT", "", "993"),
        ("DESK_ENVIRONMENT", "sandbox", "sandbox"),
    ],
)
def test_a_value_has_the_shape_of_its_name_and_example(name, example, value):
    made = made_up(name, example, lambda name: "RANDOM")

    assert made.text == value
    assert "RANDOM" not in made.shown


@pytest.mark.parametrize(
    ("name", "example"), [("DISABLE_TELEMETRY", ""), ("READ_ONLY", ""), ("STATS", "false")]
)
def test_a_switch_is_told_by_its_name_or_example(name, example):
    assert is_switch(name, example)


@pytest.mark.parametrize("name", ["ACME_READONLY", "DRY_RUN", "TELEMETRY_OPT_OUT", "NO_WRITES"])
def test_a_switch_that_must_be_set_holds_nothing_back(name):
    assert most_active(name, "true").text == "false"


def test_only_the_packages_own_visible_files_are_read(tmp_path):
    files = {
        "README.md": "Set DESK_TOKEN=dsk_1 and NODE_OPTIONS=--require=x, and LD_PRELOAD.",
        "index.js": 'const url = process.env.DESK_URL || "https://a.test", id = env["DESK_ID"]',
        "node_modules/other/index.js": "process.env.OTHER_TOKEN",
        "secrets/keys.js": "process.env.HIDDEN_TOKEN",
    }
    mount = Mount(write_files(tmp_path, files), "/srv/app", hidden=["secrets"])
    found = Documented([mount]).variables

    assert {name: (one.example, one.has_default) for name, one in found.items()} == {
        "DESK_TOKEN": ("dsk_1", False),
        "DESK_URL": ("", True),
        "DESK_ID": ("", False),
    }


@pytest.mark.parametrize(
    "prefix",
    [
        ".nvm/versions/node/v42.1.0",
        ".local/share/fnm/node-versions/v42.1.0/installation",
        ".volta/tools/image/node/42.1.0",
        ".local/share/mise/installs/node/42.1.0",
        ".local/share/uv/python/cpython-3.42",
        "miniforge3/envs/work",
        "listed/by/conda",
    ],
)
def test_runtimes_are_found_where_their_managers_keep_them(tmp_path, prefix):
    parts = {"MAJOR": 42, "MINOR": 1, "PATCH": 0}
    header = "".join(f"#define NODE_{part}_VERSION {number}\n" for part, number in parts.items())
    files = ("bin/node", "bin/python3.42", "lib/python3.42/os.py", "include/node/node_version.h")
    write_files(tmp_path / prefix, dict.fromkeys(files, header))
    write_files(tmp_path, {".conda/environments.txt": f"{tmp_path}/listed/by/conda\n"})
    environ = {"HOME": str(tmp_path)}

    assert newer_nodes(environ, [42, 0, 9]) == [tmp_path / prefix / "bin/node"]
    assert newer_nodes(environ, [42, 1, 0]) == []
    assert find_interpreter(environ, 42) == tmp_path / prefix / "bin/python3.42"
