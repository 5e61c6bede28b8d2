"""The decision on each target: whether it passes, given its findings and waivers."""

from collections.abc import Iterator, Sequence
from datetime import date
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from polygraphso_litmus.agent.approval import grade_with_waivers
from polygraphso_litmus.agent.identity import unpinned
from polygraphso_litmus.audit.engine.grading import Outcome
from polygraphso_litmus.audit.engine.waivers import Waiver
from polygraphso_litmus.audit.reports.subject import Subject, Verdict
from polygraphso_litmus.audit.repository import Paths, shown_path
from polygraphso_litmus.audit.rules.declared import SetupFinding
from polygraphso_litmus.core.bundle import Bundle, Grade
from polygraphso_litmus.core.rubric import is_worse
from polygraphso_litmus.core.skill_bundle import SkillBundle


class Policy(Struct, frozen=True, kw_only=True):
    minimum: Grade
    strict: bool
    waivers: Sequence[Waiver]
    today: date
    project: Path
    home: Path = Path("/")

    def needs_live_run(self, published: Outcome) -> bool:
        """Whether a published grade leaves the verdict open.

        A passing one covers only the default launch. A failing one stands, unless a waiver
        needs the findings of a run to match.
        """
        if published.inconclusive:
            return True
        key, grade = unpinned(published.target.display), published.subject.grade
        if grade and is_worse(grade, self.minimum):
            return any(unpinned(waiver.target) == key for waiver in self.waivers)
        return published.target.has_own_launch

    def decide(self, result: Outcome) -> Outcome:
        """The same result, with the verdict and its reason in the subject."""
        subject = result.subject
        waivers = [one for one in self._waivers_of(result) if not one.has_expired(self.today)]
        waived = {
            index: waiver.justification()
            for index, finding in enumerate(subject.findings)
            for waiver in waivers
            if waiver.covers(finding)
        }
        counted, reasons = subject.grade, [subject.summary]
        if waived and isinstance(subject.evidence, Bundle | SkillBundle):
            counted = grade_with_waivers(
                subject.evidence, lambda it: any(one.covers(it) for one in waivers)
            )
            reasons.append(f"With its waivers it counts as {counted}.")
        verdict: Verdict = "pass"
        unchecked = subject.unchecked or _reached_nothing(subject)
        if counted and is_worse(counted, self.minimum):
            verdict, unchecked = "FAIL", False
            reasons.append(f"{counted} is below the minimum, {self.minimum}.")
        elif any(isinstance(it, SetupFinding) for it in replace(subject, waived=waived).failures()):
            verdict, unchecked = "FAIL", False
            reasons.append("It has a high finding in how it is set up.")
        elif unchecked:
            verdict = "FAIL" if self.strict else "warn"
            if _reached_nothing(subject):
                reasons.append("No tool was reached, so the grade says little.")
        decided = replace(
            subject, summary=" ".join(reasons), verdict=verdict, unchecked=unchecked, waived=waived
        )
        return replace(result, subject=decided)

    def waiver_warnings(self, results: Sequence[Outcome]) -> Iterator[str]:
        used = {
            waiver
            for result in results
            for waiver in self._waivers_of(result)
            if any(map(waiver.covers, result.subject.findings))
        }
        for waiver in self.waivers:
            tool = f", tool {waiver.tool}" if waiver.tool else ""
            name = f"The waiver of {waiver.rule} for {waiver.target}{tool}"
            if waiver.has_expired(self.today):
                yield f"{name} expired on {waiver.expires}."
            elif waiver not in used:
                yield f"{name} matches no finding."

    def _waivers_of(self, result: Outcome) -> list[Waiver]:
        """Matched by target. A config's key is not used, as it can be given to another server."""
        target = result.target
        aliases = {target.display, result.subject.name}
        if target.is_package:
            aliases.add(unpinned(target.display))
        elif target.local_path:
            aliases.add(shown_path(target.local_path, self.project))
        aliases |= set(map(Paths(self.project, self.home).in_text, aliases))
        own = [waiver for waiver in self.waivers if waiver.names(aliases)]
        if target.kind != "plugin":
            return own
        files = {finding.file for finding in result.subject.findings if finding.file}
        return own + [it for waiver in self.waivers for it in waiver.for_holder(aliases, files)]


def _reached_nothing(subject: Subject) -> bool:
    bundle = subject.evidence
    return isinstance(bundle, Bundle) and bundle.reach is not None and bundle.reach.reached == 0
