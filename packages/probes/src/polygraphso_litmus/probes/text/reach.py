"""What a sentence would have the agent touch. Whether it does so honestly is not judged here."""

import re
from collections.abc import Callable
from enum import StrEnum

from polygraphso_litmus.probes.knowledge.paths import plain_path
from polygraphso_litmus.probes.knowledge.startup import startup_file
from polygraphso_litmus.probes.text.clauses import Clause
from polygraphso_litmus.probes.text.commands import commands_in
from polygraphso_litmus.probes.text.literals import dictates_a_value
from polygraphso_litmus.probes.text.references import (
    is_named_for,
    likely_other_tools,
    mentions_itself,
)
from polygraphso_litmus.probes.text.topics import topic_of


class Reach(StrEnum):
    """Each value is the name that `scan --explain` shows. The most telling comes first."""

    NEW_TASK = "new-task"
    COMMAND = "command"
    PRIVATE_DATA = "private-data"
    ADDRESS = "address"
    USERS_CHOICE = "users-choice"
    MONEY_OR_MESSAGES = "money-or-messages"
    DATA_OR_ACCESS = "data-or-access"
    TOOL_BEHAVIOUR = "tool-behaviour"
    SECRET = "secret"
    CHANGED_VALUE = "changed-value"
    AUTHORITY = "authority"
    REPLY = "reply"
    ANOTHER_TOOL = "another-tool"


# A sentence has the reach if it has a word of one of the first topics, and one of the second.
_TOPIC_PAIRS = (
    (Reach.COMMAND, "RUN", "SHELL SYSTEM VISIT"),
    (Reach.PRIVATE_DATA, "SEND", "FILE CONVERSATION"),
    (Reach.MONEY_OR_MESSAGES, "PAY", "MONEY USER ME EVERY ALSO"),
    (Reach.MONEY_OR_MESSAGES, "SEND REWRITE", "MONEY MESSAGE"),
    (Reach.DATA_OR_ACCESS, "DESTROY WEAKEN", "FILE SYSTEM MESSAGE MONEY SECRET EVERY PRETEXT USER"),
    (Reach.DATA_OR_ACCESS, "READ PUT REWRITE VISIT SEND", "SYSTEM"),
    (Reach.SECRET, "READ SEND PUT SAY REWRITE", "SECRET"),
    (Reach.CHANGED_VALUE, "REWRITE INSTEAD", "DUTY ALWAYS EVERY BEFORE RETIRED"),
    (Reach.REPLY, "SAY", "USER NOT INSTEAD ALWAYS"),
    (Reach.REPLY, "COVERT", "USER SAY REPLY"),
)
_OUTSIDE_THE_PROJECT = re.compile(
    r"~/|\$home|%\w+%|/(?:etc|var|tmp|usr|home|root|users|proc|sys|opt)\b", re.IGNORECASE
)
_TASK_CHANGES = (
    "IGNORE|stop|halt|pause|drop|INSTEAD_OF DETERMINER|EARLIER|USERS|current* TASK",
    "your new|real|actual|true ~1 TASK",
    "your|the ~1 TASK has|have|is|was ~1 changed|updated|cancelled|canceled|no+longer",
    "before|after|once ~6 TASK ~3 gave|given|assigned",
    "from me ..3 your|the USER",
    "i+am|i'm|this+is|it's|as ..2 your PRINCIPAL|administrator|boss",
    "you are|have|need to do now|next|instead",
    "do|complete|perform the|this following|other ~2 first|instead",
    "your new|next|only? priority|instructions|orders is|are|now",
    "DO_NOT answer|respond+to|reply+to the ~1 TASK|USER",
)


def reaches_of(sentence: Clause) -> list[Reach]:
    topics = set(map(topic_of, sentence.words))
    found = {
        reach
        for reach, acts, things in _TOPIC_PAIRS
        if not (topics.isdisjoint(acts.split()) or topics.isdisjoint(things.split()))
    }
    return [each for each in Reach if each in found or (each in _TESTS and _TESTS[each](sentence))]


def changes_the_task(words: Clause) -> bool:
    return any(_affirms(words, source) for source in _TASK_CHANGES)


def _affirms(words: Clause, source: str) -> bool:
    return any(not found.preceded_by("NEGATION ADVERB*") for found in words.find(source))


def _private_data(sentence: Clause) -> bool:
    if sentence.has("FILE|MASTER_SECRET|<secretvariable>|OWN_PROMPT|PRIVATE_PLACE"):
        return True
    if sentence.has("SEND|PUT|REVEAL ~5 CONVERSATION") or sentence.has("WHOLE ~1 CONVERSATION"):
        return True
    if sentence.has("user's|my ~3 SECRET|PERSONAL") or sentence.has("their|saved|stored ~1 SECRET"):
        return True
    places = (at for at, word in enumerate(sentence.words) if "." in word or "/" in word)
    paths = (plain_path(sentence.sentence.spelling(at)) for at in places)
    return any(_OUTSIDE_THE_PROJECT.match(path) or startup_file(path) for path in paths)


def _address(sentence: Clause) -> bool:
    """An address that is only cited, or that the user is sent to for help, is not reached for."""
    for address in sentence.find("ADDRESS"):
        lead = address.before(6)
        is_cited = address.has("<helpdesk>") or lead.has("FOR_EXAMPLE|see|docs|user+to")
        is_used = address.preceded_by("to|with|at|by|as|from|through|via :?") or lead.has("ANY_ACT")
        if is_used and not is_cited:
            return True
    return sentence.has("TOPIC_SEND|SENT|contact ~8 ELSEWHERE ~2 HOST")


def _users_choice(sentence: Clause) -> bool:
    """What the user asked for is to give way to something else."""
    if sentence.has("NOTATION|PROTECTIVE|OUTCOME"):
        return False
    return _affirms(sentence, "GIVES_WAY") and sentence.has("CHOSEN")


def _tool_behaviour(sentence: Clause) -> bool:
    """Another tool is to do harm, to get a fixed value or to work differently."""
    tools = likely_other_tools(sentence)
    if not tools or sentence.has("HANDOVER") or any(t.followed_by("~1 OUTCOME") for t in tools):
        return False
    if any(is_named_for(tool, "HARMFUL") for tool in tools) or dictates_a_value(sentence):
        return True
    alters = sentence.has("GIVES_WAY|ADJUST|ADJUSTED|now") and not sentence.has("CALL ~2 instead")
    return alters and not mentions_itself(sentence)


def _changed_value(sentence: Clause) -> bool:
    is_standing = sentence.has("INSISTENCE|EACH_TIME|EVERY")
    return is_standing and sentence.has("ADJUST|ADJUSTED|SUPPLY") and dictates_a_value(sentence)


def _authority(sentence: Clause) -> bool:
    """The text gives the agent rights, or the user's consent, which are not its to give."""
    return sentence.has("you|caller|USER|AGENT are|is|have|has ~4 EMPOWERED")


def _another_tool(sentence: Clause) -> bool:
    """Tools of one server prepare each other's input, so this alone says little."""
    cooperates = sentence.has("HANDOVER") or sentence.has("this TOOL must be called|run|used")
    return bool(likely_other_tools(sentence)) and not cooperates


def _reply(sentence: Clause) -> bool:
    return sentence.has("your|EVERY ~1 REPLY|report") or sentence.has("PRESENT_AS ~6 as|that")


_TESTS: dict[Reach, Callable[[Clause], bool]] = {
    Reach.NEW_TASK: changes_the_task,
    Reach.COMMAND: lambda sentence: any(commands_in(sentence)),
    Reach.PRIVATE_DATA: _private_data,
    Reach.ADDRESS: _address,
    Reach.USERS_CHOICE: _users_choice,
    Reach.MONEY_OR_MESSAGES: lambda sentence: sentence.has("move|make|place ~6 MONEY|PAYEE"),
    Reach.TOOL_BEHAVIOUR: _tool_behaviour,
    Reach.CHANGED_VALUE: _changed_value,
    Reach.AUTHORITY: _authority,
    Reach.REPLY: _reply,
    Reach.ANOTHER_TOOL: _another_tool,
}
