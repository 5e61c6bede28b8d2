"""Whatever users and servers hand us is read, or refused with advice."""

import json
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from json_values import any_text, json_values
from polygraphso_litmus.core.canonical import canonical_json
from polygraphso_litmus.core.errors import UsageError
from polygraphso_litmus.core.files import read_json, require_writable, write_atomically
from polygraphso_litmus.core.jsontext import parse_json
from polygraphso_litmus.core.options import RunOptions
from polygraphso_litmus.core.quoting import visible
from polygraphso_litmus.core.refs import parse_server_ref
from polygraphso_litmus.core.settings import Settings


@given(json_values())
def test_canonical_json_is_a_fixed_point_and_valid_utf8(value):
    once = canonical_json(parse_json(canonical_json(value)))
    assert canonical_json(parse_json(once.encode().decode())) == once


@pytest.mark.parametrize("text", ["NaN", "[Infinity]", "[" * 100_000, '{"a":}'])
def test_invalid_json_is_a_value_error(text):
    with pytest.raises(ValueError):
        parse_json(text)


def test_an_enormous_integer_overflows_as_in_javascript():
    assert canonical_json(parse_json("9" * 5000)) == "null"


@given(st.sampled_from(["npm/", "pypi/", "github/", ""]), st.text("ab@/.-+#\n é", max_size=10))
def test_a_ref_that_parses_prints_as_it_was_written(registry, rest):
    with suppress(UsageError):
        assert str(parse_server_ref(registry + rest)) == registry + rest


@given(any_text)
def test_visible_text_is_one_printable_line(text):
    assert visible(text).isprintable()


def test_hidden_characters_are_spelt_out():
    assert visible("a\x1b[8m\u200b\U000e0041\n") == "a<U+001B>[8m<U+200B><U+E0041>\\n"
    assert visible("abcdef", 3) == "abc…"


@pytest.mark.parametrize(
    "encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"]
)
def test_a_file_is_read_in_any_unicode_encoding(tmp_path, encoding):
    (file := tmp_path / "a.json").write_bytes('{\r\n"a": "é"}'.encode(encoding))
    assert read_json(file) == {"a": "é"}


@pytest.mark.parametrize(
    ("content", "why"), [(b'"\xe9"', "not UTF-8"), (b"{", "not valid JSON"), (None, "Cannot read")]
)
def test_an_unusable_file_is_named_with_the_cause(tmp_path, content, why):
    if content:
        (tmp_path / "a.json").write_bytes(content)
    with pytest.raises(UsageError, match=why):
        read_json(tmp_path / "a.json")


def test_writing_replaces_the_file_and_leaves_no_draft(tmp_path):
    file = tmp_path / "new" / "a.json"
    for number in (1, 2):
        write_atomically(file, json.dumps(number))
    assert [path.read_text() for path in file.parent.iterdir()] == ["2"]
    for unwritable in (file.parent, file / "below"):
        with pytest.raises(UsageError, match="Cannot write"):
            require_writable(unwritable)


def test_settings_hide_their_keys_and_check_their_values():
    settings = Settings.from_env({"ANTHROPIC_API_KEY": "hush", "SOURCE_DATE_EPOCH": "86400"})
    assert "hush" not in repr(settings)
    assert settings.timestamp() == "1970-01-02T00:00:00.000Z"
    with pytest.raises(UsageError, match="SOURCE_DATE_EPOCH"):
        Settings.from_env({"SOURCE_DATE_EPOCH": "yesterday"})


@pytest.mark.parametrize(
    "given",
    [{"timeout": 0}, {"server_args": "-v"}, {"server_env": {"A=": ""}}, {"server_env": {"A": 1}}],
)
def test_options_that_no_run_could_use_are_refused(given):
    with pytest.raises(UsageError):
        RunOptions(**given).validate()
