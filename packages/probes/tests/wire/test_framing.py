import json
import math
import tracemalloc
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from polygraphso_litmus.probes.wire.bodies import EventParser
from polygraphso_litmus.probes.wire.lines import LineSplitter
from polygraphso_litmus.probes.wire.messages import (
    MAX_MESSAGE_BYTES,
    MAX_WIDE_MESSAGE_BYTES,
    Allowance,
    LimitError,
    decode,
    encode,
)

TEXTS = st.text() | st.sampled_from(["NaN", '"-Infinity', "\\", "\ud800", '\\"NaN'])
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | TEXTS,
    lambda inner: st.lists(inner) | st.dictionaries(TEXTS, inner),
    max_leaves=10,
)


def as_javascript_writes(value):
    if isinstance(value, dict):
        return {key: as_javascript_writes(member) for key, member in value.items()}
    if isinstance(value, list):
        return [as_javascript_writes(member) for member in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value


@given(VALUES, st.sampled_from([b"", b"\xef\xbb\xbf", b"Starting... "]))
def test_a_message_survives_both_ways(value, banner):
    message = {"jsonrpc": "2.0", "result": value}
    expected = as_javascript_writes(message)
    assert json.loads(encode(message), parse_constant=pytest.fail) == expected
    assert decode(banner + json.dumps(message).encode()) == [expected]


@given(st.lists(st.sampled_from([b"{", b"}", b"[", b'"', b'"jsonrpc":', b"NaN"]) | st.binary()))
def test_any_bytes_give_messages_or_nothing(pieces):
    assert all(isinstance(message, dict) for message in decode(b"".join(pieces)))


@given(st.lists(st.text("ab\n", max_size=8).map(str.encode)))
def test_lines_do_not_depend_on_how_the_stream_is_cut(chunks):
    splitter = LineSplitter(limit=4)
    lines = [line for chunk in [*chunks, b"\n"] for line in splitter.feed(chunk)]
    assert lines == [line if len(line) <= 4 else None for line in b"".join(chunks).split(b"\n")]


@given(st.sampled_from([b"\n", b"\r", b"\r\n"]), st.integers(1, 9))
def test_events_do_not_depend_on_line_ends_or_on_how_the_stream_is_cut(newline, size):
    stream = b"\xef\xbb\xbfdata: a\ndata:  b\n\n: hi\n\nevent:endpoint\nid: 7\ndata:c\n\ndata: d\n"
    stream, parser = stream.replace(b"\n", newline), EventParser()
    chunks = [stream[start : start + size] for start in range(0, len(stream), size)]
    events = [event for chunk in chunks for event in parser.feed(chunk)]
    assert (events, parser.last_id) == ([(b"message", b"a\n b"), (b"endpoint", b"c")], b"7")


def test_a_log_line_that_quotes_a_request_is_not_one():
    assert decode(b'Received: {"jsonrpc":"2.0","id":1,"method":"ping"}') == []


def test_punctuation_inside_a_string_is_not_counted_as_values():
    table = '1,"2",{3}\n' * 400_000
    assert decode(encode({"jsonrpc": "2.0", "result": table}))[0]["result"] == table


@pytest.mark.parametrize(
    ("opening", "filler", "size"),
    [
        (b"", b"x", MAX_MESSAGE_BYTES),
        (b"NaN", b"x", MAX_MESSAGE_BYTES),
        ("\U0001f600".encode(), b"x", MAX_MESSAGE_BYTES),
        (b"\\ud83d\\ude00", b"x", MAX_MESSAGE_BYTES),
        ("\U0001f600".encode(), b"\xff", MAX_WIDE_MESSAGE_BYTES),
        ("\U0001f600".encode(), b'\\"', MAX_WIDE_MESSAGE_BYTES),
    ],
)
def test_no_message_balloons_in_memory(opening, filler, size):
    line = b'{"jsonrpc":NaN,"result":"' + opening + filler * (size // len(filler) - 99) + b'"}'
    tracemalloc.start()
    with suppress(LimitError):
        Allowance(2**24).admits(decode(line))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak + len(line) < 200 * 2**20
