"""What the gate makes of its evidence. Only remote targets on loopback are ever contacted."""

import pytest
from msgspec import structs

from grade_services import NOTES, UID, Reply, attested, bundle_json, graded, return_data, write_json
from polygraphso_litmus.agent.library import gate
from polygraphso_litmus.onchain.schemas import encode_litmus_attestation

PINNED = f"{NOTES}@1.2.3"


@pytest.mark.parametrize(
    ("target", "bundle", "policy", "check"),
    [
        (PINNED, bundle_json("failing"), {}, "grade"),
        (PINNED, bundle_json("failing", grade="A"), {}, "evidence"),
        (PINNED, bundle_json(ref="npm/other"), {}, "server"),
        (PINNED, bundle_json(version="1.0.0"), {}, "version"),
        (PINNED, bundle_json(version=None), {}, "version"),
        (PINNED, bundle_json(), {"passing": ["A"]}, "grade"),
        (PINNED, bundle_json(), {"require_egress_verified": True}, "egress"),
        (PINNED, bundle_json(), {"accepted_methodology_versions": ["litmus-py-v1"]}, "methodology"),
        (PINNED, bundle_json(), {"allowed_attesters": []}, "attester"),
        (PINNED, {}, {}, "error"),
        (PINNED, "no-such-file.json", {}, "error"),
    ],
)
def test_a_bundle_that_cannot_pass_is_refused_before_any_install(
    online, target, bundle, policy, check
):
    decision = gate(target, bundle=bundle, settings=online, **policy)
    assert (decision.action, decision.failed_check) == ("refuse", check)


@pytest.mark.parametrize(
    ("reply", "check"),
    [
        ({"status": "not_available"}, "missing"),
        (Reply(500, {}), "error"),
        (graded(version="1.0.0", match=False), "version"),
        (graded(version="1.0.0", match=True), "version"),
        (graded(tool_defs_fingerprint=None), "evidence"),
        (graded("D"), "grade"),
    ],
)
def test_a_published_grade_that_cannot_pass(service, online, reply, check):
    service.routes["/api/cli/check"] = reply
    assert gate(PINNED, settings=online).failed_check == check


def test_an_attestation_that_cannot_pass(service, online):
    data = encode_litmus_attestation(bundle_json())
    for answer, bundle, check in (
        (return_data("unknown_uid"), None, "missing"),
        (return_data("skill_revoked_expiring"), None, "missing"),
        ("0x", None, "error"),
        (attested(data, revoked=1), None, "revoked"),
        (attested(data, expires=1), None, "expired"),
        (attested(data), bundle_json(disclaimer="Edited."), "evidence"),
        (attested(data), bundle_json(disclaimer="Edited.", safety=bundle_json()), "evidence"),
    ):
        service.hold(answer)
        assert gate(PINNED, attestation=UID, bundle=bundle, settings=online).failed_check == check


def test_a_remote_is_gated_with_its_credentials(service, offline, tmp_path):
    url = f"{service.url}/mcp"
    bundle = bundle_json(ref=url, version=None)
    write_json(tmp_path / "remote.json", bundle)
    hello = {"protocolVersion": "2025-06-18", "capabilities": {"tools": {}}, "serverInfo": {}}
    results = {"initialize": hello, "tools/list": {"tools": bundle["toolDefs"]}}

    def serve(request):
        if "Bearer sesame" not in service.authorizations:
            return Reply(401, {})
        if "id" not in request.body:
            return Reply(202, b"")
        answer = {"id": request.body["id"], "result": results.get(request.body["method"], {})}
        return Reply(200, {"jsonrpc": "2.0", **answer}, {"Content-Type": "application/json"})

    service.routes["/mcp"] = serve
    settings = structs.replace(offline, allow_private_targets=True)
    assert "sign-in" in gate(url, settings=settings).reason
    headers = {"Authorization": "Bearer sesame"}
    assert gate(url, headers=headers, settings=settings).action == "pay"
    lookalike = bundle | {"serverRef": f"http://other.test/../{url.removeprefix('http://')}"}
    assert gate(url, bundle=lookalike, headers=headers, settings=settings).failed_check == "server"


def test_a_local_file_with_no_evidence_is_told_what_to_give(service, online):
    decision = gate("srv/server.py", settings=online)
    assert (decision.failed_check, service.requests) == ("missing", [])
    assert "give its bundle" in decision.reason


def test_a_skills_bundle_is_named_as_such(online):
    printed = {"safety": bundle_json("skill"), "quality": {}}
    assert "is a skill's bundle" in gate(PINNED, bundle=printed, settings=online).reason
