"""The hash that names a skill's exact content. It is the same as the npm release's."""

import unicodedata
from collections.abc import Iterable

from polygraphso_litmus.core.canonical import sha256_hex, utf16_order
from polygraphso_litmus.probes.skills.folder import SkillFile, SkillFolder

NO_HASH = "0x"  # Of a folder that holds no SKILL.md.


def content_hash(folder: SkillFolder) -> str:
    return hash_of_files(folder.files) if folder.manifest else NO_HASH


def hash_of_files(files: Iterable[SkillFile]) -> str:
    digests = [(unicodedata.normalize("NFC", f.path), f.sha256) for f in files if f.sha256]
    digests.sort(key=lambda entry: (utf16_order(entry[0]), entry[1]))
    listing = "\n".join(f"{path}\0{digest}" for path, digest in digests)
    return sha256_hex(listing.encode(errors="surrogateescape"))
