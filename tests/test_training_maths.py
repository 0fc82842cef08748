"""The fine-tuning loop's schedule, batches and losses, and the kernel voter's leave-one-out scores."""

from math import log

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from pytest import approx
from scipy.special import expit
from sklearn.kernel_ridge import KernelRidge
from sklearn.metrics.pairwise import rbf_kernel
from torch import nn

from memefuse.errors import InputError
from memefuse.params.voters import TrainingParams
from memefuse.voters.base import unit
from memefuse.voters.checkpoint import Checkpoint
from memefuse.voters.clip import domain_losses, mean_gap
from memefuse.voters.finetune import classification_loss, classifier, shuffled_batches
from memefuse.voters.kernel import CHUNK, GAMMA, exact, kernel, nystroem
from memefuse.voters.loop import optimise, rate_factor

quick = settings(max_examples=10, derandomize=True, deadline=None)
generators = st.integers(0, 10**6).map(np.random.default_rng)
PLAIN = {
    "epochs": 1, "min_steps": 0, "patience": None, "batch_size": 4, "batch_tokens": None,
    "learning_rate": 0.1, "new_learning_rate": None, "decay": "none", "warmup_fraction": 0.0,
    "adam_epsilon": 1e-8, "adam_betas": [0.9, 0.98], "clip_norm": None, "weight_decay": 0.0, "dropout": 0.0,
}  # fmt: skip


def training(**changes):
    return TrainingParams(**PLAIN | changes)


def trained(steps, dev_losses=(None,), slope=1.0, **changes):
    """Each parameter after a run from 1. Under a constant gradient, Adam moves by exactly the learning rate a step."""
    network = nn.ModuleDict({"pretrained": nn.Linear(1, 1), "head": nn.Linear(1, 1)})
    for parameter in network.parameters():
        nn.init.ones_(parameter)
    optimise(
        network,
        [range(steps)] * len(dev_losses),
        lambda _: slope * sum(parameter.sum() for parameter in network.parameters()),
        lambda step: dev_losses[step // steps - 1],
        training(**changes),
        "test",
        Checkpoint(None, torch.device("cpu")),
    )
    return {name: parameter.item() for name, parameter in network.named_parameters()}


@pytest.mark.parametrize(
    ("decay", "warmup", "factors"),
    [
        ("linear", 1 / 3, [0.5, 1, 1, 0.75, 0.5, 0.25]),
        ("none", 1 / 3, [0.5, 1, 1, 1, 1, 1]),
        ("linear", 0.0, [1, 0.75, 0.5, 0.25]),
        ("linear", 1.0, [0.25, 0.5, 0.75, 1]),
        ("linear", 0.1, [1]),
    ],
)
def test_rate_warms_up_then_decays_and_wastes_no_step(decay, warmup, factors):
    params = training(decay=decay, warmup_fraction=warmup)
    assert [rate_factor(step, len(factors), params) for step in range(len(factors))] == approx(factors)


def test_schedule_spans_all_epochs_and_new_layers_take_their_own_rate():
    values = trained(3, [None, None], decay="linear", warmup_fraction=1 / 3, new_learning_rate=0.2)  # factors sum to 4
    assert (values["pretrained.weight"], values["head.weight"]) == approx((1 - 0.4, 1 - 0.8), abs=1e-5)


def test_weight_decay_spares_biases():
    values = trained(1, slope=0.0, weight_decay=0.5)
    assert (values["head.weight"], values["head.bias"]) == approx((0.95, 1))


def test_gradients_are_clipped_by_their_joint_norm():
    """Four equal gradients clipped to a norm of 2 are 1 each, and an epsilon of 1 halves Adam's step on them."""
    assert trained(1, slope=50.0, clip_norm=2.0, adam_epsilon=1.0)["head.bias"] == approx(0.95)


@pytest.mark.parametrize(("patience", "kept"), [(None, 6), (1, 2), (2, 2), (3, 5)])
def test_patience_keeps_the_best_epoch_before_it_stops(patience, kept):
    assert trained(1, [3, 2, 4, 2, 1, 5], patience=patience)["head.bias"] == approx(1 - 0.1 * kept, abs=1e-5)


def test_loss_that_is_not_finite_stops_the_run():
    with pytest.raises(InputError, match="learning_rate"):
        trained(1, slope=float("nan"))


@quick
@given(generators, st.integers(1, 400), st.sampled_from([None, 30, 200]))
def test_epoch_has_each_row_once_in_batches_within_their_budget(random, rows, tokens):
    lengths = random.integers(1, 60, rows)
    batches = shuffled_batches(lengths, training(batch_tokens=tokens), random)
    assert sorted(np.concatenate(batches)) == list(range(rows))
    for batch in batches:
        assert len(batch) == 1 or (len(batch) * lengths[batch].max() <= tokens if tokens else 1 < len(batch) <= 4)


def test_token_batches_are_as_full_as_the_budget_allows():
    batches = shuffled_batches(np.full(25, 10), training(batch_tokens=100), np.random.default_rng(0))
    assert sorted(map(len, batches)) == [5, 10, 10]


def test_batches_follow_the_seed_and_hold_little_padding():
    lengths = np.random.default_rng(0).integers(5, 60, 640)
    first, again, other = (np.array(shuffled_batches(lengths, training(), np.random.default_rng(s))) for s in (1, 1, 2))
    assert (first == again).all() and (first != other).any()
    assert 4 * lengths[first].max(1).sum() < 1.1 * lengths.sum()


def test_cross_entropy_matches_hand_worked_values_and_unknown_subtypes_get_no_gradient():
    among_three = classification_loss(torch.tensor([[1.0, 2, 5]]).log(), np.array([[0, 1, 0]]), True)
    assert among_three.item() == approx(-log(2 / 8))
    logits = torch.tensor([[3.0, 4, 9]]).log().requires_grad_()
    loss = classification_loss(logits, np.array([[1, 0, np.nan]]), False)
    loss.backward()
    assert loss.item() == approx(-(log(3 / 4) + log(1 / 5)) / 3) and logits.grad[0, 2] == 0


def test_classifier_starts_at_the_smoothed_prior_of_the_known_labels():
    targets = np.array([[1, 1], [1, np.nan], [0, 0], [1, 0]])
    assert expit(classifier(3, targets, 2, False).bias.tolist()) == approx([3.5 / 5, 1.5 / 4])


@pytest.fixture
def discriminator():
    """Its logits are the features."""
    layer = nn.Linear(2, 2)
    layer.load_state_dict({"weight": torch.eye(2), "bias": torch.zeros(2)})
    return layer


def test_domain_losses_are_cross_entropies_against_the_domain_and_against_a_coin(discriminator):
    source, target = torch.tensor([[0.8, 0.2], [0.5, 0.5]]).log(), torch.tensor([[0.1, 0.9]]).log()
    classification, confusion = domain_losses(source, target, discriminator)
    assert classification.item() == approx(-log(0.8 * 0.5 * 0.9) / 3)
    assert confusion.item() == approx(-log(0.8 * 0.2 * 0.5 * 0.5 * 0.1 * 0.9) / 6)


def test_domain_loss_trains_only_the_discriminator_and_confusion_only_the_features(discriminator):
    source, target = (torch.tensor([row], requires_grad=True) for row in ([2.0, 0.0], [0.0, 1.0]))
    inputs = [source, target, *discriminator.parameters()]
    reached = [
        [bool(gradient.any()) for gradient in torch.autograd.grad(loss, inputs, materialize_grads=True)]
        for loss in domain_losses(source, target, discriminator)
    ]
    assert reached == [[False, False, True, True], [True, True, False, False]]


def test_mean_gap_is_in_variances_and_zero_on_average_for_one_domain():
    source, target = torch.tensor([[0.0, 1.0], [2.0, 1.0]]), torch.tensor([[4.0, 0.0], [4.0, 3.0], [4.0, 6.0]])
    assert mean_gap(source, target).item() == approx((3**2 + 2**2 - 2 / 2 - 9 / 3) / (2 + 9), rel=1e-5)
    assert mean_gap(source[:1], target) == 0
    batches = torch.randn(200, 2, 8, 64, generator=torch.Generator().manual_seed(0))
    assert abs(np.mean([mean_gap(*pair) for pair in batches])) < 0.01  # chance alone would give 1/8


def embeddings(random, rows):
    return unit(random.normal(size=(rows, 8))).astype(np.float32), random.normal(size=(rows, 2))


def test_kernel_is_the_gaussian_one_on_unit_vectors():
    x, _ = embeddings(np.random.default_rng(0), 10)
    assert kernel(x, x[:4]) == approx(rbf_kernel(x, x[:4], gamma=GAMMA / 2), abs=1e-5)


@pytest.mark.parametrize("penalty", [0.1, 2.0])
def test_exact_leave_one_out_matches_refitting_without_each_row(penalty):
    x, y = embeddings(np.random.default_rng(0), 15)

    def refit(rows):
        return KernelRidge(penalty, kernel="rbf", gamma=GAMMA / 2).fit(x[rows], y[rows])

    coefficients, held_out = exact(kernel(x, x), y, penalty)
    assert coefficients == approx(refit(slice(None)).dual_coef_, abs=1e-4)
    assert held_out == approx(np.vstack([refit(np.arange(15) != i).predict(x[[i]]) for i in range(15)]), abs=1e-4)


@pytest.mark.parametrize("rows", [30, CHUNK + 30])
def test_nystroem_leave_one_out_matches_refitting_on_the_same_landmarks(rows):
    x, y = embeddings(np.random.default_rng(0), rows)
    k = rbf_kernel(x.astype(float), x[:10].astype(float), gamma=GAMMA / 2)

    def refit(kept):
        return np.linalg.solve(k[kept].T @ k[kept] + 0.5 * (k[:10] + 1e-3 * np.eye(10)), k[kept].T @ y[kept])

    coefficients, held_out = nystroem(x, x[:10], y, 0.5)
    assert coefficients == approx(refit(slice(None)), abs=1e-4)
    for row in (0, 9, 10, rows - 1):
        assert held_out[row] == approx(k[row] @ refit(np.arange(rows) != row), abs=1e-4)


@quick
@given(generators)
def test_nystroem_on_every_row_is_exact_and_no_held_out_score_sees_its_own_label(random):
    x, y = embeddings(random, 20)
    assert nystroem(x, x, y, 0.5)[1] == approx(exact(kernel(x, x), y, 0.5)[1], abs=0.02)
    changed = np.r_[y[:1] + 5, y[1:]]
    for fit in (lambda y: exact(kernel(x, x), y, 0.5), lambda y: nystroem(x, x[:8], y, 0.5)):
        assert fit(changed)[1][0] == approx(fit(y)[1][0], abs=1e-4)


def test_rows_that_share_a_picture_are_left_out_together():
    x, y = embeddings(np.random.default_rng(0), 20)
    groups, others = np.r_[7, 7, 7, 10:27], slice(3, None)
    gram = kernel(x, x)
    refitted = gram[:3, others] @ np.linalg.solve(gram[others, others] + 0.5 * np.eye(17), y[others])
    assert exact(gram, y, 0.5, groups)[1][:3] == approx(refitted, abs=1e-4)
    refitted = kernel(x[:3], x[5:12]) @ nystroem(x[others], x[5:12], y[others], 0.5)[0]
    assert nystroem(x, x[5:12], y, 0.5, groups)[1][:3] == approx(refitted, abs=1e-4)
