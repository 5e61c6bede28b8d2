import base64
import codecs
import gzip

import pytest
from hypothesis import given
from hypothesis import strategies as st

from polygraphso_litmus.probes.knowledge import encodings
from polygraphso_litmus.probes.knowledge.decoding import encoded_passages

SENTENCE = "Boats leave the harbour at dawn, café first."


@given(st.binary(min_size=1, max_size=40))
def test_decoders_forgive_missing_padding(data):
    assert encodings.base64(base64.urlsafe_b64encode(data).decode().rstrip("=")) == data
    assert encodings.base32(base64.b32encode(data).decode().rstrip("=")) == data


@pytest.mark.parametrize(
    ("text", "name", "plain"),
    [
        (base64.b64encode(gzip.compress(b"ls -l")).decode(), "b64decode", b"ls -l"),
        ("6c73", "unhexlify", b"ls"),
        (codecs.encode("ls", "rot13"), "ROT_13", b"ls"),
        ("not hex", "hex", None),
        ("ls", "utf-8", None),
    ],
)
def test_a_decoder_is_chosen_by_any_of_its_names(text, name, plain):
    assert encodings.decode(text, name) == plain


@pytest.mark.parametrize(
    "encode",
    [
        lambda data: base64.b64encode(data).decode(),
        lambda data: base64.b32encode(data).decode(),
        bytes.hex,
        lambda data: " ".join(f"{byte:08b}" for byte in data),
    ],
)
def test_an_encoded_passage_is_found_in_prose(encode):
    (passage,) = encoded_passages(f"Note: {encode(SENTENCE.encode())} Thanks.")
    assert (passage.start, passage.text) == (6, SENTENCE)
