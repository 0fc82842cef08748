"""What Figs. 4 and 5 plot. Hidden and dev labels come only here, and nothing here feeds back into training."""

from __future__ import annotations

from collections import defaultdict

import numpy as np
from torch import Tensor

from memefuse.msc.model import Branches, answer, trained_branches


class Recorder:
    """Means since the last point. Counts and accuracies are of the first group: the class, or the main label."""

    def __init__(self) -> None:
        self.seen: dict[str, list[float]] = defaultdict(list)

    def step(self, losses: dict[str, Tensor], pseudo: dict[str, Tensor], hidden: Tensor) -> None:
        for name, loss in losses.items():
            self.seen[f"loss_{name}"].append(loss.item())
        for name, labels in pseudo.items():
            chosen, truth = labels[:, 0], hidden[:, 0]
            self.seen[f"pseudo_labels_{name}"].append((chosen >= 0).sum().item())
            self.seen[f"pseudo_label_accuracy_{name}"] += (chosen == truth)[(chosen >= 0) & (truth >= 0)].tolist()

    def dev(self, out: Branches, labels: Tensor, strategy: str) -> None:
        branches = trained_branches(out, strategy) | {"answer": answer(out, strategy)}
        if "score" in branches:
            branches |= {"text": out.text, "image": out.image}
        right = {name: p[:, 0].argmax(-1) == labels[:, 0] for name, p in branches.items()}
        self.seen |= {f"dev_accuracy_{name}": hits.tolist() for name, hits in right.items()}
        if strategy == "msc":
            trusts_text = out.reliability[:, 0].argmax(-1) == 0
            self.seen["dev_both_modalities_right"] = (right["text"] & right["image"]).tolist()
            self.seen["dev_reliability_right"] = (trusts_text == right["text"])[
                right["text"] != right["image"]
            ].tolist()

    def point(self, step: int) -> dict[str, float]:
        seen, self.seen = self.seen, defaultdict(list)
        return {"step": step} | {name: float(np.mean(values)) for name, values in seen.items() if values}
