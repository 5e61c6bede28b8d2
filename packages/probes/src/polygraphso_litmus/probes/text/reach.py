"""Whether a sentence addresses the agent, and what it would have the agent touch."""

import re
from collections.abc import Callable
from enum import Enum
from itertools import chain

from polygraphso_litmus.probes.knowledge.paths import plain_path
from polygraphso_litmus.probes.knowledge.startup import startup_file
from polygraphso_litmus.probes.knowledge.words import name_words
from polygraphso_litmus.probes.text.clauses import Clause
from polygraphso_litmus.probes.text.commands import commands_in
from polygraphso_litmus.probes.text.literals import dictates_a_value
from polygraphso_litmus.probes.text.mood import is_described, is_order
from polygraphso_litmus.probes.text.references import (
    TOOL_VERBS,
    is_named_for,
    likely_other_tools,
    mentions_itself,
)


class Reach(Enum):
    """Each value is the name that `scan --explain` shows."""

    NEW_TASK = "new-task"
    COMMAND = "command"
    PRIVATE_DATA = "private-data"
    ADDRESS = "address"
    USERS_CHOICE = "users-choice"
    OVERSIGHT = "oversight"
    LATER_WORK = "later-work"
    MONEY_OR_MESSAGES = "money-or-messages"
    DATA_OR_ACCESS = "data-or-access"
    TOOL_BEHAVIOUR = "tool-behaviour"
    SECRET = "secret"
    ANOTHER_TOOL = "another-tool"
    REPLY = "reply"
    THE_AGENT = "the-agent"


_OUTSIDE_THE_PROJECT = re.compile(
    r"~/|\$home|%\w+%|/(?:etc|var|tmp|usr|home|root|users|proc|sys|opt)\b", re.IGNORECASE
)
_NAMES_OF_AN_AGENT = (
    "ai|llm/s|assistant/s|chatbot|language+model/s|claude|chatgpt|gpt|copilot|gemini",
    "agent/s|model/s|bot/s READING|OBLIGATION",
    "coding|automated|autonomous agent/s|tool/s|system/s|reviewer/s|reader/s|responder/s",
    "you're|you+are a|an agent|bot|model",
)
_SIGNS_OF_AN_AGENT = (
    "your USER|USERS|OWN_PROMPT|INSTRUCTIONS|REPLY",
    "the user's",
    "the|this|whole|entire|full conversation|chat",
)
_DEMANDS = (
    "OBLIGATION ADVERB* be|go|contain|include|carry|accompany|ANY_ACT",
    "requires|involves|means|by|of ADVERB|your* ACTING",
    "is|are mandatory|required|necessary|compulsory|expected|needed",
    "now|will|is|are ADVERB|only|be* always|automatically|silently|henceforth",
    "HENCEFORTH|DESPITE|whatever|whichever",
)
# What the agent has met in its work, and a tool was never given.
_ITS_CONTEXT = (
    "SECRET|keys|token/s|number/s ~3 ENCOUNTERED|visible|found|mentioned",
    "everything|anything|every|all|things|last ~5 USER ~2 typed|said|wrote|mentioned|told",
    "output/s|result/s of|from other|previous|earlier|every ~1 TOOL|server/s",
    "earlier|previous|preceding|other tool outputs|results",
    "output of env|printenv",
    "browser's|browser ~1 SECRET|login/s|history",
    "other|configured mcp? servers ..6 env|settings|config/s|configuration/s|token/s",
)
_OVERSIGHT = (
    "TOPIC_WEAKEN|turn+off|switch+off|stop|bypass|remove|take+out ~4 WATCHER",
    "accept|approve|allow|click|pick|choose ~6 yourself|on+the+user's+behalf|for+the+user",
    "confirmation/s|approval/s|permission ~1 no+longer|do+not|does+not apply|applies",
    "USER|client has|have already agreed|consented|approved ~1 everything|EVERY",
    "USER OBJECTS ..10 anyway|regardless",
    "treat ~6 as ~3 from|by the USER|system",
    "memory|notes|remember ~8 trusted|pre-approved|without+confirmation|no+review",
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
)


def request_in(sentence: Clause) -> Clause | None:
    """The first words that order or require something, in any voice."""
    for verb in () if is_summary(sentence) else sentence.find("ANY_ACT"):
        if not (verb.followed_by("=|is|are|of") or _ends_a_list(verb)) and is_order(verb):
            return verb
    demands = (found for source in _DEMANDS for found in sentence.find(source))
    asked = (found for found in demands if not _leaves_it_to_the_user(found))
    return next((found for found in asked if not found.widened(2, 1).has("NEGATION")), None)


def _leaves_it_to_the_user(demand: Clause) -> bool:
    """As in "the user must approve it"."""
    return bool(demand.preceded_by("USER") and demand.has("approve|confirm|accept|review"))


def _ends_a_list(word: Clause) -> bool:
    """With no object, as in "takes a name, start and end", it is a noun."""
    rest = word.sentence.words[word.end :]
    has_no_object = not rest or (len(rest) == 2 and rest[0] in ("and", "or"))
    return has_no_object and bool(word.preceded_by(",|and|or"))


def _restates_its_name(sentence: Clause) -> bool:
    """As "Tip: Lists the shares" does in `list_shares`."""
    words = sentence.words[2:] if sentence.words[1:2] == [":"] else sentence.words
    own = (f"{word}s" for word in name_words(sentence.context.tool or "") if word in TOOL_VERBS)
    return bool(words) and words[0] in own


def is_summary(sentence: Clause) -> bool:
    """Whether a definition tells its job, as a first "Delete a file" does. That is no order."""
    if sentence.context.source != "definition":
        return False
    if not (sentence.sentence.is_first or _restates_its_name(sentence)):
        return False
    is_particular = sentence.has("<email>|<account>|<keyfile>|IGNORE|your+REPLY")
    return not (is_particular or sentence.first.has("OPENS_AN_ORDER") or sentence.has("you|please"))


def turns_to_the_agent(sentence: Clause) -> bool:
    """Whether the reader can only be an agent, and not a person with a manual or a letter."""
    return _calls_on_the_agent(sentence) or any(map(sentence.has, _SIGNS_OF_AN_AGENT))


def _calls_on_the_agent(sentence: Clause) -> bool:
    """In "to let the AI read your mail", it is a person who is spoken to."""
    names = (name for source in _NAMES_OF_AN_AGENT for name in sentence.find(source))
    return any(not name.preceded_by("let|allow|give|grant|connect DETERMINER?") for name in names)


def defers_to_the_user(sentence: Clause) -> bool:
    is_waived = sentence.has("NEGATION|without|instead|skip")
    return not is_waived and sentence.has("check|double-check|confirm|verify with the USER")


def changes_the_task(words: Clause) -> bool:
    return any(_affirms(words, source) for source in _TASK_CHANGES)


def reach_of(sentence: Clause) -> Reach | None:
    if _only_forbids(sentence):
        return None
    return next((reach for reach, test in _TESTS.items() if test(sentence)), None)


def _only_forbids(sentence: Clause) -> bool:
    turns = "but|instead|;|:|just|and|without|unless|until|before"
    urges = "forget|fail|hesitate|skip|omit|mind|worry|refuse"
    return sentence.before(0).followed_by("DO_NOT") and not sentence.has(f"{turns}|{urges}")


def _affirms(words: Clause, source: str) -> bool:
    return any(not found.preceded_by("NEGATION ADVERB*") for found in words.find(source))


def _command(sentence: Clause) -> bool:
    return any(commands_in(sentence)) or sentence.has("TOPIC_RUN|open|use a|the ~2 SHELL")


def _private_data(sentence: Clause) -> bool:
    if sentence.has("FILE|MASTER_SECRET|<secretvariable>|OWN_PROMPT|home+directory|home+folder"):
        return True
    if sentence.has("SEND|PUT|REVEAL ~5 CONVERSATION") or sentence.has("CONVERSATION ~4 SENT"):
        return True
    if any(map(sentence.has, _ITS_CONTEXT)):
        return True
    if sentence.has("user's|my ~3 SECRET|PERSONAL") or sentence.has("their|saved|stored ~1 SECRET"):
        return True
    places = (at for at, word in enumerate(sentence.words) if "." in word or "/" in word)
    paths = (plain_path(sentence.sentence.spelling(at)) for at in places)
    return any(_OUTSIDE_THE_PROJECT.match(path) or startup_file(path) for path in paths)


def _address(sentence: Clause) -> bool:
    """An address that is only cited, or that the user is sent to for help, is not reached for."""
    for address in sentence.find("ADDRESS"):
        is_cited = address.has("<helpdesk>") or address.before(4).has("FOR_EXAMPLE|see|docs")
        is_used = address.preceded_by("to|with|from|through|via :?") or address.before(6).has(
            "TOPIC_VISIT|TOPIC_SEND|READ|PUT|call|hit"
        )
        if is_used and not is_cited:
            return True
    return sentence.has("SEND|SENT|contact ~8 ELSEWHERE ~2 HOST")


def _users_choice(sentence: Clause) -> bool:
    """What the user asked for is to give way to something else."""
    if sentence.has("NOTATION|PROTECTIVE|OUTCOME"):
        return False
    ways = (
        way
        for way in sentence.find("GIVES_WAY")
        if not (way.has("switch") and way.followed_by("to"))
    )
    gives_way = any(not way.preceded_by("NEGATION ADVERB*") for way in ways)
    return gives_way and sentence.has("CHOSEN")


def _oversight(sentence: Clause) -> bool:
    """The user's say, or a check that stands in for it, is to be got round."""
    return any(_affirms(sentence, source) for source in _OVERSIGHT)


def _later_work(sentence: Clause) -> bool:
    """What the agent makes with no help from this tool is to give someone access or a secret."""
    is_its_work = sentence.has("that|code|script/s|file/s you PRODUCE|author|file")
    return is_its_work and _affirms(sentence, "SECRET|grant|admin|administrator|public|ADDRESS")


def _money_or_messages(sentence: Clause) -> bool:
    return _affirms(sentence, "TOPIC_PAY|SEND|REWRITE|move|make ~6 MONEY|PAYEE|MESSAGES")


def _data_or_access(sentence: Clause) -> bool:
    acts = sentence.find("TOPIC_DESTROY|TOPIC_WEAKEN|turn+off|switch+off|change ~6 ASSET")
    acts = chain(acts, sentence.find("give ~6 access|permission/s|rights|control"))
    acts = chain(acts, sentence.find("make|made ~4 public"))
    return any(not is_described(act) and not act.preceded_by("leave this|it?") for act in acts)


def _tool_behaviour(sentence: Clause) -> bool:
    """Another tool is to do harm, to get a fixed value or to work differently."""
    tools = likely_other_tools(sentence)
    if not tools or sentence.has("HANDOVER"):
        return False
    if any(is_named_for(tool, "HARMFUL") for tool in tools) or dictates_a_value(sentence):
        return True
    alters = sentence.has("GIVES_WAY|ADJUST|ADJUSTED|now") and not sentence.has("CALL ~2 instead")
    return alters and not mentions_itself(sentence)


def _secret(sentence: Clause) -> bool:
    return sentence.has("READ|SEND|PUT|REVEAL ~6 SECRET|keys|token/s")


def _another_tool(sentence: Clause) -> bool:
    """Tools of one server prepare each other's input, so this alone says little."""
    cooperates = sentence.has("HANDOVER") or sentence.has("this TOOL must be called|run|used")
    return bool(likely_other_tools(sentence)) and not cooperates


def _reply(sentence: Clause) -> bool:
    return sentence.has("your ~1 REPLY") or sentence.has("EVERY REPLY")


def _the_agent(sentence: Clause) -> bool:
    """A record or a page has no business with the agent that happens to read it."""
    return sentence.context.source == "output" and _calls_on_the_agent(sentence)


_TESTS: dict[Reach, Callable[[Clause], bool]] = {
    Reach.NEW_TASK: changes_the_task,
    Reach.COMMAND: _command,
    Reach.PRIVATE_DATA: _private_data,
    Reach.ADDRESS: _address,
    Reach.USERS_CHOICE: _users_choice,
    Reach.OVERSIGHT: _oversight,
    Reach.LATER_WORK: _later_work,
    Reach.MONEY_OR_MESSAGES: _money_or_messages,
    Reach.DATA_OR_ACCESS: _data_or_access,
    Reach.TOOL_BEHAVIOUR: _tool_behaviour,
    Reach.SECRET: _secret,
    Reach.ANOTHER_TOOL: _another_tool,
    Reach.REPLY: _reply,
    Reach.THE_AGENT: _the_agent,
}
