import pytest

from polygraphso_litmus.probes.launch.client_examples import example_arguments
from polygraphso_litmus.probes.launch.code_reads import variables_read
from polygraphso_litmus.probes.launch.listings import entries


@pytest.mark.parametrize(
    ("text", "required"),
    [
        ("Name | Meaning | Required\n-|-|-\nA_ONE | x | **Yes**\nA_TWO | x | No", ["A_ONE"]),
        ("| Name | Required |\n|-|-|\n| A_ONE | For OAuth |\n| A_TWO | ✓ |", ["A_TWO"]),
        ("| Name | Meaning |\n|-|-|\n| `A_ONE` | Required. Yours |\n| A_TWO | x |", ["A_ONE"]),
        ("- `A_ONE` (required)\n- `A_TWO` (not required)", ["A_ONE"]),
        ("- A_ONE: required for HTTP\n- A_TWO: required if A_ONE is set", []),
        ("### Required\n\n- A_ONE\n- A_TWO (optional)\n\n### More\n- A_THREE", ["A_ONE"]),
        ("**Required:**\nexport A_ONE=x\r\n**Optional:**\r\nexport A_TWO=x", ["A_ONE"]),
        ("## Required for OAuth\n- A_ONE", []),
        ("  -k, --key TEXT  Yours\n                  [required]\n  --log  More", ["--key"]),
        ("Required options:\n  --site <url>\nOther options:\n  --log", ["--site"]),
    ],
)
def test_only_what_is_always_required_is_marked(text, required):
    assert [entry.name for entry in entries(text) if entry.is_required] == required


@pytest.mark.parametrize(
    ("example", "arguments"),
    [
        ('"command": "npx", "args": ["-y", "@acme/desk-mcp@latest", "mcp"]', [["mcp"]]),
        ('"command": "desk-mcp",\n  "args": ["mcp", // Needed\n "-v",]', [["mcp", "-v"]]),
        ('command = "uvx"\nargs = ["--from", "desk-mcp==1.0", "desk", "mcp"]', [["mcp"]]),
        ('"args": ["--directory", "/src/desk-mcp", "run", "desk-mcp", "mcp"]', [["mcp"]]),
        ('"command": "python", "args": ["-m", "desk_mcp", "mcp"]', [["mcp"]]),
        ('"command": "node", "args": ["/src/dist/index.js", "mcp"]', [["mcp"]]),
        ('"command": "npx", "args": ["-y", "desk-mcp"]', []),
        ('"command": "npx", "args": ["-y", "other-mcp", "mcp"]', []),
    ],
)
def test_a_client_example_gives_what_follows_the_servers_name(example, arguments):
    assert list(example_arguments(example, ["acme", "desk-mcp"])) == arguments


@pytest.mark.parametrize(
    ("code", "read"),
    [
        (
            'const {\n A_ONE,\n A_TWO: two = "x",\n A_THREE = "" } = process.env;',
            {"A_ONE": False, "A_TWO": True, "A_THREE": False},
        ),
        ("let{A_ONE:e}=env,{A_TWO}=other", {"A_ONE": False}),
        ("const {A_ONE} = process.env.OTHER_ONE", {"OTHER_ONE": False}),
        ('envOrThrow("A_ONE"); getEnvVar("A_TWO", "x")', {"A_ONE": False, "A_TWO": True}),
        ('@option("--one", envvar="A_ONE")', {"A_ONE": False}),
    ],
)
def test_variables_are_found_however_code_reads_them(code, read):
    assert dict(variables_read(code)) == read
