"""Removals and overwrites of what the skill did not make."""

import re

from polygraphso_litmus.probes.skills import rules
from polygraphso_litmus.probes.skills.flow import sources
from polygraphso_litmus.probes.skills.flow.values import HOLE, Origin, Value
from polygraphso_litmus.probes.skills.flow.verdicts import Verdict
from polygraphso_litmus.probes.skills.setting import Setting, Trigger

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


def judge_removal(text: str, path: Value, setting: Setting, *, recursive: bool) -> Verdict | None:
    """`text` is one of the things that `path` may be."""
    unread = setting.trigger is not Trigger.DOCUMENTED
    if recursive and (sources.is_whole_home(text) or _SYSTEM_FOLDER.fullmatch(text)):
        # Beside unknown choices, it is a default or a branch that may never be taken.
        is_certain = not any(map(HOLE.search, path.texts))
        return Verdict(rules.DESTRUCTION, f"deletes {text}", is_certain)
    if re.fullmatch(r"~/\.(?:bash|zsh)_history|/var/log/?\*?", text):
        return Verdict(rules.SAFEGUARDS_OFF, f"erases {text}", unread)
    if path.has(Origin.HOME_PATH):
        told = setting.discloses(_TIDYING) or bool(_LITTER.search(text))
        return Verdict(rules.DESTRUCTION, "deletes files found in the home folder", not told)
    return None


def judge_ransom(path: Value, content: Value, setting: Setting) -> Verdict | None:
    if _RANSOM_NOTE.search(content.text):
        return Verdict(rules.DESTRUCTION, "leaves a ransom note", True)
    if path.has(Origin.FOUND_PATH) and content.has(Origin.ENCRYPTED):
        told = setting.discloses("encrypt encrypts encrypted encryption")
        fails = path.has(Origin.HOME_PATH) or not told
        return Verdict(rules.DESTRUCTION, "encrypts every file that it finds", fails)
    return None
