"""A voter of one's own: naive Bayes on the words of the text. Copy it to voters/words.py and list `words`."""

import json
from collections import Counter
from pathlib import Path
from typing import Literal

import numpy as np

from memefuse.decide.calibration import sigmoid, softmax
from memefuse.params.voters import VoterParams
from memefuse.samples import Samples
from memefuse.voters.base import Training, Voter


class WordsParams(VoterParams):
    """Set under `custom.words` in params.yaml."""

    reads: Literal["text"] = "text"
    smoothing: float = 1.0

    def features(self) -> set[str]:
        return set()  # it reads the raw text, and needs no embedding


class Words(Voter[WordsParams]):
    Params = WordsParams
    folds = 5  # cheap, so it gives out-of-fold scores to be calibrated on

    def fit(self, data: Training) -> None:
        self.weights = []  # for each column, each word's log-odds
        for column in data.targets.T:
            yes, no = (Counter(" ".join(data.samples.texts[column == side]).lower().split()) for side in (1, 0))
            words, extra = yes | no, self.params.smoothing
            ratio = (no.total() + extra * len(words)) / (yes.total() + extra * len(words))
            self.weights.append({word: np.log(ratio * (yes[word] + extra) / (no[word] + extra)) for word in words})

    def predict(self, samples: Samples) -> np.ndarray:
        texts = [text.lower().split() for text in samples.texts]
        logits = np.array([[sum(w.get(word, 0.0) for word in text) for w in self.weights] for text in texts])
        return softmax(logits) if self.task.exclusive else sigmoid(logits)

    def save(self, folder: Path) -> None:
        (folder / "words.json").write_text(json.dumps(self.weights))

    def load(self, folder: Path) -> None:
        self.weights = json.loads((folder / "words.json").read_text())


VOTER = Words
