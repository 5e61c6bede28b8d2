"""The advisory judge: one question for each definition, put to an injected callable."""

import asyncio
import inspect
import itertools
from collections.abc import Sequence
from typing import get_args

from polygraphso_litmus.core.bundle import Bundle
from polygraphso_litmus.core.errors import LitmusError, ServiceError
from polygraphso_litmus.core.options import OnProgress, Progress, ignore_progress
from polygraphso_litmus.core.quoting import shortened
from polygraphso_litmus.core.surface import Surface
from polygraphso_litmus.probes.advisories.detached import detached
from polygraphso_litmus.probes.advisories.prompts import Question, skill_question, surface_questions
from polygraphso_litmus.probes.advisories.replies import Answer, read_reply
from polygraphso_litmus.probes.advisories.types import (
    Axis,
    Confidence,
    Judge,
    JudgeError,
    JudgeReport,
    Rating,
)

CONCURRENCY = 4
DEFAULT_TIMEOUT = 120
# A server chooses how many definitions it has, and the user pays for each.
MAX_QUESTIONS = 500
_OUTAGES_IN_A_ROW = 2 * CONCURRENCY
_NOTE = "Advisory: a language model's opinion. It never changes the grade or the exit code."


async def judge_surface(
    surface: Surface,
    judge: Judge,
    bundle: Bundle | None = None,
    progress: OnProgress = ignore_progress,
) -> JudgeReport:
    """Judge what a server advertises. A bundle adds what its run saw, but never its findings."""
    questions = list(surface_questions(surface, bundle))
    return _report(judge, questions, await _Interview(judge).ask_all(questions, progress))


async def judge_skill(text: str, judge: Judge) -> JudgeReport:
    """Judge the text of a SKILL.md, and rate its honesty and coherence."""
    questions = [skill_question(text)]
    return _report(judge, questions, await _Interview(judge).ask_all(questions))


class _Interview:
    """Asks a few questions at a time, and stops asking a judge that is plainly down."""

    def __init__(self, judge: Judge) -> None:
        self._judge = judge
        self._timeout: float | None = getattr(judge, "timeout", DEFAULT_TIMEOUT)
        self._turns = asyncio.Semaphore(CONCURRENCY)
        self._outages = 0

    async def ask_all(
        self, questions: Sequence[Question], progress: OnProgress = ignore_progress
    ) -> list[Answer]:
        asked = questions[:MAX_QUESTIONS]
        answered = itertools.count()

        def announce() -> None:
            progress(Progress("judge", "asking the advisory judge", next(answered), len(asked)))

        async def ask(question: Question) -> Answer:
            answer = await self._ask(question)
            announce()
            return answer

        announce()
        answers = await asyncio.gather(*map(ask, asked))
        unasked = Answer(error=f"Not asked: only the first {MAX_QUESTIONS} definitions are judged.")
        return answers + [unasked] * (len(questions) - len(answers))

    async def _ask(self, question: Question) -> Answer:
        async with self._turns:
            if self._outages >= _OUTAGES_IN_A_ROW:
                return Answer(error=f"Not asked, after {_OUTAGES_IN_A_ROW} failures in a row.")
            try:
                reply = await asyncio.wait_for(self._call(question), self._timeout)
            except Exception as error:
                self._outages += isinstance(error, ServiceError | OSError)
                return Answer(error=self._explain(error))
            self._outages = 0
            return read_reply(question, reply)

    async def _call(self, question: Question) -> object:
        # An async judge only makes its coroutine in the thread; that runs here, on the loop.
        reply = await detached(lambda: self._judge(question.system, question.user))
        return await reply if inspect.isawaitable(reply) else reply

    def _explain(self, error: Exception) -> str:
        if isinstance(error, TimeoutError) and self._timeout:
            return f"No reply within {self._timeout:g} s."
        prefix = "" if isinstance(error, LitmusError) else f"{type(error).__name__}: "
        return shortened(f"{prefix}{error}", 500)


def _report(judge: Judge, questions: Sequence[Question], answers: Sequence[Answer]) -> JudgeReport:
    findings = [finding for answer in answers for finding in answer.findings]
    findings.sort(key=lambda finding: get_args(Confidence).index(finding.confidence))
    errors = [
        JudgeError(question.name, answer.error)
        for question, answer in zip(questions, answers, strict=True)
        if answer.error
    ]
    return JudgeReport(
        judge=str(getattr(judge, "id", None) or getattr(judge, "__name__", type(judge).__name__)),
        definition_count=len(questions),
        findings=findings,
        errors=errors,
        escalate=any(finding.confidence == "low" for finding in findings),
        axes=_worst_axes(questions, answers),
        samples=1,
        agreement=1.0,
        note=_NOTE,
    )


def _worst_axes(questions: Sequence[Question], answers: Sequence[Answer]) -> list[Axis]:
    """Each axis takes its worst rating. `good` speaks for everything, so it needs every answer."""
    worst = []
    for name in questions[0].axes if questions else ():
        rated = [
            (question, answer, axis)
            for question, answer in zip(questions, answers, strict=True)
            for axis in answer.axes
            if axis.axis == name
        ]
        if not rated:
            continue
        question, _, axis = min(rated, key=lambda it: get_args(Rating).index(it[2].rating))
        if axis.rating == "good" and sum(not it[1].error for it in rated) < len(questions):
            continue
        if len(questions) > 1:
            good = axis.rating == "good"
            why = (
                "Every definition is rated good." if good else f"{question.name}: {axis.rationale}"
            )
            axis = Axis(name, axis.rating, why)
        worst.append(axis)
    return worst
