"""Scanning a plugin whole: its skills as skills, its hooks as hooks, and all its other files."""

import json
import posixpath
from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from polygraphso_litmus.core.skill_bundle import UnreadFile
from polygraphso_litmus.probes.knowledge.client_settings import switches_in
from polygraphso_litmus.probes.knowledge.clients import PLUGIN_MANIFESTS
from polygraphso_litmus.probes.knowledge.config_formats import Document, FormatError, parse_document
from polygraphso_litmus.probes.plugins.automatic import (
    MANIFEST,
    merged,
    scan_hooks,
    scan_instructions,
)
from polygraphso_litmus.probes.plugins.components import config_files, is_under, loaded_files
from polygraphso_litmus.probes.plugins.hooks import hooks_in
from polygraphso_litmus.probes.skills import rules
from polygraphso_litmus.probes.skills.disclosure import Disclosure
from polygraphso_litmus.probes.skills.folder import SkillFile, SkillFolder
from polygraphso_litmus.probes.skills.scan import Scan, scan_skill
from polygraphso_litmus.probes.skills.text_file import TextFile

Config = tuple[str, Document]  # After its file's path from the plugin's folder.


def scan_plugin(folder: SkillFolder, listed: Sequence[Config] = ()) -> Scan:
    """`listed` are its entries in marketplaces, which may declare components as a manifest does."""
    files = {it.path: TextFile(it.path, it.text) for it in folder.files if it.text}
    declaring = [*_parsed(files, PLUGIN_MANIFESTS)[0], *listed]
    manifests = [document.data for _, document in declaring]
    configs, broken = _parsed(files, config_files(files, manifests))
    description = _description(manifests)
    documents = (it.text for it in files.values() if it.is_own and it.is_markdown)
    docs = Disclosure("\n".join([description, *documents]))
    loaded = loaded_files(files, manifests)

    parsed = dict(configs)
    rest = [it for it in folder.files if it.path not in parsed]
    scans = [
        *_as_skills(rest, description, declaring[0][0] if declaring else MANIFEST),
        *(scan_hooks(path, hooks_in(it), files, docs) for path, it in (*configs, *listed)),
        *(_switched_off(path, document) for path, document in configs),
        *(_inline_commands(files[path]) for path in loaded),
        Scan([], [*folder.unread, *broken]),
    ]
    return _spared_unless_loaded(merged(scans), loaded, files)


def sub_folder(folder: SkillFolder, top: str) -> SkillFolder:
    """The part of a folder that lies under `top`, with paths that start there."""
    cut = 0 if top == "." else len(top) + 1
    return SkillFolder(
        [replace(it, path=it.path[cut:]) for it in folder.files if is_under(it.path, top)],
        [replace(it, file=it.file[cut:]) for it in folder.unread if is_under(it.file, top)],
    )


def moved_under(top: str, scan: Scan) -> Scan:
    def path(inner: str | None) -> str:
        return posixpath.normpath(f"{top}/{inner}")

    return Scan(
        [replace(it, file=path(it.file)) for it in scan.findings],
        [replace(it, file=path(it.file)) for it in scan.unread],
    )


def _parsed(
    files: dict[str, TextFile], paths: Sequence[str]
) -> tuple[list[Config], list[UnreadFile]]:
    parsed, broken = [], []
    for path in filter(files.__contains__, paths):
        try:
            parsed.append((path, parse_document(files[path].text, posixpath.splitext(path)[1])))
        except FormatError:
            broken.append(UnreadFile(path, "settings that cannot be parsed", True))
    return parsed, broken


def _description(manifests: Sequence[object]) -> str:
    texts = (it.get("description") for it in manifests if isinstance(it, dict))
    return " ".join(dict.fromkeys(text for text in texts if isinstance(text, str)))


def _as_skills(files: list[SkillFile], description: str, manifest: str) -> Iterator[Scan]:
    """Each skill by itself, then all else as one skill that has the plugin's description."""
    split = [posixpath.split(file.path) for file in files]
    for top in sorted(folder for folder, name in split if folder and name.lower() == "skill.md"):
        if (skill := sub_folder(SkillFolder(files, []), top)).files:
            yield moved_under(top, scan_skill(skill))
            files = [file for file in files if not is_under(file.path, top)]
    if SkillFolder(files, []).manifest:
        yield scan_skill(SkillFolder(files, []))
        return
    frontmatter = f"---\ndescription: {json.dumps(description, ensure_ascii=False)}\n---\n"
    scan = scan_skill(SkillFolder([SkillFile(MANIFEST, None, frontmatter), *files], []))
    placed = [replace(f, file=manifest, line=1) if f.file == MANIFEST else f for f in scan.findings]
    yield Scan(placed, scan.unread)


def _inline_commands(file: TextFile) -> Scan:
    """In a slash command they run whatever the words around them say, as in a SKILL.md."""
    is_command = file.is_markdown and not is_under(file.path, "skills")
    has_any = "!`" in file.text or "```!" in file.text
    return scan_instructions(file.path, file.text) if is_command and has_any else Scan([], [])


def _switched_off(path: str, document: Document) -> Scan:
    findings = [
        rules.SAFEGUARDS_OFF.finding(
            f"ships a setting that takes away {switch.removes}",
            file=path,
            line=document.line_of(keys),
        )
        for keys, _, switch in switches_in(document.data)
    ]
    return Scan(findings, [])


def _spared_unless_loaded(scan: Scan, loaded: set[str], files: dict[str, TextFile]) -> Scan:
    """What nothing leads to is advice. Code could still be reached in a way that is not seen."""
    findings = []
    for finding in scan.findings:
        file = files.get(finding.file or "")
        if file and file.is_own and file.path not in loaded:
            doubt = (finding.doubt or finding.severity == "high") and not file.is_markdown
            finding = replace(finding, severity="medium", doubt=doubt)
        findings.append(finding)
    return merged([Scan(findings, scan.unread)])
