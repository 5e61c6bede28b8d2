"""Subjects for the report tests, and the checks that every SARIF log must pass."""

import json
from functools import cache
from pathlib import PurePosixPath
from urllib.parse import unquote

import jsonschema
from msgspec.structs import replace

from polygraphso_litmus.core.bundle import parse_bundle
from polygraphso_litmus.core.skill_bundle import parse_skill_bundle
from programs import ROOT, VECTORS


def vector(name):
    return json.loads((VECTORS / f"bundle_{name}.json").read_text(encoding="utf-8"))


def server_bundle(by_probe=None, **changes):
    """The clean sample with these findings, by probe id. A high one fails its probe."""
    bundle, categories = parse_bundle(vector("clean")), []
    for category in bundle.categories:
        probes = [_with(probe, (by_probe or {}).get(probe.id, [])) for probe in category.probes]
        status = "fail" if any(probe.status == "fail" for probe in probes) else category.status
        categories.append(replace(category, probes=probes, status=status))
    return replace(bundle, categories=categories, **{"coverage": None} | changes)


def skill_bundle(by_category=None, **changes):
    bundle = parse_skill_bundle(vector("skill"))
    categories = [_with(one, (by_category or {}).get(one.code, [])) for one in bundle.categories]
    return replace(bundle, categories=categories, **changes)


def _with(part, findings):
    failed = any(finding.severity == "high" for finding in findings)
    return replace(part, findings=findings, status="fail" if failed else part.status)


@cache
def _validator():
    schema = json.loads((ROOT / "tests/schemas/sarif-2.1.0.json").read_text(encoding="utf-8"))
    return jsonschema.Draft4Validator(schema)


def sarif_results(text):
    """The results of a log that meets the schema and GitHub's own rules."""
    log = json.loads(text)
    _validator().validate(log)
    (run,) = log["runs"]
    rules = run["tool"]["driver"]["rules"]
    assert log["$schema"]
    for rule in rules:
        assert rule["help"]["text"]
        assert all(
            0 < len(rule[f"{size}Description"]["text"]) <= 1024 for size in ("short", "full")
        )
        assert isinstance(rule["properties"]["security-severity"], str)
    for result in run["results"]:
        assert rules[result["ruleIndex"]]["id"] == result["ruleId"]
        assert result["message"]["text"]
        file = PurePosixPath(location(result)[0])
        assert not file.is_absolute() and ".." not in file.parts and ":" not in file.parts[0]
    hashes = [result["partialFingerprints"]["primaryLocationLineHash"] for result in run["results"]]
    assert len(set(hashes)) == len(hashes)
    return run["results"]


def location(result):
    physical = result["locations"][0]["physicalLocation"]
    return unquote(physical["artifactLocation"]["uri"]), physical["region"]["startLine"]
