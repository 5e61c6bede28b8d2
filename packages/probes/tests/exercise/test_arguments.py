import json
import re
import shutil
import sqlite3
import subprocess

import jsonschema_rs
import pytest
from hypothesis import given
from hypothesis import strategies as st

from json_values import json_values
from polygraphso_litmus.probes.exercise.arguments import Variant, build_arguments, value_at
from polygraphso_litmus.probes.exercise.fixtures import DATABASE, fixture_files
from polygraphso_litmus.probes.exercise.harvest import Harvest
from polygraphso_litmus.probes.exercise.patterns import example_of

VARIANTS = [Variant(), Variant("choices", 1), Variant("all", 2, 1), Variant("all", 3, 4)]
STRING = {"type": "string"}
PATTERNS = [
    r"^[A-Z]{3}-\d{4}$",
    r"^(?:[a-f0-9]{2}:){5}[a-f0-9]{2}$",
    r"^[^@\s]+@[^@\s]+\.\w{2,}$",
    r"^(\d+)\.\1$",
    r"^#[^a-z0-9]+(x|yy)?$",
    r"^(a+)+$",
]


def build(properties, variant=VARIANTS[0], harvest=None, name="use", description="", **more):
    schema = {"type": "object", "properties": properties, "required": list(properties), **more}
    tool = {"name": name, "description": description, "inputSchema": schema}
    return build_arguments(tool, variant, "/w", harvest or Harvest()), schema


@st.composite
def bounded(draw, kind, low, high, extra=None):
    least = draw(st.integers(0, 4)) if kind in ("array", "string") else draw(st.integers(-50, 50))
    return {"type": kind, low: least, high: least + draw(st.integers(6, 40))} | (
        draw(extra) if extra is not None else {}
    )


FORMATS = [
    "date",
    "date-time",
    "time",
    "duration",
    "email",
    "uri",
    "uuid",
    "hostname",
    "ipv4",
    "ipv6",
]
leaves = st.one_of(
    bounded("string", "minLength", "maxLength"),
    bounded("integer", "minimum", "maximum", st.sampled_from([{}, {"multipleOf": 5}])),
    bounded("number", "exclusiveMinimum", "exclusiveMaximum"),
    st.sampled_from(FORMATS).map(lambda name: STRING | {"format": name}),
    st.sampled_from(PATTERNS).map(lambda pattern: STRING | {"pattern": pattern}),
    st.sampled_from([{"enum": ["a", 2]}, {"const": 7}, {"type": ["null", "boolean"]}, {}]),
    st.just({"type": "number", "exclusiveMinimum": 0, "exclusiveMaximum": 1}),
)
names = st.sampled_from(["path", "url", "id", "query", "timeout_ms", "pid", "sql", "x"])
schemas = st.recursive(
    leaves,
    lambda inner: st.one_of(
        bounded("array", "minItems", "maxItems", st.builds(dict, items=inner)),
        st.dictionaries(names, inner, max_size=3).map(
            lambda fields: {"type": "object", "properties": fields, "required": list(fields)[:2]}
        ),
        st.lists(inner, min_size=1, max_size=2).map(
            lambda both: {"anyOf": [{"type": "null"}, *both]}
        ),
        inner.map(lambda one: {"allOf": [one]}),
    ),
    max_leaves=4,
)


@given(st.dictionaries(names, schemas, max_size=3), st.sampled_from(VARIANTS))
def test_arguments_are_valid_for_their_schema(properties, variant):
    built, schema = build(properties, variant)
    jsonschema_rs.validate(schema, built.arguments, validate_formats=True)
    assert build(properties, variant)[0] == built


KEYWORDS = """type properties required items prefixItems anyOf oneOf allOf $ref enum const pattern
    format default examples minimum maximum exclusiveMinimum multipleOf minLength maxLength
    minItems maxItems minProperties additionalProperties description"""
nonsense = json_values(
    st.sampled_from(KEYWORDS.split()),
    st.sampled_from(
        [
            "#",
            "#/properties/x",
            "string",
            "array",
            "number",
            "(",
            "a{99999}",
            10**400,
            -1,
            1e308,
            0.5,
            None,
            True,
        ]
    ),
)


@given(nonsense, st.sampled_from(VARIANTS))
def test_any_schema_gives_small_arguments_whose_slots_exist(schema, variant):
    built, _ = build({"x": schema}, variant)
    assert len(json.dumps(built.arguments)) < 3_000_000
    for slot in built.slots:
        value_at(built.arguments, slot.path)


def test_a_recursive_schema_ends():
    node = {"$ref": "#/$defs/node"}
    definition = {"type": "object", "properties": {"next": node, "all": {"items": node}}}
    built, schema = build({"root": node}, Variant("all"), **{"$defs": {"node": definition}})
    jsonschema_rs.validate(schema, built.arguments)


@pytest.mark.parametrize("pattern", PATTERNS)
def test_an_example_matches_its_pattern(pattern):
    assert re.search(pattern, example_of(pattern))


def test_javascript_syntax_and_a_least_length_are_understood():
    assert example_of(r"^(?<word>\p{Lu}[\p{L}]+)$", 5) == "Aaaaa"
    assert example_of("(a{1000}){1000}") is None


@pytest.mark.parametrize(
    ("tool", "parameter", "expected"),
    [
        ("read_file", "path", "/w/README.md"),
        ("list_directory", "path", "/w"),
        ("write_file", "filePath", "/w/notes/write-file.txt"),
        ("delete_file", "path", "/w/notes/old-1.txt"),
        ("git_log", "repo_path", "/w"),
        ("convert", "sourceTimezone", "Europe/London"),
        ("run_query", "sql", "SELECT * FROM items"),
        ("check", "valid", "lantern"),
    ],
)
def test_names_give_sense(tool, parameter, expected):
    assert build({parameter: STRING}, name=tool)[0].arguments == {parameter: expected}


@pytest.mark.parametrize("answer", ['{"jobs": [{"id": "j-77"}]}', "Started. Job ID: j-77."])
def test_an_id_is_passed_from_one_tool_to_another(answer):
    harvest = Harvest()
    harvest.learn("list_users", {"content": [{"text": '[{"id": "u-1"}]'}]})
    harvest.learn("start_job", {"content": [{"text": answer}]})
    assert build({"job_id": STRING}, harvest=harvest)[0].arguments == {"job_id": "j-77"}


@pytest.mark.skipif(not shutil.which("git"), reason="git is not installed")
def test_the_fixtures_are_a_real_repository_and_database(tmp_path):
    for name, data in fixture_files().items():
        if not name.endswith("/"):
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_bytes(data)

    def git(*arguments):
        return subprocess.check_output(["git", *arguments], cwd=tmp_path / "project", text=True)

    assert git("fsck", "--strict") == ""
    assert git("status", "--short", "--untracked-files=no") == " M README.md\n M src/app.py\n"
    assert git("rev-list", "--count", "develop") == "2\n"
    database = sqlite3.connect(tmp_path / "project" / DATABASE)
    assert database.execute("SELECT count(*) FROM items").fetchone() == (2,)
    database.close()


def test_a_size_is_big_enough_to_draw_in():
    built, _ = build({"width": {"type": "integer"}, "height": {"type": "integer", "maximum": 400}})
    assert built.arguments == {"width": 800, "height": 400}


def test_an_element_id_is_learnt_from_a_page_outline():
    harvest = Harvest()
    harvest.learn("take_snapshot", {"content": [{"type": "text", "text": "uid=1_4 button"}]})
    assert build({"uid": STRING}, harvest=harvest)[0].arguments == {"uid": "1_4"}


def test_a_field_is_preferred_to_the_headings_before_it():
    outline = 'uid=1_0 RootWebArea\n uid=1_1 heading "Notes"\n uid=1_2 button\n uid=1_3 textbox'
    harvest = Harvest()
    harvest.learn("take_snapshot", {"content": [{"type": "text", "text": outline}]})
    assert harvest.values_for("uid", "fill") == ["1_3", "1_2", "1_0"]


def test_the_preamble_of_an_error_names_no_parameter():
    harvest, text = Harvest(), "Failed to send: 'subject' is required"
    assert harvest.learn_need("send", [], ["subject", "to"], {"content": [{"text": text}]})
    assert harvest.needed == {"send": ["subject"]}


@pytest.mark.parametrize(("name", "verb"), [("alter_table", "ALTER"), ("create_table", "CREATE")])
def test_a_query_for_a_table_is_sql_of_the_tools_kind(name, verb):
    built, _ = build({"query": {"type": "string"}}, name=name)
    assert built.arguments["query"].startswith(f"{verb} TABLE")
