"""What is being predicted, and how labels map to the columns of a target or score matrix."""

from __future__ import annotations

import json
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Literal


@dataclass(frozen=True)
class Task:
    """Targets and scores are float matrices with one column for each entry of `columns`; NaN means unknown.

    binary:     classes = (negative, positive); the columns are the positive class, then each subtype
    multiclass: a column for each class, one-hot in targets and summing to 1 in scores
    multilabel: a column for each label, each decided on its own
    """

    kind: Literal["binary", "multiclass", "multilabel"]
    classes: tuple[str, ...]
    subtypes: tuple[str, ...] = ()

    @property
    def columns(self) -> tuple[str, ...]:
        return (self.classes[1], *self.subtypes) if self.kind == "binary" else self.classes

    @property
    def exclusive(self) -> bool:
        return self.kind == "multiclass"

    @property
    def main(self) -> slice:
        """The columns that are not subtypes."""
        return slice(1 if self.kind == "binary" else len(self.classes))

    def save(self, path: Path) -> None:
        path.write_text(json.dumps(asdict(self), indent=2) + "\n", encoding="utf-8")

    @classmethod
    def load(cls, path: Path) -> Task:
        saved = json.loads(path.read_bytes())
        return cls(saved["kind"], tuple(saved["classes"]), tuple(saved["subtypes"]))
