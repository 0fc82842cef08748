"""Frequent words and word pairs by split (PBR's Fig. 8)."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Callable
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from memefuse.report.run import Run, sample

TEXTS = 5000  # of each split
CHARACTERS = 1000  # of each text
SHOWN = 20
VOCABULARY = 300

# Not \w, which would cut words at the vowel signs of Indian scripts. A full stop inside a word keeps a site's name.
LETTERS = (
    r"[^\s!-/:-@\[-`{-~\u00a1\u00ab\u00b7\u00bb\u00bf\u060c\u061f\u0964\u2000-\u206f\u3000-\u303f\uff01\uff0c\uff1f]+"
)
WORD = re.compile(rf"{LETTERS}(?:['.]{LETTERS})*")
STOP_WORDS = frozenset(
    """about after all also am an and any are as at be because been before being but by can can't could did didn't
    do does doesn't don't for from had has have he he's her here him his how i'll i'm i've if in into is isn't it
    it's its just me more my no not now of off on only or our out over she so some than that that's the their
    them then there these they they're this those to too up us very was we we're were what when where which while who
    why will with would you you're your""".split()  # noqa: SIM905
)


class Frequent(NamedTuple):
    title: str
    splits: list[str]
    shares: dict[str, list[float]]  # for each term, the share of each split's texts that hold it


def _tokens(text: str) -> list[str]:
    return WORD.findall(text[:CHARACTERS].lower().replace("\u2019", "'"))


def _telling(word: str) -> bool:
    """A lone letter or digit is mostly OCR's noise, but a lone emoji or Chinese character is not."""
    return word not in STOP_WORDS and (len(word) > 1 or not word.isascii())


def words(text: str) -> set[str]:
    return set(filter(_telling, _tokens(text)))


def pairs(text: str) -> set[str]:
    return {" ".join(pair) for pair in pairwise(_tokens(text)) if all(map(_telling, pair))}


def _top(weights: Counter, size: int) -> list[str]:
    """Ties go by spelling, since the order of a set changes from run to run."""
    return sorted(weights, key=lambda term: (-weights[term], term))[:size]


def frequent(run: Run) -> list[Frequent]:
    """Every split weighs the same in the ranking, so that what is common in test alone shows too."""
    written = np.array([bool(text) for text in run.texts])
    rows = {name: np.flatnonzero(written & (run.labels.split == name)) for name in run.summary["rows"]}
    texts = {name: [run.texts[row] for row in sample(each, TEXTS)] for name, each in rows.items() if len(each)}

    def table(title: str, terms: Callable[[str], set[str]]) -> Frequent:
        counts = [(Counter(term for text in each for term in terms(text)), len(each)) for each in texts.values()]
        weights: Counter = Counter()
        for count, size in counts:
            weights.update({term: number / size for term, number in count.items() if number > 1})
        shares = {term: [count[term] / size for count, size in counts] for term in _top(weights, SHOWN)}
        return Frequent(title, list(texts), shares)

    return [each for each in (table("Words", words), table("Word pairs", pairs)) if each.shares]


def word_features(texts: list[str]) -> np.ndarray:
    """(texts, words): which of the commonest words each text holds."""
    held = [words(text) for text in texts]
    vocabulary = _top(Counter(word for each in held for word in each), VOCABULARY)
    features = np.array([[word in each for word in vocabulary] for each in held], np.float32)
    return features.reshape(len(texts), len(vocabulary))
