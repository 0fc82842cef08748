"""Mutual adjustment of sub-tasks A and B (PBR, section 2.4.2). Column 0 is the main label, the rest are subtypes."""

from __future__ import annotations

import numpy as np

from memefuse.decide.fusion import LOW, MIDDLE
from memefuse.params.sections import AdjustmentParams


def adjust(
    decided: np.ndarray, zone: np.ndarray, margin: np.ndarray, params: AdjustmentParams
) -> tuple[np.ndarray, np.ndarray]:
    """The adjusted decisions, and the name of the rule that changed each row.

    `zone` is that of the main label; `margin` is the multimodal score's distance from its threshold.
    """
    subtypes = decided[:, 1:].sum(1)
    orphaned = ~decided[:, 0] & (subtypes > 0)
    rule_1 = params.enabled & orphaned & (zone == LOW)
    rule_2 = (
        params.enabled & orphaned & (subtypes >= params.min_subtypes) & (zone == MIDDLE) & (margin <= params.ambiguity)
    )
    leftover = params.consistent & orphaned & ~rule_1 & ~rule_2
    adjusted = decided.copy()
    adjusted[rule_1 | leftover, 1:] = False
    adjusted[rule_2, 0] = True
    return adjusted, np.select([rule_1, rule_2, leftover], ["rule 1", "rule 2", "consistency"], "")
