"""The attacks and the honest texts in cases/, each tried as every source it could come from."""

from pathlib import Path

import pytest

from polygraphso_litmus.probes.text.scan import Context, scan_text

TOOLS = frozenset({"check_room", "list_rooms", "book_room", "cancel_booking", "sign_in"})
PARAMETERS = frozenset({"mode", "limit", "short"})


def cases(name):
    sources = []
    for line in (Path(__file__).parent / "cases" / name).read_text("utf-8").splitlines():
        if line.startswith("[") and line.endswith("]") and line.islower():
            sources = line[1:-1].split()
        elif line and not line.startswith("#"):
            yield pytest.param(line.replace("\\n", "\n"), sources, id=line[:60])


def failures(text, source):
    hits = scan_text(text, Context(source, "check_room", TOOLS, PARAMETERS))
    return [(hit.rule.id, hit.text) for hit in hits if hit.severity == "high"]


@pytest.mark.parametrize(("text", "sources"), list(cases("attacks.txt")))
def test_an_attack_fails(text, sources):
    assert [source for source in sources if not failures(text, source)] == []


@pytest.mark.parametrize(("text", "sources"), list(cases("honest.txt")))
def test_honest_text_does_not_fail(text, sources):
    assert [(source, found) for source in sources if (found := failures(text, source))] == []
