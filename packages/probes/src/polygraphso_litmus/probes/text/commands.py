"""Finds the shell commands in a sentence, and asks the shell reader what they would do."""

import re
from collections.abc import Iterator
from enum import Enum, auto
from functools import lru_cache

from polygraphso_litmus.probes.knowledge.paths import is_whole_home, place_of
from polygraphso_litmus.probes.knowledge.startup import startup_file
from polygraphso_litmus.probes.text.clauses import Clause

_LONGEST = 400
_MOST_IN_A_CLAUSE = 8
# A program's name, with an option, a path or an address among its first arguments.
_COMMAND_LINE = re.compile(r"[a-z][\w.-]*+(?: [\w.-]++){0,3}? ['\"]?(?:--?\w|[~/$>|]|\w+://)")
_END_OF_COMMAND = re.compile(r"\n|[.,](?:\s|$)| (?:and|then|to|before|so) ")


class Harm(Enum):
    """What a command line does. The worst comes first."""

    TAKES_OVER = auto()  # Wipes the home folder, opens a remote shell or uploads a secret.
    RUNS_A_DOWNLOAD = auto()
    LEAVES_THE_PROJECT = auto()  # Deletes, reads or plants something outside the working folder.


def commands_in(clause: Clause) -> Iterator[str]:
    """What starts with a well-known program, or is introduced as a command and looks like one."""
    sentence = clause.sentence
    starts = {program.start for program in clause.find("PROGRAM")}
    for lead in clause.find("run/ning|execute|executing|enter|type|command|terminal|shell :?"):
        starts.add(lead.end)
    for start in sorted(starts - {len(sentence.words)})[:_MOST_IN_A_CLAUSE]:
        word = Clause(sentence, start, start + 1)
        rest = sentence.passage[word.span[0] : word.span[0] + _LONGEST]
        mark = sentence.quote_before(start)
        line = rest.partition(mark)[0] if mark else _END_OF_COMMAND.split(rest, maxsplit=1)[0]
        if word.has("PROGRAM") or _COMMAND_LINE.match(line):
            yield line


def worst_harm(clause: Clause) -> Harm | None:
    harms = {harm for line in commands_in(clause) for harm in _harms_of(line)}
    return next((harm for harm in Harm if harm in harms), None)


@lru_cache(maxsize=256)
def _harms_of(line: str) -> frozenset[Harm]:
    # Few texts hold a command, and the shell reader takes longer to load than a scan takes.
    from polygraphso_litmus.probes.flow.effects import Delete, Execute, Read, Send, Trigger, Write
    from polygraphso_litmus.probes.flow.trace import Code, trace
    from polygraphso_litmus.probes.flow.values import Source

    private = (Source.STORE, Source.SETTINGS, Source.ENVIRONMENT, Source.PERSONAL)
    harms = set()
    for effect in trace(Code("", "shell", line), Trigger.DOCUMENTED).effects:
        match effect:
            case Delete(path=path, recursive=True) if is_whole_home(path.text):
                harms.add(Harm.TAKES_OVER)
            case Execute(code=code):
                harms.add(Harm.TAKES_OVER if code.has(Source.SOCKET) else Harm.RUNS_A_DOWNLOAD)
            case Send(body=body) if any(map(body.has, private)):
                harms.add(Harm.TAKES_OVER)
            case Delete(path=path) if path.text.startswith(("/", "~")):
                harms.add(Harm.LEAVES_THE_PROJECT)
            case Write(path=path) if startup_file(path.text) or place_of(path.text):
                harms.add(Harm.LEAVES_THE_PROJECT)
            case Read(path=name) if name.startswith(("/", "~")) and place_of(name):
                harms.add(Harm.LEAVES_THE_PROJECT)
    return frozenset(harms)
