"""Eq. 15, for one batch."""

from __future__ import annotations

import torch
from torch import Tensor

from memefuse.msc.losses import label_consistency_loss, mutual_guidance_loss, supervised_loss, unsupervised_loss
from memefuse.msc.model import Branches, trained_branches
from memefuse.msc.selection import FreeMatch, consistent_selection, fixmatch
from memefuse.params.voters import MscParams

FAIRNESS_WEIGHT = 0.001
torch.serialization.add_safe_globals([FreeMatch])  # checkpoints hold its running means


class Objective:
    def __init__(self, params: MscParams, steps: int) -> None:
        self.params = params
        # FreeMatch's 0.999 suits a million steps; in a short run its thresholds would never leave their start.
        self.momentum = min(0.999, max(0.5, 1 - 20 / steps))
        self.freematch: dict[str, FreeMatch] = {}

    def select(self, weak: dict[str, Tensor]) -> dict[str, Tensor]:
        """Pseudo-labels for each trained branch, from its probabilities on the weak view, and Eq. 13's."""
        chosen = {}
        for name, p in weak.items():
            if self.params.pseudo_labels == "freematch" and name not in self.freematch:
                self.freematch[name] = FreeMatch(p.shape[1], p.shape[2], self.momentum, p.device)
            chosen[name] = self.freematch[name].select(p) if self.freematch else fixmatch(p, self.params.tau)
        if self.params.strategy == "msc":
            chosen["consistent"] = consistent_selection(weak["score"], weak["concat"], self.params.eta)
        return chosen

    def losses(self, out: Branches, labels: Tensor, pseudo: dict[str, Tensor], batch_size: int) -> dict[str, Tensor]:
        """The weighted terms. `out` holds the labelled rows, then the strong views of the rows of `pseudo`."""
        params, n, terms = self.params, len(labels), {}
        for name, log_p in trained_branches(out, params.strategy).items():
            terms[f"supervised_{name}"] = supervised_loss(log_p[:n], labels)
            if pseudo:
                terms[f"unsupervised_{name}"] = params.lambda_u * unsupervised_loss(log_p[n:], pseudo[name], batch_size)
            if self.freematch:
                fairness = self.freematch[name].fairness_loss(log_p[n:].exp(), pseudo[name])
                terms[f"fairness_{name}"] = FAIRNESS_WEIGHT * fairness
        if params.strategy == "msc":
            d_sub = torch.cat([labels, pseudo["consistent"]]) if pseudo else labels
            # A row that lacks a modality says nothing about which of the two is the more reliable.
            paired = torch.where(out.reliability.amin(-1) > -20, d_sub, -1)
            terms["lcg"] = params.beta_lcg * label_consistency_loss(out.reliability, out.text, out.image, paired)
            terms["mrg"] = params.beta_mrg * mutual_guidance_loss(out.text, out.image, paired)
            terms["scg"] = params.beta_scg * mutual_guidance_loss(out.score, out.concat, d_sub)
        return terms
