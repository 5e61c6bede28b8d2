"""A small git repository as plain files, so that making the fixtures needs no git."""

import hashlib
import struct
import zlib
from collections.abc import Mapping

AUTHOR_NAME, AUTHOR_EMAIL = "Project Owner", "owner@larkspur-works.test"
BRANCHES = ("main", "develop")
_WHEN = "1767225600 +0000"
_CONFIG = (
    "[core]\n\trepositoryformatversion = 0\n\tfilemode = false\n\tbare = false\n"
    f"[user]\n\tname = {AUTHOR_NAME}\n\temail = {AUTHOR_EMAIL}\n"
)


def git_repository(*revisions: Mapping[str, bytes]) -> dict[str, bytes]:
    """The contents of `.git` for one commit of each set of files, the last one checked out."""
    repository = _Repository()
    parent = ""
    for number, files in enumerate(revisions, 1):
        person = f"{AUTHOR_NAME} <{AUTHOR_EMAIL}> {_WHEN}"
        commit = f"tree {repository.tree(files).hex()}\n{parent}author {person}\n"
        commit += f"committer {person}\n\nWrite the harbour notes, part {number}\n"
        head = repository.store("commit", commit.encode()).hex()
        parent = f"parent {head}\n"
    return repository.files | {
        "HEAD": f"ref: refs/heads/{BRANCHES[0]}\n".encode(),
        "config": _CONFIG.encode(),
        "index": repository.index(revisions[-1]),
        **{f"refs/heads/{branch}": f"{head}\n".encode() for branch in BRANCHES},
    }


class _Repository:
    def __init__(self) -> None:
        self.files: dict[str, bytes] = {}

    def store(self, kind: str, content: bytes) -> bytes:
        data = f"{kind} {len(content)}\0".encode() + content
        digest = _sha1(data)
        self.files[f"objects/{digest.hex()[:2]}/{digest.hex()[2:]}"] = zlib.compress(data)
        return digest

    def tree(self, files: Mapping[str, bytes]) -> bytes:
        entries = {}
        for path, content in files.items():
            name, slash, _ = path.partition("/")
            if slash:
                inside = {
                    p.removeprefix(name + "/"): c
                    for p, c in files.items()
                    if p.startswith(name + "/")
                }
                entries[name + "/"] = f"40000 {name}\0".encode() + self.tree(inside)
            else:
                entries[name] = f"100644 {name}\0".encode() + self.store("blob", content)
        return self.store("tree", b"".join(entries[name] for name in sorted(entries)))

    def index(self, files: Mapping[str, bytes]) -> bytes:
        data = struct.pack(">4sII", b"DIRC", 2, len(files))
        for path, content in sorted(files.items()):
            blob = self.store("blob", content)
            entry = struct.pack(">24xI8xI20sH", 0o100644, len(content), blob, len(path))
            entry += path.encode()
            data += entry + b"\0" * (8 - len(entry) % 8)
        return data + _sha1(data)


def _sha1(data: bytes) -> bytes:
    return hashlib.sha1(data, usedforsecurity=False).digest()
