"""The wrong answers that the model was surest of, with their pictures."""

from __future__ import annotations

import base64
import io
from typing import NamedTuple

import numpy as np

from memefuse.data.images import load_image
from memefuse.decide.answers import label_names
from memefuse.errors import InputError
from memefuse.report.run import Run

SHOWN = 12
SIDE = 480  # pixels: enough to read a meme's lettering


class Mistake(NamedTuple):
    id: str
    text: str
    picture: str  # a JPEG in base 64; "" for none
    true: str
    predicted: str
    column: str  # the class or label that the scores are of
    score: float
    voters: dict[str, float | None]


def mistakes(run: Run) -> list[Mistake]:
    task, rows = run.task, run.rows
    truth, scores, decided = (x[rows][:, task.main] for x in (run.labels.truth, run.fused.scores, run.decided))
    wrong = (decided != truth) & (decided | (not task.exclusive))
    sureness = np.where(wrong, np.abs(scores - truth), -1)
    found = []
    for place in np.argsort(-sureness.max(1), kind="stable")[: min(SHOWN, wrong.any(1).sum())]:
        row, column = rows[place], sureness[place].argmax()
        true, predicted = label_names(task, np.stack([truth[place], decided[place]]))
        ballots = zip(run.ballots, run.fused.voters[:, row, column], strict=True)
        found.append(
            Mistake(
                id=run.labels.ids[row],
                text=run.texts[row],
                picture=_thumbnail(run.images[row]),
                true=true,
                predicted=predicted,
                column=task.columns[column],
                score=scores[place, column],
                voters={ballot.name: score if ballot.informed[row] else None for ballot, score in ballots},
            )
        )
    return found


def _thumbnail(path: str) -> str:
    try:
        picture = load_image(path, SIDE)
    except InputError:  # the row has none, or the file went after training
        return ""
    picture.thumbnail((SIDE, SIDE))
    picture.info.clear()  # Pillow would copy a JPEG's comment
    picture.save(encoded := io.BytesIO(), "JPEG", quality=70)
    return base64.b64encode(encoded.getvalue()).decode()
