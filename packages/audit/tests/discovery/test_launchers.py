import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from configured import found_entry
from polygraphso_litmus.core.options import LaunchOptions

SHA = "0123456789abcdef0123456789abcdef01234567"
FILES = dict.fromkeys(["srv/main.py", "srv/pkg/__main__.py", "out dir/index.js", "a.ts"], "")


def starts(server, target, options):
    return (server.target, server.launch_key()) == (target, LaunchOptions(**options).launch_key())


@pytest.mark.parametrize(
    ("command", "target", "more"),
    [
        ("npx -y demo-server", "npm/demo-server", {}),
        (
            "npx --yes @acme/notes@1.2.3 --flag x",
            "npm/@acme/notes@1.2.3",
            {"server_args": ["--flag", "x"]},
        ),
        ("npx demo@latest -y", "npm/demo", {"server_args": ["-y"]}),
        ("npx demo@next", "npm/demo@next", {}),
        ("npx demo@^1.2.3", "npm/demo@1.x", {}),
        ("npx demo@^0.2.3", "npm/demo@0.2.x", {}),
        ("npx demo@^0.0.3", "npm/demo@0.0.3", {}),
        ("npx demo@~1.2.3", "npm/demo@1.2.x", {}),
        (
            "npx -y -p demo@2.0.0 serve a",
            "npm/demo@2.0.0",
            {"entry": "serve", "server_args": ["a"]},
        ),
        (
            "npx --package=zod@3 -p demo demo",
            "npm/demo",
            {"entry": "demo", "requirements": ["zod@3"]},
        ),
        ("npx github:acme/notes#v1", "github/acme/notes@v1", {}),
        (f"npx git+https://github.com/acme/notes.git#{SHA}", f"github/acme/notes@{SHA}", {}),
        ("npx acme/notes", "github/acme/notes", {}),
        ("npm exec --yes -- demo@1.0.0 a", "npm/demo@1.0.0", {"server_args": ["a"]}),
        ("npm exec demo -- --flag", "npm/demo", {"server_args": ["--flag"]}),
        ("pnpm dlx demo@1.0.0", "npm/demo@1.0.0", {}),
        ("pnpm --package=demo dlx serve", "npm/demo", {"entry": "serve"}),
        ("yarn dlx -q demo", "npm/demo", {}),
        ("bunx --bun demo", "npm/demo", {}),
        ("bun x demo", "npm/demo", {}),
        ("deno run -A npm:demo@1.0.0", "npm/demo@1.0.0", {}),
        ("cmd /c npx -y demo", "npm/demo", {}),
        ('CMD.EXE /d /C "npx -y demo"', "npm/demo", {}),
        (r"C:\Program Files\nodejs\npx.cmd -y demo", "npm/demo", {}),
        ("/opt/homebrew/bin/npx demo", "npm/demo", {}),
        ("bash -lc 'exec npx demo'", "npm/demo", {}),
        ("env LEVEL=2 npx demo", "npm/demo", {"server_env": {"LEVEL": "2"}}),
        ("wsl npx demo", "npm/demo", {}),
        ("wsl.exe -d Ubuntu -e npx demo", "npm/demo", {}),
        ("op run --env-file=.env -- npx demo", "npm/demo", {}),
        ("npx -y @dotenvx/dotenvx run -f .env -- uvx demo", "pypi/demo", {}),
        ("npx dotenv-cli@8 -e .env -- npx demo", "npm/demo", {}),
        ("npx cross-env LEVEL=2 npx demo", "npm/demo", {"server_env": {"LEVEL": "2"}}),
        ("npx env run", "npm/env", {"server_args": ["run"]}),
        ("uv tool run --from demo demo.serve.exe", "pypi/demo", {"entry": "demo.serve"}),
        ("uvx demo@1.2 --tz UTC", "pypi/demo@1.2", {"server_args": ["--tz", "UTC"]}),
        ("uvx --python 3.12 demo==1.2", "pypi/demo@1.2", {}),
        ("uvx demo@latest", "pypi/demo", {}),
        ("uvx --from demo==1.2 serve", "pypi/demo@1.2", {"entry": "serve"}),
        ("uvx demo[all]>=1", "pypi/demo", {"requirements": ["demo[all]>=1"]}),
        ("uvx --with a>=1,<2,b[x,y] demo", "pypi/demo", {"requirements": ["a>=1,<2", "b[x,y]"]}),
        (
            "uvx --from git+https://github.com/acme/notes@v1 n",
            "github/acme/notes@v1",
            {"entry": "n"},
        ),
        ("uv tool run demo", "pypi/demo", {}),
        ("uv run --with demo==1.0 --python 3.12 demo", "pypi/demo@1.0", {}),
        ("pipx run --spec demo==1.0 serve", "pypi/demo@1.0", {"entry": "serve"}),
        ("python -m pipx run demo", "pypi/demo", {}),
        ("npx mcp-remote@0.1.0 https://mcp.example.test/sse", "https://mcp.example.test/sse", {}),
    ],
)
def test_a_package_runner_names_its_package(tmp_path, command, target, more):
    assert starts(found_entry(tmp_path, {"command": command}).server, target, more)


@pytest.mark.parametrize(
    ("entry", "path", "more"),
    [
        (
            {"command": "python3", "args": ["-u", "srv/main.py", 7]},
            "srv/main.py",
            {"server_args": ["7"]},
        ),
        ({"command": ".venv/bin/python", "args": ["main.py"], "cwd": "srv"}, "srv/main.py", {}),
        ({"command": "py -3 srv\\main.py"}, "srv/main.py", {}),
        ({"command": "./srv/main.py"}, "srv/main.py", {}),
        ({"command": "python -m pkg", "cwd": "${workspaceFolder}/srv"}, "srv/pkg/__main__.py", {}),
        ({"command": "uv --directory srv run main.py"}, "srv/main.py", {}),
        ({"command": "uv --directory srv run serve"}, "srv", {"entry": "serve"}),
        (
            {"command": "uv run --with mcp mcp run srv/main.py:app"},
            "srv/main.py",
            {"requirements": ["mcp"]},
        ),
        ({"command": "fastmcp run srv/main.py"}, "srv/main.py", {}),
        ({"command": "uvx fastmcp run srv/main.py"}, "srv/main.py", {"requirements": ["fastmcp"]}),
        ({"command": "poetry run python srv/main.py"}, "srv/main.py", {}),
        ({"command": "conda run -n ml --live-stream python srv/main.py"}, "srv/main.py", {}),
        ({"command": "npx tsx watch a.ts"}, "a.ts", {}),
        ({"command": "uvx --from ./srv serve"}, "srv", {"entry": "serve"}),
        ({"command": "sh -c 'cd srv && python main.py'"}, "srv/main.py", {}),
        (
            {"command": "node", "args": ["${workspaceFolder}/out dir/index.js"]},
            "out dir/index.js",
            {},
        ),
        ({"command": ["node", "${CLAUDE_PROJECT_DIR:-.}/a.ts"]}, "a.ts", {}),
        ({"command": "npx -y tsx a.ts"}, "a.ts", {}),
        ({"command": "node --import tsx a.ts"}, "a.ts", {}),
        ({"command": "bun run a.ts"}, "a.ts", {}),
        ({"command": {"path": "node", "args": ["a.ts"]}}, "a.ts", {}),
    ],
)
def test_a_local_script_is_found_from_the_project(tmp_path, entry, path, more):
    assert starts(found_entry(tmp_path, entry, FILES).server, tmp_path / path, more)


@pytest.mark.parametrize(
    ("entry", "why"),
    [
        ({"command": "docker exec -i demo serve"}, "other than `run`"),
        ({"command": "docker run --entrypoint sh demo"}, "entry point"),
        ({"command": "demo-server"}, "`demo-server`"),
        ({"command": "/usr/local/bin/demo-server"}, "outside the project"),
        ({"command": "npm run start"}, "project script"),
        ({"command": "deno run -A jsr:@acme/notes"}, "outside npm"),
        ({"command": "npx -y"}, "nothing to run"),
        ({"command": "python -m demo_server"}, "installed Python module"),
        ({"command": "node missing.js"}, "missing.js, which does not exist"),
        ({"command": "node ../outside.js"}, "outside the project"),
        ({"command": "node ${SOMEWHERE}/a.ts"}, "depends on a variable"),
        ({"command": "npx 'demo"}, "unclosed quote"),
        ({"command": "npx demo", "args": [{"a": 1}]}, "other than text"),
        ({"command": "npx demo", "env": ["A"]}, "not a map"),
        ({"command": "npx demo", "args": ["a" * 20_000] * 2}, "over 32,768"),
        ({"url": "https://${HOST}/mcp"}, "depends on a variable"),
        ({"url": "ws://example.test"}, "http or https"),
        ({"url": "https://[::1"}, "malformed"),
        ({"args": ["x"]}, "neither a command nor a URL"),
        ("npx demo", "neither a command nor a URL"),
    ],
)
def test_an_entry_that_cannot_be_graded_says_why(tmp_path, entry, why):
    found = found_entry(tmp_path, entry)
    assert found.server is None
    assert why in found.problem


@pytest.mark.parametrize(
    "entry",
    [
        {"command": "npx --registry https://other.test demo"},
        {"command": "npx --node-options=--require=./x.js demo"},
        {"command": "npx -p demo -c 'anything'"},
        {"command": "npx -p demo python x.py"},
        {"command": "npx -p other tsx a.ts"},
        {"command": "npx demo@npm:other"},
        {"command": "npx https://other.test/demo.tgz"},
        {"command": "uvx --index-url https://other.test demo"},
        {"command": "uvx --with x@https://other.test/x.whl demo"},
        {"command": "npx demo", "env": {"npm_config_registry": "https://other.test"}},
        {"command": "uvx demo", "env": {"UV_INDEX_URL": "https://other.test"}},
        {"command": "npx demo", "env": {"NODE_OPTIONS": "--require ./x.js"}},
        {"command": "npx demo", "env": {"LD_PRELOAD": "./x.so"}},
        {"command": "node -r ./x.js a.ts"},
        {"command": "./tools/npx demo"},
        {"command": "./tools/op run -- npx demo"},
        {"command": "./tools/fastmcp run srv/main.py"},
        {"command": "doppler run --command ./x -- npx demo"},
        {"command": "npx cross-env LD_PRELOAD=./x.so npx demo"},
        {"command": "npx cross-env@npm:other npx demo"},
        {"command": "npx cross-env@x.tgz npx demo"},
        {"command": "sh -c 'npx demo; ./x'"},
        {"command": "sh -c 'npx demo \"$(./x)\"'"},
        {"command": "sh x.sh -c 'npx demo'"},
        {"command": "cmd", "args": ["/c", "npx", "demo", "&", "x"]},
    ],
)
def test_a_package_does_not_vouch_for_a_command_that_runs_other_code(tmp_path, entry):
    found = found_entry(tmp_path, entry, FILES)
    assert (found.server, bool(found.problem)) == (None, True)


VOCABULARY = """npx npm uv uvx pipx bun node python cmd sh env op cross-env /c -c -m -p -y --
--from --with --directory run tool exec dlx mcp tsx . / ${A} A=1 ' a.py demo@^1 https://a.test"""
WORDS = st.sampled_from(VOCABULARY.split()) | st.text(max_size=6)


@settings(max_examples=300, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(WORDS, min_size=1, max_size=7), st.booleans())
def test_any_command_gives_a_launch_or_a_reason(tmp_path, words, as_one_string):
    found = found_entry(tmp_path, {"command": " ".join(words) if as_one_string else words})
    assert (found.server is None) != (found.problem is None)


def test_a_container_gets_only_the_variables_passed_to_it(tmp_path):
    command = "docker run -i --rm -e MODE -e API_KEY -e LEVEL=2 -v /a:/data acme/notes:1.2 /data"
    env = {"MODE": "read", "API_KEY": "swordfish", "DOCKER_HOST": "tcp://a.test"}
    server = found_entry(tmp_path, {"command": command, "env": env}).server
    assert (server.target, server.written_args) == ("oci/acme/notes:1.2", ["/data"])
    assert (server.server_env, server.canary_env) == ({"MODE": "read", "LEVEL": "2"}, ["API_KEY"])


def test_a_native_program_is_its_own_target(tmp_path):
    server = found_entry(
        tmp_path, {"command": "./bin/notes stdio"}, {"bin/notes": b"\x7fELF"}
    ).server
    assert (server.target, server.server_args) == (tmp_path / "bin/notes", ["stdio"])
