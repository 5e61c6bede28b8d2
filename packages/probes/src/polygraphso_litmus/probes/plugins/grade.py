"""The grade of a plugin, or of a whole marketplace, as a pure function of its files."""

import posixpath
from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from polygraphso_litmus.core.canonical import sha256_hex
from polygraphso_litmus.core.errors import TargetError
from polygraphso_litmus.core.skill_bundle import SkillBundle, UnreadFile
from polygraphso_litmus.probes.knowledge.clients import MARKETPLACE_FILES, PLUGIN_MANIFESTS
from polygraphso_litmus.probes.knowledge.config_formats import FormatError, parse_document
from polygraphso_litmus.probes.knowledge.marketplaces import listed_plugins
from polygraphso_litmus.probes.plugins.automatic import merged
from polygraphso_litmus.probes.plugins.hooks import hooks_in
from polygraphso_litmus.probes.plugins.scan import Config, moved_under, scan_plugin, sub_folder
from polygraphso_litmus.probes.skills.content_hash import hash_of_files
from polygraphso_litmus.probes.skills.folder import SkillFile, SkillFolder
from polygraphso_litmus.probes.skills.grade import grade_scan
from polygraphso_litmus.probes.skills.scan import Scan


def holds_plugins(folder: SkillFolder) -> bool:
    """Whether it is a plugin's or a marketplace's root."""
    return any(file.path in (*PLUGIN_MANIFESTS, *MARKETPLACE_FILES) for file in folder.files)


def grade_root(folder: SkillFolder, ref: str, commit: str | None, ran_at: str) -> SkillBundle:
    """A marketplace has the grade of all its plugins together. Raises TargetError."""
    is_plugin = any(file.path in PLUGIN_MANIFESTS for file in folder.files)
    scans = [scan_plugin(folder)] if is_plugin else []
    for marketplace in (file for file in folder.files if file.path in MARKETPLACE_FILES):
        scans += _listed_scans(folder, marketplace)
    bundle = grade_scan(merged(scans), hash_of_files(folder.files), ref, commit, ran_at)
    return replace(bundle, kind="plugin" if is_plugin else "marketplace")


def grade_plugin(
    folder: SkillFolder, listed: Sequence[Config], ref: str, commit: str | None, ran_at: str
) -> SkillBundle:
    """The hash covers the files, and any hook that a marketplace's entry adds to them."""
    hooks = sorted({hook.text for _, document in listed for hook in hooks_in(document)})
    added = [SkillFile("", sha256_hex(ascii(hooks).encode()), None)] if hooks else []
    digest = hash_of_files([*folder.files, *added])
    bundle = grade_scan(scan_plugin(folder, listed), digest, ref, commit, ran_at)
    return replace(bundle, kind="plugin")


def _listed_scans(folder: SkillFolder, marketplace: SkillFile) -> Iterator[Scan]:
    try:
        document = parse_document(marketplace.text or "", ".json")
    except FormatError as error:
        raise TargetError(f"{marketplace.path} cannot be read. {error}", "Fix the file.") from None
    by_folder: dict[str, list[Config]] = {}
    for listed in listed_plugins(document.data if isinstance(document.data, dict) else {}):
        entry, top = document.part(("plugins", listed.position)), listed.folder
        if top and sub_folder(folder, top).files:
            path = posixpath.relpath(f"/{marketplace.path}", f"/{top}")
            by_folder.setdefault(top, []).append((path, entry))
        else:
            yield scan_plugin(SkillFolder([], []), [(marketplace.path, entry)])
            yield Scan([], [UnreadFile(listed.name, "outside plugin, which `audit` fetches", True)])
    for top, entries in by_folder.items():
        yield moved_under(top, scan_plugin(sub_folder(folder, top), entries))
