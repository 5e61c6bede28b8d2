import json

import pytest
from msgspec import structs

from grade_services import (
    ATTESTER,
    NOTES,
    STRANGER,
    UID,
    Reply,
    attested,
    bundle_json,
    return_data,
)
from polygraphso_litmus.agent.library import (
    read_attestation,
    read_skill_attestation,
    verify_attestation,
)
from polygraphso_litmus.core.errors import ServiceError, UsageError
from polygraphso_litmus.onchain.schemas import encode_litmus_attestation, encode_skill_attestation
from programs import VECTORS

ROUTE = "/api/attestations"
ROW = {"attestation_uid": UID, "grade": "A", "network": "base", "resolved_version": "1.2.3"}


@pytest.fixture(autouse=True)
def chain(service):
    service.hold(return_data("server"))


def test_each_reader_takes_only_its_own_schema(service, online):
    assert read_attestation(UID, settings=online).server_ref == NOTES
    assert read_skill_attestation(UID, settings=online) is None
    service.hold(return_data("skill_revoked_expiring"))
    assert read_attestation(UID, settings=online) is None
    assert read_skill_attestation(UID, settings=online).revoked


@pytest.mark.parametrize("name", ["wrong_schema", "unknown_uid"])
def test_vectors_that_read_as_nothing(service, online, name):
    service.hold(return_data(name))
    assert read_attestation(UID, settings=online) is None


@pytest.mark.parametrize(
    ("ref", "status"),
    [
        (None, "attested"),
        ("npm/@ACME/notes@1.2.3", "attested"),
        (f"{NOTES}@2.0.0", "other_version"),
        ("npm/other", "not_available"),
    ],
)
def test_the_ref_and_its_version_are_checked(online, ref, status):
    assert verify_attestation(ref, uid=UID, settings=online).status == status


@pytest.mark.parametrize(
    ("attesters", "status", "trusted"),
    [
        ((), "attested", None),
        ((STRANGER, ATTESTER.lower()), "attested", True),
        ((STRANGER,), "untrusted_attester", False),
    ],
)
def test_the_attester_is_checked(online, attesters, status, trusted):
    settings = structs.replace(online, trusted_attesters=attesters)
    proof = verify_attestation(uid=UID, settings=settings)
    assert (proof.status, proof.attester_trusted) == (status, trusted)
    assert ("anyone can write" in (proof.reason or "")) == (trusted is None)


@pytest.mark.parametrize(
    ("state", "status"),
    [({"revoked": 1}, "revoked"), ({"expires": 1}, "expired"), ({"expires": 2**63}, "attested")],
)
def test_revocation_and_expiry(service, online, state, status):
    service.hold(attested(encode_litmus_attestation(bundle_json()), **state))
    assert verify_attestation(uid=UID, settings=online).status == status


def test_a_skill_is_checked_against_what_the_skill_program_printed(service, online):
    safety = json.loads((VECTORS / "bundle_skill.json").read_bytes())
    service.hold(attested(encode_skill_attestation(safety), "skill"))
    service.routes["/api/skill-attestations"] = ROW
    proof = verify_attestation(safety["skillRef"], bundle={"safety": safety}, settings=online)
    assert (proof.status, proof.evidence_matches) == ("attested", True)
    wrong = verify_attestation(uid=UID, bundle=bundle_json(), settings=online)
    assert (wrong.status, wrong.evidence_matches) == ("evidence_mismatch", False)


def test_a_ref_is_found_through_the_index(service, online):
    service.routes[ROUTE] = ROW
    assert verify_attestation(f"{NOTES}@1.2.3", settings=online).attestation.uid == UID
    assert service.requests[0].query == {"ref": NOTES, "ver": "1.2.3"}
    service.routes[ROUTE] = None
    assert verify_attestation(NOTES, settings=online).status == "not_available"


@pytest.mark.parametrize(
    ("row", "message"),
    [
        (Reply(404, b"<html>"), "no route for finding attestations"),
        (Reply(500, {}), "HTTP 500"),
        (ROW | {"grade": "B"}, "disagree"),
        (ROW | {"network": "base-sepolia"}, "litmus reads base"),
        (ROW | {"attestation_uid": "0x1"}, "malformed UID"),
    ],
)
def test_an_index_that_fails_or_misleads_is_not_a_miss(service, online, row, message):
    service.routes[ROUTE] = row
    with pytest.raises(ServiceError, match=message):
        verify_attestation(NOTES, settings=online)


def test_wrong_usage(online):
    with pytest.raises(UsageError, match="No attestation was named"):
        verify_attestation(settings=online)
    with pytest.raises(UsageError, match="not an address"):
        verify_attestation(uid=UID, settings=structs.replace(online, trusted_attesters=("me",)))
