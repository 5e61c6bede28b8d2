"""The npm release's golden vectors."""

import json

import msgspec
import pytest

from polygraphso_litmus.core.bundle import Coverage, Reach, parse_bundle
from polygraphso_litmus.core.canonical import canonical_hash, canonical_json
from polygraphso_litmus.core.errors import UsageError
from polygraphso_litmus.core.fingerprint import fingerprint_tool_defs
from polygraphso_litmus.core.jsontext import parse_json
from polygraphso_litmus.core.refs import parse_server_ref, parse_skill_ref
from polygraphso_litmus.core.rubric import grade_from_categories, grade_skill_categories
from polygraphso_litmus.core.skill_bundle import parse_skill_bundle
from polygraphso_litmus.core.surface import Surface
from programs import VECTORS


def vectors(name):
    return json.loads((VECTORS / f"{name}.json").read_text(encoding="utf-8"))


def cases(name):
    return pytest.mark.parametrize("case", vectors(name)["cases"], ids=lambda case: case["name"])


def categories(codes, statuses):
    pairs = zip(codes, statuses, strict=False)
    return [{"code": code, "status": s} for code, s in pairs if s != "absent"]


@cases("canonical")
def test_canonical_json(case):
    if "error" in case:
        for refuse in (parse_json, lambda text: canonical_json(json.loads(text))):
            with pytest.raises(ValueError, match="200 levels"):
                refuse(case["input"])
        return
    value = parse_json(case["input"])
    assert canonical_json(value) == case["canonical"]
    assert canonical_hash(value) == case["sha256"]
    plain = canonical_json(value, index_keys_first=False)
    assert plain == case.get("plainOrder", case["canonical"])


@cases("fingerprint")
def test_fingerprint(case):
    tools = parse_json(case["tools"])
    if "error" in case:
        with pytest.raises(ValueError, match="100 levels"):
            fingerprint_tool_defs(tools)
    else:
        assert fingerprint_tool_defs(tools) == case["fingerprint"]
    if case["overWire"] != "rejected":
        assert Surface(tools).fingerprint() == case["overWire"]


@pytest.mark.parametrize(
    ("kind", "parse"), [("server", parse_server_ref), ("skill", parse_skill_ref)]
)
def test_refs(kind, parse):
    for case in vectors("refs")[kind]:
        if case["valid"]:
            ref = parse(case["ref"])
            expected = case["parsed"], case["formatted"], case["key"]
            assert (msgspec.structs.asdict(ref), str(ref), ref.key) == expected
        else:
            with pytest.raises(UsageError, match=f"not a {kind} ref"):
                parse(case["ref"])


def test_server_rubric():
    rubric = vectors("rubric")
    coverages = {"none": None, "highRisk": Coverage(["t"]), "destructive": Coverage(["t"], ["t"])}
    for *statuses, coverage, grade in rubric["server"]:
        listed = categories(rubric["serverColumns"], statuses)
        assert grade_from_categories(listed, coverages[coverage]).grade == grade, statuses


def test_skill_rubric():
    rubric = vectors("rubric")
    for *statuses, grade in rubric["skill"]:
        assert grade_skill_categories(categories(rubric["skillColumns"], statuses)).grade == grade


def test_low_reach_and_limits_make_b_the_ceiling():
    passed = categories(("C-01", "C-02", "C-03", "C-04"), ["pass"] * 4)
    assert grade_from_categories(passed, reach=Reach(2, 4, [])).grade == "A"
    assert grade_from_categories(passed, reach=Reach(2, 5, [])) == (
        "B",
        "Nothing failed. Only 2 of 5 tools were reached.",
    )
    assert grade_from_categories(passed, limits=["Time ran out."]).grade == "B"
    failed = categories(("C-01", "C-04"), ("pass", "fail"))
    assert grade_from_categories(failed, limits=["Time ran out."]).grade == "D"


@pytest.mark.parametrize(
    ("name", "parse"),
    [
        ("bundle_clean", parse_bundle),
        ("bundle_failing", parse_bundle),
        ("bundle_skill", parse_skill_bundle),
    ],
)
def test_the_npm_releases_bundles_open_whole(name, parse):
    def without_null_reason(fields):
        return {key: value for key, value in fields.items() if (key, value) != ("reason", None)}

    expected = json.loads(json.dumps(vectors(name)), object_hook=without_null_reason)
    assert parse(vectors(name)).to_dict() == expected


def test_a_bundle_of_a_later_major_version_is_refused():
    with pytest.raises(UsageError, match="Upgrade"):
        parse_bundle(vectors("bundle_clean") | {"schemaVersion": "2.0.0"})
