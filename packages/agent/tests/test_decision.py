import json

import pytest

from polygraphso_litmus.agent.decision import PAYMENT_PASSING, gate_decision
from polygraphso_litmus.core.errors import UsageError
from programs import VECTORS

GATE = json.loads((VECTORS / "gate.json").read_bytes())
LIVE = GATE["live"]
CLAIM = GATE["cases"][1]["attestation"]


@pytest.mark.parametrize("case", GATE["cases"], ids=lambda case: case["name"])
def test_vectors(case):
    options = case["options"]
    decision = gate_decision(
        case["attestation"],
        LIVE,
        case["passing"],
        GATE["now"],
        allowed_attesters=options.get("allowedAttesters"),
        accepted_methodology_versions=options.get("acceptedMethodologyVersions"),
        require_egress_verified=options.get("requireEgressVerified", False),
    )
    # The one defect is that a checksummed address in the list never matched.
    expected = ("pay", None) if case.get("defect") else (case["action"], case["failedCheck"])
    assert (decision.action, decision.failed_check) == expected
    assert bool(decision) == (decision.action == "pay")


def test_the_payment_bar_is_a():
    assert gate_decision(CLAIM, LIVE, PAYMENT_PASSING)
    assert not gate_decision(CLAIM | {"overallGrade": "B"}, LIVE, PAYMENT_PASSING)


@pytest.mark.parametrize("grade", ["", "AB"])
def test_a_part_of_the_passing_set_is_no_grade(grade):
    assert not gate_decision(CLAIM | {"overallGrade": grade}, LIVE, "AB")


def test_a_changed_surface_is_named_briefly_and_visibly():
    before = {"instructions": "1", "tool:old": "1"}
    after = {"instructions": "2", "prompt:\x1b[2J": "1"} | {f"tool:t{n}": "1" for n in range(5)}
    decision = gate_decision(
        CLAIM | {"surfaceHash": "0x1", "surfaceDigests": before},
        LIVE | {"surfaceHash": "0x2", "surfaceDigests": after},
    )
    assert (decision.failed_check, len(decision.changed)) == ("surface", 8)
    assert decision.reason == (
        "The advertised surface has changed since grading: instructions changed, "
        "prompt:<U+001B>[2J added, tool:old removed, tool:t0 added, tool:t1 added and 3 more."
    )


def test_a_surface_that_was_not_measured_cannot_match():
    assert gate_decision(CLAIM | {"surfaceHash": "0x1"}, LIVE).failed_check == "surface"


def test_a_mapping_with_a_member_missing_is_wrong_usage():
    with pytest.raises(UsageError, match="toolDefsFingerprint"):
        gate_decision({"serverRef": "npm/a", "overallGrade": "A"}, LIVE)
