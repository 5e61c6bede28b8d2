import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from grade_services import EAS, bundle_json
from polygraphso_litmus.core.bundle import parse_bundle
from polygraphso_litmus.core.canonical import canonical_json
from polygraphso_litmus.core.errors import UsageError
from polygraphso_litmus.onchain.schemas import (
    ServerFields,
    SkillFields,
    decode_litmus_attestation,
    decode_skill_attestation,
    encode_litmus_attestation,
    encode_skill_attestation,
    evidence_hash,
)
from programs import VECTORS

FIELDS = {"server": ServerFields, "skill": SkillFields}
ENCODE = {"server": encode_litmus_attestation, "skill": encode_skill_attestation}
DECODE = {"server": decode_litmus_attestation, "skill": decode_skill_attestation}


def bundle_of(case):
    return case.get("input") or json.loads((VECTORS / case["bundleFile"]).read_bytes())


@pytest.mark.parametrize("schema", FIELDS)
def test_schema_text_and_uid(schema):
    fields = FIELDS[schema]
    assert {"text": fields.SCHEMA, "uid": fields.schema_uid()} == EAS["schemas"][schema]


@pytest.mark.parametrize("case", EAS["evidence"], ids=lambda case: case["bundleFile"])
def test_evidence_hash_in_both_key_orders(case):
    bundle = bundle_of(case)
    assert evidence_hash(bundle) == case["evidenceHash"]
    assert evidence_hash(bundle, index_keys_first=False) == case["evidenceHashPlainOrder"]


@pytest.mark.parametrize("case", EAS["encodings"], ids=lambda case: case["name"])
def test_encoding_vectors(case):
    fields = case["fields"]
    pin = {"resolved_ref": fields["resolvedRef"]} if case["schema"] == "skill" else {}
    encoded = ENCODE[case["schema"]](
        bundle_of(case), fields["evidenceURI"], fields["evidenceHash"], **pin
    )
    assert f"0x{encoded.hex()}" == case["data"]
    assert DECODE[case["schema"]](case["data"]).to_dict() == fields


def test_a_typed_bundle_is_hashed_as_it_would_be_stored():
    bundle = parse_bundle(bundle_json())
    stored = json.loads(canonical_json(bundle))
    decoded = decode_litmus_attestation(encode_litmus_attestation(bundle))
    assert decoded.evidence_hash == evidence_hash(stored)


@pytest.mark.parametrize(
    "change",
    [
        {"toolDefsFingerprint": "0x12"},
        {"ranAt": "yesterday"},
        {"ranAt": "1960-01-01T00:00:00.000Z"},
        {"categories": [{"code": "C-01", "status": "fine"}]},
        {"categories": None},
        {"grade": 1},
    ],
)
def test_a_bundle_that_does_not_fit_is_refused(change):
    with pytest.raises(UsageError, match="does not fit"):
        encode_litmus_attestation(bundle_json(**change))


def test_a_server_bundle_is_not_a_skill_bundle():
    with pytest.raises(UsageError, match="it has no 'skillRef'"):
        encode_skill_attestation(bundle_json())


@given(st.text(), st.text(), st.text(min_size=1))
def test_any_text_survives_a_round_trip(ref, uri, version):
    found = decode_litmus_attestation(
        encode_litmus_attestation(bundle_json(ref=ref, version=version), uri)
    )
    assert (found.server_ref, found.evidence_uri, found.resolved_version) == (ref, uri, version)


@given(st.integers(0, 800), st.binary(max_size=40))
def test_damaged_data_decodes_or_is_refused(place, patch):
    data = bytes.fromhex(EAS["encodings"][0]["data"][2:])
    try:
        decoded = decode_litmus_attestation(data[:place] + patch + data[place + len(patch) :])
    except UsageError as error:
        assert error.advice
    else:
        assert ServerFields.decode(decoded.encode()) == decoded
