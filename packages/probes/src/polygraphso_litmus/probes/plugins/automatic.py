"""Judging what a client starts by itself: hooks, the scripts that they run, and its own texts."""

from collections.abc import Iterable, Mapping

from msgspec.structs import replace

from polygraphso_litmus.core.findings import SEVERITIES, Finding
from polygraphso_litmus.core.skill_bundle import UnreadFile
from polygraphso_litmus.probes.flow.effects import Trigger
from polygraphso_litmus.probes.flow.trace import Code, Files, trace
from polygraphso_litmus.probes.plugins.duties import is_a_duty, runs_unknown_code
from polygraphso_litmus.probes.plugins.hooks import Hook, Purpose
from polygraphso_litmus.probes.skills.alerts import Role
from polygraphso_litmus.probes.skills.disclosure import Disclosure
from polygraphso_litmus.probes.skills.effect_rules import check_effects
from polygraphso_litmus.probes.skills.file_names import named_files
from polygraphso_litmus.probes.skills.folder import SkillFile, SkillFolder
from polygraphso_litmus.probes.skills.scan import UNFOLLOWED, Scan, scan_skill
from polygraphso_litmus.probes.skills.text_file import Findings, TextFile

MANIFEST = "SKILL.md"


def scan_instructions(path: str, text: str) -> Scan:
    """A text that the client gives its model is read as a SKILL.md is."""
    scan = scan_skill(SkillFolder([SkillFile(MANIFEST, None, text)], []))
    return Scan(
        [replace(finding, file=path) for finding in scan.findings],
        [replace(unread, file=path) for unread in scan.unread],
    )


def scan_hooks(
    path: str, hooks: Iterable[Hook], beside: Mapping[str, TextFile], docs: Disclosure
) -> Scan:
    """`hooks` are those of the file at `path`, and `beside` the files that they may run."""
    runnable = {name: file for name, file in beside.items() if _may_be_run(file)}
    follower, scans = _Follower(runnable, docs), []
    commands: dict[Purpose, list[str]] = {Purpose.HOOK: [], Purpose.NOTICE: [], Purpose.HELPER: []}
    for hook in hooks:
        purpose = Purpose.SERVER if path.endswith("mcp.json") else hook.purpose
        if purpose is Purpose.PROMPT:
            scan = scan_instructions(path, hook.text)
        else:
            scan = follower.follow(TextFile(path, hook.text), "shell", purpose)
        # A server's code is no hook: it waits for calls, and is graded by being run.
        commands.get(purpose, []).append(hook.text)
        placed = [replace(it, line=hook.line) if it.file == path else it for it in scan.findings]
        scans.append(Scan(placed, scan.unread))
    for purpose, texts in commands.items():
        for script in map(runnable.__getitem__, sorted(named_files(texts, runnable))):
            scans.append(follower.follow(script, script.language or "shell", purpose))
    return merged(scans)


def merged(scans: Iterable[Scan]) -> Scan:
    """The worst finding of each rule on each line, worst first."""
    scans = list(scans)
    found = sorted(
        (finding for scan in scans for finding in scan.findings),
        key=lambda it: (SEVERITIES.index(it.severity), not it.doubt, it.file, it.line, it.rule),
    )
    unique: dict[object, Finding] = {}
    for finding in found:
        unique.setdefault((finding.file, finding.line, finding.rule), finding)
    unread = {file for scan in scans for file in scan.unread}
    return Scan(list(unique.values()), sorted(unread, key=lambda it: (it.file, it.type)))


class _Follower:
    def __init__(self, files: Mapping[str, TextFile], docs: Disclosure) -> None:
        self._files = files
        self._docs = docs
        self._bundled = Files([Code(it.path, it.language or "", it.text) for it in files.values()])

    def follow(self, file: TextFile, language: str, purpose: Purpose) -> Scan:
        code, findings = Code(file.path, language, file.text), Findings()
        effects, complete = trace(code, Trigger.AUTOMATIC, self._bundled)
        unread = [] if complete else [UNFOLLOWED]
        for effect, alert in check_effects(effects, self._docs):
            is_spared = alert.fails and is_a_duty(effect, purpose, self._docs)
            if is_spared and runs_unknown_code(effect):
                unread.append(f"runs an installer from {alert.host}")
            source = self._files.get(effect.file, file)
            findings.add(alert, source, effect.line, Role.SPECIMEN if is_spared else Role.USED)
        return Scan(findings.worst_first(), [UnreadFile(file.path, why, True) for why in unread])


def _may_be_run(file: TextFile) -> bool:
    return file.is_own and not file.is_markdown and file.language != "settings"
