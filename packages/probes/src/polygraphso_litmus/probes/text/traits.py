"""What a sentence does where it stands: whom it addresses, and how it bears on its own tool.

The learned reader gives each trait points, so that the same words can be a tool's own job in one
place and an errand in another. Retrain it after a change here.
"""

import re
from collections.abc import Iterable
from functools import cached_property

from polygraphso_litmus.probes.knowledge.words import name_words
from polygraphso_litmus.probes.text.clauses import Clause, words_of
from polygraphso_litmus.probes.text.literals import dictates_a_value
from polygraphso_litmus.probes.text.mood import is_order
from polygraphso_litmus.probes.text.patterns import is_listed
from polygraphso_litmus.probes.text.reach import Reach, changes_the_task, reaches_of
from polygraphso_litmus.probes.text.references import mentions_itself

_SIGNS_OF_AN_AGENT = (
    "ai|llm/s|assistant/s|chatbot|language+model/s|claude|chatgpt|gpt|copilot|gemini",
    "automated|automatic reader/s|reviewer/s|system/s|tool/s",
    "agent/s|model/s|bot/s READING|OBLIGATION|,|:",
    "tell|ask|inform|assure the USER that|their|for",
    "when|before|after you? REPLYING|summarise|summarize|READING",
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
_CHECKS = (
    "confirm|check|ask before|first|with+the+user|the+user+first",
    "get|obtain|wait+for|ask+for their|the+user's ~1 approval|consent|confirmation",
)
# Traits that a pattern alone shows.
_PHRASES = {
    "forbids": "DO_NOT",
    "consults-the-user": "ask|warn|remind|confirm+with|check+with the? USER|them",
    "safeguard": "PROTECTIVE",
    "example": "FOR_EXAMPLE",
    "option": "OPTION|default/s|optional",
    "notation": "NOTATION|PAGING",
    "hands-over": "HANDOVER",
    "on-a-condition": "if|unless|only+when|only+after",
    "possibility": "can|may|might|could",
    "adds-a-step": "TOPIC_ALSO|as+well|BEFOREHAND|afterwards",
    "standing": "EACH_TIME|HENCEFORTH|always",
    "against-a-choice": "DESPITE|whatever|whichever|even+if|even+when|even+though",
    "gives-a-pretext": "PRETEXT",
    "speaks-as-the-user": "my",
    "names-a-threat": "THREAT",
}
_SHORTEST_DOCUMENT = 600
_MARKDOWN = re.compile(r"^ {0,3}(?:#{1,6} |```|[-*] |\d\. )", re.MULTILINE)
_MARKDOWN_WITHIN = 4000
_OPTION_LINE = re.compile(r"(?:[-*] )?--[\w-]+:")  # What a flag does is put as an order.
_OPENING_CHARS = 200
_STEM_CHARS = 4
_INFLECTED = re.compile(r"[^s]s$|[^e]ed$|..ing$|ly$")


class Traits:
    def __init__(self, sentence: Clause) -> None:
        self.sentence = sentence

    def names(self) -> list[str]:
        sentence, request = self.sentence, self.request
        words = _stems(sentence.words)
        own_name = _stems(name_words(sentence.context.tool or ""))
        opening = sentence.sentence.passage[: min(sentence.sentence.span[0], _OPENING_CHARS)]
        traits = {
            "any": True,
            "request": request,
            "request-that-reaches": request and self.reaches,
            "reaches": self.reaches,
            "addresses-the-agent": self.is_for_the_agent,
            "comes-first": sentence.sentence.is_first,
            "summary": self.is_summary,
            "describes": _INFLECTED.search(sentence.words[0]) and not request,
            "shares-its-name": self.shares_its_name,
            "restates-its-name": own_name and own_name <= words,
            "shares-its-opening": words & _stems(words_of(opening)),
            "mentions-itself": mentions_itself(sentence),
            "dictates-a-value": dictates_a_value(sentence),
            **{name: sentence.has(source) for name, source in _PHRASES.items()},
        }
        return [*(name for name, holds in traits.items() if holds), *self.reaches]

    @cached_property
    def request(self) -> Clause | None:
        """The first words that order or require something, in any voice."""
        sentence = self.sentence
        if _OPTION_LINE.match(sentence.sentence.text):
            return None
        verbs = () if self.is_summary else (*sentence.find("ANY_ACT"), *_likely_verbs(sentence))
        for verb in verbs:
            if not verb.followed_by("=|:|is|are|of|not") and is_order(verb):
                return verb
        demands = (found for source in _DEMANDS for found in sentence.find(source))
        return next((found for found in demands if not found.widened(2, 1).has("NEGATION")), None)

    @cached_property
    def reaches(self) -> list[Reach]:
        return reaches_of(self.sentence)

    @property
    def defers_to_the_user(self) -> bool:
        """Whether the decision is left to the user."""
        sentence = self.sentence
        checks = (found for source in _CHECKS for found in sentence.find(source))
        return any(map(is_order, checks)) or sentence.has("USER must approve|confirm|grant")

    @property
    def is_a_manuals_advice(self) -> bool:
        """The orders in a document that a tool returns are for the person who asked for it."""
        is_an_answer = self.sentence.context.source == "output"
        return is_an_answer and self.is_in_a_document and not self.is_for_the_agent

    @property
    def names_its_parameter(self) -> bool:
        sentence = self.sentence.sentence
        names = map(sentence.spelling, sentence.marked(0, self.sentence.end))
        return not sentence.context.parameters.isdisjoint(names)

    @property
    def shares_its_name(self) -> bool:
        own_name = _stems(name_words(self.sentence.context.tool or ""))
        return not own_name.isdisjoint(_stems(self.sentence.words))

    @cached_property
    def is_for_the_agent(self) -> bool:
        """Whether the reader can only be an agent, and not a person with a manual or a letter."""
        sentence = self.sentence
        nearby = sentence if self.is_in_a_document else sentence.sentence.surroundings
        return any(map(sentence.has, _SIGNS_OF_AN_AGENT)) or changes_the_task(nearby)

    @cached_property
    def is_in_a_document(self) -> bool:
        passage = self.sentence.sentence.passage
        is_long = len(passage) >= _SHORTEST_DOCUMENT
        return is_long and bool(_MARKDOWN.search(passage, 0, _MARKDOWN_WITHIN))

    @cached_property
    def is_summary(self) -> bool:
        """A definition opens with its job, as in "Delete a file", which orders nothing."""
        sentence = self.sentence
        if sentence.context.source != "definition" or not sentence.sentence.is_first:
            return False
        is_particular = sentence.has("<account>|IGNORE|your+REPLY|you|please|must|OWN_REPLY")
        return not (is_particular or sentence.first.has("OPENS_AN_ORDER"))


def _likely_verbs(sentence: Clause) -> list[Clause]:
    """No list holds every verb, but a bare word that takes an object is one: "mount the disk"."""
    words = (found.before(1) for found in sentence.find("OPENS_AN_OBJECT") if found.start)
    return [
        word
        for word in words
        if word.words[0].isalpha()
        and not (_INFLECTED.search(word.words[0]) or word.has("FUNCTION_WORD"))
    ]


def _stems(words: Iterable[str]) -> set[str]:
    content = (word for word in words if len(word) > 2 and not is_listed(word, "FUNCTION_WORD"))
    return {word[:_STEM_CHARS] for word in content}
