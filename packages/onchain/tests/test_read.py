import asyncio

import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec import structs

from grade_services import EAS, UID, attested, bundle_json, return_data, rpc_result
from polygraphso_litmus.core.errors import ServiceError, UsageError
from polygraphso_litmus.core.settings import Settings
from polygraphso_litmus.onchain.attestations import evidence_mismatches
from polygraphso_litmus.onchain.read import NoAttestation, read_uid
from polygraphso_litmus.onchain.schemas import encode_litmus_attestation, evidence_hash

SERVER = return_data("server")


def read(answer, uid=UID, chain="0x2105", sent=None, **env):
    async def post(url, request):
        if sent is not None:
            sent.append((url, request["method"], request["params"]))
        if request["method"] == "eth_chainId":
            return rpc_result(chain)
        return rpc_result(answer) if isinstance(answer, str) else answer

    return asyncio.run(read_uid(uid, post, Settings.from_env(env)))


@pytest.mark.parametrize(
    "case", [case for case in EAS["getAttestation"] if case["read"]], ids=lambda case: case["name"]
)
def test_read_vectors(case):
    sent = []
    found = read(case["returnData"], sent=sent).to_dict()
    assert {name: found[name] for name in case["read"]} == case["read"]
    assert sent == [
        ("https://mainnet.base.org", "eth_chainId", []),
        ("https://mainnet.base.org", "eth_call", case["callParams"]),
    ]


def test_an_unknown_uid_is_a_miss():
    assert read(return_data("unknown_uid")) == NoAttestation(f"base has no attestation {UID}.")


def test_the_schema_must_be_the_configured_one_in_any_case():
    assert "not a litmus grade" in read(SERVER, NEXT_PUBLIC_EAS_SCHEMA_UID="0x" + "01" * 32).reason
    assert read(SERVER, NEXT_PUBLIC_EAS_SCHEMA_UID=EAS["schemas"]["server"]["uid"].upper()).uid


def test_data_that_ignores_its_schema_is_a_miss():
    assert "does not follow its schema" in read(attested(b"x")).reason


def test_base_sepolia_has_its_own_node_and_chain_id():
    sent = []
    found = read(SERVER, chain="0x14a34", sent=sent, NEXT_PUBLIC_POLYGRAPH_NETWORK="base-sepolia")
    assert (found.network, sent[0][0]) == ("base-sepolia", "https://sepolia.base.org")
    with pytest.raises(ServiceError, match="on chain 84532, but base is 8453"):
        read(SERVER, chain="0x14a34")


@pytest.mark.parametrize(
    ("answer", "message"),
    [
        ("0x", "No contract answered"),
        (SERVER[:200], "not an attestation"),
        (SERVER[:-1], "not an attestation"),
        ("zz", "not a hex result"),
        ([], "not a hex result"),
        ({"error": {"code": 3, "message": "execution reverted"}}, "execution reverted"),
        (SERVER.replace("77" * 32, "78" * 32), "another attestation"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_failing_node_is_not_a_miss(answer, message):
    with pytest.raises(ServiceError, match=message):
        read(answer)


@pytest.mark.parametrize("uid", ["", "0x77", UID + "\n", UID[2:]])
def test_a_malformed_uid_is_wrong_usage(uid):
    with pytest.raises(UsageError, match="64 hex digits"):
        read(SERVER, uid=uid)


@given(st.integers(2, len(SERVER)), st.text("0123456789abcdef", max_size=70))
def test_a_damaged_answer_is_read_missed_or_reported(place, patch):
    try:
        found = read(SERVER[:place] + patch + SERVER[place + len(patch) :])
    except ServiceError as error:
        assert error.advice
    else:
        assert isinstance(found, NoAttestation) or found.uid == UID


@pytest.mark.parametrize("index_keys_first", [True, False])
def test_a_bundle_matches_in_either_key_order(index_keys_first):
    bundle = bundle_json("failing")
    digest = evidence_hash(bundle, index_keys_first=index_keys_first)
    found = read(attested(encode_litmus_attestation(bundle, "", digest)))
    assert evidence_mismatches(found, bundle) == []
    assert "hashes to" in evidence_mismatches(found, bundle | {"disclaimer": ""})[0]


def test_a_true_hash_does_not_vouch_for_a_false_grade():
    bundle = bundle_json("failing")
    found = structs.replace(read(attested(encode_litmus_attestation(bundle))), overall_grade="A")
    assert evidence_mismatches(found, bundle) == ["The attestation's grade is not the bundle's."]
