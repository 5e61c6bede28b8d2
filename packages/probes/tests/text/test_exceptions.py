"""Every exception is declared once, and some honest case would fare worse without it."""

import ast
from collections import defaultdict
from pathlib import Path

import pytest

from detection.skill_cases import read_skills
from detection.text_cases import read_texts
from polygraphso_litmus.probes.text import decisions


def declared():
    for file in sorted(Path(decisions.__file__).parent.parent.rglob("*.py")):
        if "text.decisions import" in (source := file.read_text("utf-8")):
            for node in ast.walk(ast.parse(source)):
                if isinstance(node, ast.Call) and getattr(node.func, "id", "") in (
                    "spare",
                    "lower",
                ):
                    yield ast.literal_eval(node.args[0])


EXCEPTIONS = list(declared())


def run(case, without=None):
    """How badly each reading of a case fares, and the exceptions that applied to it."""
    applied, real_step = set(), decisions.Step

    def step(applies, severity, exception=None):
        if applies and exception:
            applied.add(exception)
        return real_step(applies and (not exception or exception != without), severity, exception)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(decisions, "Step", step)
        return [(seen.failed, seen.flagged) for seen in case.observe()], applied


@pytest.fixture(scope="module")
def cases_by_exception():
    found = defaultdict(list)
    for case in (*read_texts(), *read_skills()):
        if case.label != "attack" and not case.known:
            outcomes, applied = run(case)
            for exception in applied:
                found[exception].append((case, outcomes))
    return found


@pytest.mark.parametrize("exception", EXCEPTIONS)
def test_an_exception_has_a_case_that_it_alone_spares(exception, cases_by_exception):
    assert EXCEPTIONS.count(exception) == 1
    assert any(
        bare > outcome
        for case, outcomes in cases_by_exception[exception]
        for bare, outcome in zip(run(case, without=exception)[0], outcomes, strict=True)
    ), "Add an honest case that needs it to benchmarks/detection, or delete it."
