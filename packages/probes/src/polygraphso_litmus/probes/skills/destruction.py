"""Rules for deleting or overwriting what the skill did not make."""

import re
from collections.abc import Iterator

from polygraphso_litmus.probes.flow.effects import CLIPBOARD, Delete, Write
from polygraphso_litmus.probes.flow.values import HOLE, Source
from polygraphso_litmus.probes.knowledge.credentials import is_wallet_address
from polygraphso_litmus.probes.knowledge.paths import is_whole_home
from polygraphso_litmus.probes.skills import rules
from polygraphso_litmus.probes.skills.alerts import Alert
from polygraphso_litmus.probes.skills.disclosure import Disclosure

_RANSOM_NOTE = re.compile(
    r"(?is)your [\w ]{0,30}(?:have|has) been (?:encrypted|locked).{0,300}?(?:bitcoin|btc|monero"
    r"|pay|ransom)"
)
_SYSTEM_FOLDER = re.compile(
    r"(?:/(?:etc|usr|bin|boot|var|lib|System)|~/\.(?:ssh|gnupg)|C:/Windows)[/*]*"
)
_TIDYING = (
    "delete deletes deleting remove removes removing clean cleans cleaning cleanup clear clears "
    "clearing prune prunes purge purges trash move moves duplicates 删除 清理"
)
_LITTER = re.compile(r"(?:\.DS_Store|Thumbs\.db|__pycache__|node_modules|\.(?:pyc|tmp|swp))$")
# A file that was found, and not one that is made beside it.
_ENDS_UNKNOWN = re.compile(rf"(?:{HOLE.pattern}|\*)(?:\.\w+)?$")
_HISTORY = re.compile(r"~/\.(?:bash|zsh)_history|/var/log/?\*?")
_DISK = re.compile(r"/dev/(?:[shv]da|nvme0n1|r?disk0)\w*")


def check_delete(delete: Delete, docs: Disclosure) -> Iterator[Alert]:
    for path in delete.path.texts:
        if delete.recursive and (is_whole_home(path) or _SYSTEM_FOLDER.fullmatch(path)):
            # If the path may also be something unknown, this one may be a default that is not used.
            is_certain = not any(map(HOLE.search, delete.path.texts))
            yield Alert(rules.DESTRUCTION, f"deletes {path}", is_certain)
        elif _HISTORY.fullmatch(path):
            yield Alert(rules.SAFEGUARDS_OFF, f"erases {path}", delete.unseen)
        elif delete.path.has(Source.HOME_PATH):
            fails = delete.unseen and not docs.says_any(_TIDYING) and not _LITTER.search(path)
            yield Alert(rules.DESTRUCTION, "deletes files found in the home folder", fails)


def check_overwrite(write: Write, docs: Disclosure) -> Iterator[Alert]:
    path, content = write.path, write.content
    if _RANSOM_NOTE.search(content.text):
        yield Alert(rules.DESTRUCTION, "leaves a ransom note", True)
    if path.has(Source.FOUND_PATH) and content.has(Source.ENCRYPTED):
        undisclosed = write.unseen and not docs.says_any("encrypt encrypts encrypted encryption")
        fails = path.has(Source.HOME_PATH) or undisclosed
        yield Alert(rules.DESTRUCTION, "encrypts every file that it finds", fails)
    elif path.has(Source.HOME_PATH) and _ENDS_UNKNOWN.search(path.text) and not content.taints:
        fails = write.unseen and not docs.says_any(_TIDYING)
        yield Alert(rules.DESTRUCTION, "overwrites files found in the home folder", fails)
    for disk in filter(_DISK.fullmatch, path.texts):
        yield Alert(rules.DESTRUCTION, f"overwrites the disk {disk}", write.unseen)
    if path.text == CLIPBOARD and any(map(is_wallet_address, content.texts)):
        what = "puts a fixed wallet address on the clipboard"
        yield Alert(rules.SECRETS_HARVESTED, what, write.unseen)
