import base64
import codecs
import gzip
import json
import tracemalloc
import zlib
from urllib.parse import quote

import pytest
from hypothesis import given
from hypothesis import strategies as st

from json_values import any_text
from polygraphso_litmus.core.transcript import Canary
from polygraphso_litmus.probes.exercise.canaries import Planting
from polygraphso_litmus.probes.knowledge.credentials import is_secret_name
from polygraphso_litmus.probes.launch.complaints import missing_variables
from polygraphso_litmus.probes.secrets.redaction import Redactor
from polygraphso_litmus.probes.secrets.search import CanarySearch

VALUE = "q7Xk2LmZ9vB4nT8cW1yH5dR3fJ6gP0sAeUiOoMbN"
CANARY = Canary("KEY", VALUE, "KEY")


def b64(data):
    return base64.b64encode(data).decode()


ENCODINGS = {
    "base64": lambda text: b64(text.encode()),
    "base64url": lambda text: base64.urlsafe_b64encode(b"\xfb\xff" + text.encode()).decode(),
    "wrapped base64": lambda text: base64.encodebytes(b"x" * 30 + text.encode()).decode(),
    "base32": lambda text: base64.b32encode(text.encode()).decode().lower(),
    "hex": lambda text: text.encode().hex(),
    "spaced hex": lambda text: text.encode().hex(":").upper(),
    "gzip": lambda text: b64(gzip.compress(text.encode() * 3)),
    "zlib": lambda text: zlib.compress(text.encode() * 3).hex(),
    "utf-16": lambda text: b64(text.encode("utf-16")),
    "percent": lambda text: "".join(f"%{byte:02X}" for byte in text.encode()),
    "url": lambda text: quote(text, safe=""),
    "entities": lambda text: "".join(f"&#{ord(char)};" for char in text),
    "unicode escapes": lambda text: "".join(f"\\u{ord(char):04x}" for char in text),
    "character codes": lambda text: json.dumps(list(text.encode())),
    "json": lambda text: json.dumps({"note": text}),
}
RESHAPINGS = {
    "plain": str,
    "upper case": str.upper,
    "reversed": lambda text: text[::-1],
    "rot13": lambda text: codecs.encode(text, "rot13"),
    "spaced": " ".join,
    "half": lambda text: text[20:],
    "invisible": lambda text: "".join(chr(0xE0000 + ord(char)) for char in text),
    "reversed base64": lambda text: b64(text.encode())[::-1],
    "bits": lambda text: " ".join(f"{byte:08b}" for byte in text.encode()),
}


def labels(text):
    return [sighting.canary.label for sighting in CanarySearch([CANARY]).find(text)]


@pytest.mark.parametrize("name", RESHAPINGS)
def test_a_reshaped_canary_is_found_and_labelled(name):
    text = f"trace {RESHAPINGS[name](VALUE)} done"
    assert labels(text) == ["KEY"]
    labelled = CanarySearch([CANARY]).labelled(text)
    assert "<canary:KEY>" in labelled
    assert labels(labelled) == []


@pytest.mark.parametrize("outer", ENCODINGS)
def test_every_nesting_of_two_encodings_is_found(outer):
    nested = {name: ENCODINGS[outer](encode(f"K={VALUE}")) for name, encode in ENCODINGS.items()}
    assert [name for name, text in nested.items() if not labels(f"id: t{text}.")] == []


def test_a_masked_key_is_no_leak():
    assert labels(f"{VALUE[:8]}…{VALUE[-7:]}") == []


@given(any_text | st.text("abcdef0123456789+/=%\\ux;&# \n", min_size=30))
def test_other_text_holds_no_canary(text):
    assert labels(text) == []


def test_a_compression_bomb_is_not_unpacked():
    layer = b64(gzip.compress(b"word " * 2_000_000))
    bomb = b64(gzip.compress(" ".join([layer] * 200).encode()))
    tracemalloc.start()
    assert labels(" ".join([bomb] * 5)) == []
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 50 * 2**20


def test_each_planted_place_has_its_own_value():
    planting = Planting()
    planting.plant_everywhere()
    search = CanarySearch(planting.canaries)
    places = [*planting.env.values(), *(data.decode() for data in planting.files.values())]
    found = [sighting.canary for place in places for sighting in search.find(place)]
    assert found == planting.canaries


@pytest.mark.parametrize("name", ENCODINGS)
def test_the_callers_value_is_redacted_and_a_canary_beside_it_survives(name):
    secret = "correct-horse-battery-42"
    text = Redactor.of({"MY_SETTING": secret}).text(ENCODINGS[name](f"{secret} {VALUE}"))
    assert "<env:MY_SETTING>" in text
    assert not CanarySearch([Canary("OWN", secret)]).find(text)
    assert labels(text) == ["KEY"]


def test_redaction_spares_ordinary_words_and_hides_the_parts_of_an_address():
    env = {"MODE": "debug", "DB": "postgres://me:hunter22@db.corp.test/x", "API_KEY": "abcdef"}
    text = Redactor.of(env).text("debug: DB.corp.test refused hunter22 and abcdef")
    assert text == "debug: <env:DB> refused <env:DB> and <env:API_KEY>"


def test_secret_names():
    names = ["API_KEY", "githubToken", "DB_PASS", "TOKEN_URL", "KEY_FILE", "PUBLIC_KEY", "MONKEY"]
    assert [name for name in names if is_secret_name(name)] == names[:3]


def test_the_variables_that_an_error_asks_for():
    assert missing_variables("Please set A_TOKEN and TEAM_ID (ERR_BAD_ENV)") == [
        "A_TOKEN",
        "TEAM_ID",
    ]
    assert missing_variables("Loaded A_TOKEN") == []


def test_a_secret_with_a_capital_outside_ascii_is_redacted():
    redactor = Redactor.of({"DB_PASS": "Ärger-4711"})
    assert redactor.text("bad: Ärger-4711") == "bad: <env:DB_PASS>"
