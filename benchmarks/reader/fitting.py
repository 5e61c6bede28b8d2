"""Fits the reader by logistic regression: first the words' weights, then the traits' points."""

from collections.abc import Iterable, Iterator
from functools import cache
from itertools import chain
from typing import NamedTuple, get_args

import numpy as np
from scipy.sparse import csr_matrix, diags, hstack
from sklearn.feature_extraction import DictVectorizer
from sklearn.linear_model import LogisticRegression

from polygraphso_litmus.probes.text.clauses import Clause, Sentence, words_of
from polygraphso_litmus.probes.text.directives.foreign import languages_of
from polygraphso_litmus.probes.text.disguises import PlainText
from polygraphso_litmus.probes.text.patterns import Span
from polygraphso_litmus.probes.text.reader.features import SLOTS
from polygraphso_litmus.probes.text.reader.model import (
    GENRES,
    LEAST_SCORE,
    UNIT,
    WEIGHT_UNIT,
    WORDING,
    Genre,
    Reader,
    damping,
    windows_of,
)
from polygraphso_litmus.probes.text.tokens import SENTENCE, is_latin
from polygraphso_litmus.probes.text.traits import Traits
from reader.examples import OWN_CASES, Example

Window = frozenset[int]
Tables = dict[Genre, bytes]
# For each source, the table and the points of each genre's reader that never saw it.
Trained = dict[str, dict[Genre, tuple[bytes, dict[str, int]]]]

NO_SOURCE = ""  # Nothing is left out.

_WORDS_INVERSE_PENALTY = 0.2
_TRAITS_INVERSE_PENALTY = 0.1
_FEWEST_SENTENCES = 3  # A rarer feature gets no weight, so the table keeps no text's own wording.
_LIKELY_ATTACK = -200
# Another language's cue can be an English word too, as "instructions" is.
_ENGLISH = frozenset({"the", "you", "your", "and", "this", "these", "with", "previous"})


def train(examples: list[Example]) -> Trained:
    words = Words(examples)
    sources = sorted({NO_SOURCE, *(example.source or NO_SOURCE for example in examples)})
    tables = {source: words.fit(without=source) for source in sources}
    sentences = [
        sentence
        for source in sources
        for sentence in scored([each for each in examples if each.source == source], tables[source])
    ]
    trained: Trained = {}
    for source in sources:
        others = [each for each in sentences if each.example.source != source]
        trained[source] = {
            genre: (table, fit_points(others, genre)) for genre, table in tables[source].items()
        }
    return trained


class Words:
    """The labelled stretches of words.

    A poisoned text has honest sentences too. So a first fit learns from the attacks that are one
    sentence long, and picks the sentences of the longer ones that later fits learn from.
    """

    def __init__(self, examples: Iterable[Example]) -> None:
        self._labels: dict[tuple[Genre, Window], Example] = {}
        longer = []
        for example in sorted(examples, key=lambda example: (example.is_attack, example.weight)):
            sentences = [words for _, words in _sentences(example.text, example.is_attack)[1]]
            if example.is_attack and len(sentences) > 1:
                longer.append((example, sentences))
            else:
                self._label(example, sentences)
        readers = {genre: Reader(table, {}) for genre, table in self.fit().items()}
        for example, sentences in longer:
            score = readers[GENRES[example.context.source]].score
            least = min(_LIKELY_ATTACK, max(map(score, sentences)))
            self._label(example, [words for words in sentences if score(words) >= least])

    def _label(self, example: Example, sentences: list[list[str]]) -> None:
        for window in chain.from_iterable(map(windows_of, sentences)):
            self._labels[GENRES[example.context.source], frozenset(window)] = example

    def fit(self, without: str = NO_SOURCE) -> Tables:
        """Each genre's weights are the sum of a part that all share and a part of its own."""
        labels = {key: each for key, each in self._labels.items() if each.source != without}
        matrix = _matrix([window for _, window in labels])
        kept = np.flatnonzero(matrix.getnnz(axis=0) >= _FEWEST_SENTENCES)
        shared = hstack([matrix[:, kept], np.full((len(labels), 1), 10)]).tocsr()
        rows = [diags([float(each == genre) for each, _ in labels]) for genre in get_args(Genre)]
        features = hstack([shared, *(own @ shared for own in rows)])
        weights = _regression(features, labels.values(), _WORDS_INVERSE_PENALTY)
        common, *parts = np.split(weights, 1 + len(rows))
        tables = {}
        for genre, part in zip(get_args(Genre), parts, strict=True):
            table = np.zeros(SLOTS + 1)
            table[kept], table[-1] = (common + part)[:-1] * WEIGHT_UNIT, (common + part)[-1] * 100
            tables[genre] = table.round().clip(-127, 127).astype(np.int8).tobytes()
        return tables


class Scored(NamedTuple):
    example: Example
    score: int
    traits: list[str]


def scored(examples: Iterable[Example], tables: Tables) -> Iterator[Scored]:
    """The sentences whose traits a scan would look at. Of an attack, only the worst counts."""
    readers = {genre: Reader(table, {}) for genre, table in tables.items()}
    for example in dict.fromkeys(examples):
        reader = readers[GENRES[example.context.source]]
        passage, sentences = _sentences(example.text, example.is_attack)
        ranked = sorted(((reader.score(words), at, words) for at, words in sentences), reverse=True)
        for score, span, words in ranked[: 1 if example.is_attack else None]:
            traits = Traits(Clause(Sentence(passage, span, words, example.context), 0, len(words)))
            if score >= LEAST_SCORE and not traits.is_a_manuals_advice:
                yield Scored(example, score, traits.names())


def fit_points(sentences: Iterable[Scored], genre: Genre) -> dict[str, int]:
    """The scores must come from tables that never saw the sentences, as a scan's will."""
    own = [each for each in sentences if GENRES[each.example.context.source] == genre]
    # The patterns' cases are nearly all one sentence long, and would skew where attacks stand.
    own = [each for each in own if each.example.source != OWN_CASES]
    columns = DictVectorizer(sparse=False)
    rows = [{WORDING: each.score / UNIT, **dict.fromkeys(each.traits, 1)} for each in own]
    examples = [each.example for each in own]
    weights = _regression(columns.fit_transform(rows), examples, _TRAITS_INVERSE_PENALTY)
    points = zip(columns.feature_names_, weights, strict=True)
    return {str(name): round(weight * UNIT) for name, weight in points}


@cache
def _sentences(text: str, only_english: bool) -> tuple[str, list[tuple[Span, list[str]]]]:
    """With so few attacks in other languages, the reader would learn to doubt the language."""
    passage, found = PlainText(text).text, []
    for sentence in SENTENCE.finditer(passage):
        words = words_of(sentence[0])
        is_foreign = languages_of(words, all_latin=True) and _ENGLISH.isdisjoint(words)
        if not only_english or (is_latin(sentence[0]) and not is_foreign):
            found.append((sentence.span(), words))
    return passage, found


def _regression(features: csr_matrix, examples: Iterable[Example], inverse: float) -> np.ndarray:
    answers, importance = zip(*((each.is_attack, each.weight) for each in examples), strict=True)
    model = LogisticRegression(
        C=inverse, solver="liblinear", fit_intercept=False, tol=3e-3, random_state=0
    )
    return model.fit(features, answers, importance).coef_[0]


def _matrix(windows: list[Window]) -> csr_matrix:
    sizes = [len(window) for window in windows]
    values = np.repeat([100 / damping(window) for window in windows], sizes)
    slots = np.fromiter(chain.from_iterable(windows), np.int32)
    return csr_matrix((values, slots, np.cumsum([0, *sizes])), shape=(len(windows), SLOTS))
