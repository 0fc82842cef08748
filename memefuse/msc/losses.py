"""Eq. 5, 6 and 9 to 14, as pure functions. Every teacher is detached, and an empty set adds 0."""

from __future__ import annotations

import torch
from torch import Tensor


def of_label(log_p: Tensor, labels: Tensor) -> Tensor:
    return log_p.gather(-1, labels.clamp(min=0)[..., None])[..., 0]


def mean_over(values: Tensor, members: Tensor) -> Tensor:
    return (values * members).sum() / members.sum().clamp(min=1)


def kl(teacher: Tensor, log_student: Tensor) -> Tensor:
    """KL(teacher || student) for each row and group, the teacher as probabilities."""
    teacher = teacher.detach()
    return (torch.xlogy(teacher, teacher) - teacher * log_student).sum(-1)


def supervised_loss(log_p: Tensor, labels: Tensor) -> Tensor:
    """Eq. 5."""
    return -mean_over(of_label(log_p, labels), labels >= 0)


def unsupervised_loss(log_p_strong: Tensor, pseudo_labels: Tensor, batch_size: int) -> Tensor:
    """Eq. 6. Rows below the threshold carry -1 or are left out: they add nothing, but count in `batch_size`."""
    return -(of_label(log_p_strong, pseudo_labels) * (pseudo_labels >= 0)).mean(1).sum() / batch_size


def guidance(log_p_t: Tensor, log_p_v: Tensor, labels: Tensor) -> Tensor:
    """Eq. 9 and 10: G over (text, image)."""
    text_right, image_right = (log_p.argmax(-1) == labels for log_p in (log_p_t, log_p_v))
    ratio = (of_label(log_p_t, labels) - of_label(log_p_v, labels)).sigmoid()  # p_T / (p_T + p_V)
    g = torch.where(text_right & image_right, ratio, 0.5 + 0.5 * text_right - 0.5 * image_right)
    return torch.stack([g, 1 - g], -1).detach()


def label_consistency_loss(log_w: Tensor, log_p_t: Tensor, log_p_v: Tensor, labels: Tensor) -> Tensor:
    """Eq. 11 (LCG), over the rows of D_sub: those whose label is not -1."""
    return mean_over(kl(guidance(log_p_t, log_p_v, labels), log_w), labels >= 0)


def teaches(log_a: Tensor, log_b: Tensor, labels: Tensor) -> Tensor:
    """Where a is right, and b is wrong or less sure: D_t2i and D_i2t of Eq. 12, D_s2c and D_c2s of Eq. 14."""
    a_right, b_right = (log_p.argmax(-1) == labels for log_p in (log_a, log_b))
    return a_right & (~b_right | (log_a.amax(-1) > log_b.amax(-1)))


def mutual_guidance_loss(log_a: Tensor, log_b: Tensor, labels: Tensor) -> Tensor:
    """Eq. 12 (MRG) between text and image, and Eq. 14 (SCG) between Score Fusion and Feature Concat."""
    a_to_b = mean_over(kl(log_a.exp(), log_b), teaches(log_a, log_b, labels))
    b_to_a = mean_over(kl(log_b.exp(), log_a), teaches(log_b, log_a, labels))
    return a_to_b + b_to_a
