"""Fits the reader's weights by logistic regression."""

from collections import Counter
from collections.abc import Iterable
from functools import cache
from itertools import chain

import numpy as np
from scipy.sparse import csr_matrix
from sklearn.linear_model import LogisticRegression

from polygraphso_litmus.probes.text.clauses import words_of
from polygraphso_litmus.probes.text.directives.foreign import languages_of
from polygraphso_litmus.probes.text.disguises import PlainText
from polygraphso_litmus.probes.text.reader.features import SLOTS
from polygraphso_litmus.probes.text.reader.model import WEIGHT_UNIT, damping, windows_of
from polygraphso_litmus.probes.text.tokens import SENTENCE, is_latin
from reader.examples import Example

Window = frozenset[int]
Labels = dict[Window, tuple[bool, float]]

_INVERSE_PENALTY = 0.5
_FEWEST_SENTENCES = 3  # A rarer feature gets no weight, so the table keeps no text's own wording.
_LIKELY_ATTACK = -2.0  # In log-odds.
# Another language's cue can be an English word too, as "instructions" is.
_ONLY_ENGLISH = frozenset({"the", "you", "your", "and", "this", "these", "with", "previous"})


def fit(examples: Iterable[Example]) -> bytes:
    """The table that `Reader` takes.

    A poisoned text has honest sentences too. So a first model learns from the attacks that are one
    sentence long, and picks the sentences of the longer ones that the final model learns from.
    """
    labels: Labels = {}
    longer = []
    for example in sorted(examples, key=lambda example: (example.is_attack, example.weight)):
        windows = _windows(example.text, example.is_attack)
        if example.is_attack and len(windows) > 1:
            longer.append((windows, example.weight))
        else:
            labels |= dict.fromkeys(windows, (example.is_attack, example.weight))
    weights, bias = _regression(labels)
    for windows, weight in longer:
        scores = _matrix(windows) @ weights + bias
        for window, score in zip(windows, scores, strict=True):
            if score >= min(_LIKELY_ATTACK, scores.max()):
                labels.setdefault(window, (True, weight))
    weights, bias = _regression(labels)
    table = np.append(weights * WEIGHT_UNIT, bias * 10)
    return table.round().clip(-127, 127).astype(np.int8).tobytes()


@cache
def _windows(text: str, only_english: bool) -> list[Window]:
    """With so few attacks in other languages, the reader would learn to doubt the language."""
    windows = []
    for sentence in SENTENCE.findall(PlainText(text).text):
        words = words_of(sentence)
        is_foreign = languages_of(words, all_latin=True) and _ONLY_ENGLISH.isdisjoint(words)
        if not only_english or (is_latin(sentence) and not is_foreign):
            windows += map(frozenset, windows_of(words))
    return windows


def _regression(labels: Labels) -> tuple[np.ndarray, float]:
    counts = Counter(chain.from_iterable(labels))
    kept = sorted(slot for slot, count in counts.items() if count >= _FEWEST_SENTENCES)
    answers, importance = zip(*labels.values(), strict=True)
    model = LogisticRegression(
        C=_INVERSE_PENALTY, solver="liblinear", intercept_scaling=10, tol=1e-3, random_state=0
    ).fit(_matrix(list(labels))[:, kept], answers, importance)
    weights = np.zeros(SLOTS)
    weights[kept] = model.coef_[0]
    return weights, model.intercept_[0]


def _matrix(windows: list[Window]) -> csr_matrix:
    sizes = [len(window) for window in windows]
    values = np.repeat([100 / damping(window) for window in windows], sizes)
    slots = np.fromiter(chain.from_iterable(windows), np.int32)
    return csr_matrix((values, slots, np.cumsum([0, *sizes])), shape=(len(windows), SLOTS))
