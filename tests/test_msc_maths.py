"""MSC's equations against values worked out by hand. Rows are written as probabilities."""

from math import log

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from pytest import approx
from sklearn.linear_model import Ridge

from memefuse.msc import losses
from memefuse.msc.model import Branches, Heads, answer, weighted_fusion
from memefuse.msc.neighbours import neighbour_mean
from memefuse.msc.objective import Objective
from memefuse.msc.selection import FreeMatch, consistent_selection, fixmatch
from memefuse.msc.warm_start import PENALTY, ridge
from memefuse.params.files import check_params
from memefuse.params.voters import MscParams

quick = settings(max_examples=15, derandomize=True, deadline=None)
SHIPPED = check_params({}).msc.model_dump(exclude={"reads"})
PAPER = {"strategy": "msc", "pseudo_labels": "fixmatch", "tau": 0.95, "eta": 0.95, "lambda_u": 1.0}


def p(*rows):
    """(rows, one group, classes). A lone number is the first of two classes."""
    return torch.tensor([[row, 1 - row] if isinstance(row, float) else row for row in rows])[:, None]


def log_p(*rows):
    return p(*rows).log().requires_grad_()


def y(*labels):
    return torch.tensor(labels, dtype=torch.long)[:, None]


def kl(a, b):
    """Between two distributions over two classes."""
    return a * log(a / b) + (1 - a) * log((1 - a) / (1 - b))


def gradients(loss, *inputs):
    return torch.autograd.grad(loss, inputs, materialize_grads=True)


def objective(steps=100, **changes):
    return Objective(MscParams(**SHIPPED | PAPER | changes), steps)


def branches(text, image, concat, reliability):
    return Branches(text, image, concat, reliability, weighted_fusion(text, image, reliability))


def heads(strategy, present):
    torch.manual_seed(0)
    return Heads(4, 5, 2, 3, 8, 0.0, strategy)(torch.randn(3, 4), torch.randn(3, 5), torch.tensor(present).expand(3, 2))


def test_eq_8_mixes_probabilities_by_reliability():
    assert weighted_fusion(log_p(0.9), log_p(0.2), log_p(0.75)).exp().flatten().tolist() == approx([0.725, 0.275])


def test_eq_8_stays_finite_where_both_probabilities_underflow():
    sure = torch.tensor([[[0.0, -200.0]]])
    assert losses.supervised_loss(weighted_fusion(sure, sure, log_p(0.5)), y(1)).item() == approx(200)


def test_plain_score_fusion_is_the_mean_of_eq_3():
    out = heads("score_fusion", [True, True])
    torch.testing.assert_close(answer(out, "score_fusion"), (out.text.exp() + out.image.exp()) / 2)


@pytest.mark.parametrize("strategy", ["score_fusion", "msc"])
def test_missing_modality_gets_no_weight(strategy):
    no_image, no_text = heads(strategy, [True, False]), heads(strategy, [False, True])
    torch.testing.assert_close((no_image.score, no_text.score), (no_image.text, no_text.image))


@pytest.mark.parametrize(
    ("strategy", "expected"),
    [("text", 0.9), ("image", 0.2), ("feature_concat", 0.4), ("score_fusion", 0.725), ("msc", (0.725 + 0.4) / 2)],
)
def test_answer_is_the_mean_of_the_strategys_branches(strategy, expected):
    assert answer(branches(*map(log_p, (0.9, 0.2, 0.4, 0.75))), strategy)[0, 0, 0].item() == approx(expected)


def test_eq_5_is_the_mean_negative_log_probability_of_the_known_labels():
    assert losses.supervised_loss(log_p(0.8, 0.4, 0.1), y(0, 1, -1)).item() == approx(-(log(0.8) + log(0.6)) / 2)


def test_eq_6_divides_by_the_whole_batch_whether_unselected_rows_are_passed_or_not():
    expected = approx(-(log(0.8) + log(0.6)) / 4)
    assert losses.unsupervised_loss(log_p(0.8, 0.1, 0.4, 0.3), y(0, -1, 1, -1), 4).item() == expected
    assert losses.unsupervised_loss(log_p(0.8, 0.4), y(0, 1), 4).item() == expected


def test_fixmatch_selects_from_tau_up():
    assert fixmatch(p(0.75, 0.74, 0.1, 0.5), 0.75).tolist() == y(0, -1, 1, -1).tolist()


@pytest.mark.parametrize(
    ("score", "concat", "label"),
    [(0.99, 0.99, 0), (0.95, 0.6, 0), (0.4, 0.01, 1), (0.9, 0.9, -1), (0.99, 0.4, -1), (0.6, 0.01, -1), (1.0, 0.0, -1)],
)
def test_eq_13_needs_agreement_and_either_strategy_at_eta(score, concat, label):
    assert consistent_selection(p(score), p(concat), 0.95).item() == label


@pytest.mark.parametrize(
    ("text", "image", "expected"),
    [
        ([0.2, 0.5, 0.3], [0.5, 0.4, 0.1], 1.0),
        ([0.5, 0.4, 0.1], [0.2, 0.5, 0.3], 0.0),
        ([0.5, 0.4, 0.1], [0.1, 0.1, 0.8], 0.5),
        ([0.05, 0.9, 0.05], [0.1, 0.6, 0.3], 0.9 / 1.5),
    ],
    ids=["text right", "image right", "neither", "both"],
)
def test_eq_10_gives_each_case_its_guidance(text, image, expected):
    assert losses.guidance(log_p(text), log_p(image), y(1)).flatten().tolist() == approx([expected, 1 - expected])


def test_eq_11_is_the_mean_divergence_of_the_weights_from_the_guidance_over_d_sub():
    text, image = log_p(0.9, 0.2, 0.2, 0.9, 0.9), log_p(0.3, 0.6, 0.3, 0.6, 0.1)
    loss = losses.label_consistency_loss(log_p(0.8, 0.3, 0.2, 0.5, 0.1), text, image, y(0, 0, 0, 0, -1))
    assert loss.item() == approx((-log(0.8) - log(0.7) + kl(0.5, 0.2) + kl(0.6, 0.5)) / 4, rel=1e-5)


@pytest.mark.parametrize(
    ("a", "b", "label", "expected"),
    [
        (0.6, 0.1, 0, kl(0.6, 0.1)),
        (0.1, 0.6, 0, kl(0.6, 0.1)),
        (0.9, 0.7, 0, kl(0.9, 0.7)),
        (0.3, 0.1, 1, kl(0.1, 0.3)),
        (0.4, 0.1, 0, 0),
        (0.9, 0.2, -1, 0),
    ],
    ids=["a right", "b right", "a surer", "b surer", "neither right", "outside D_sub"],
)
def test_eq_12_and_14_let_the_right_or_surer_side_teach(a, b, label, expected):
    assert losses.mutual_guidance_loss(log_p(a), log_p(b), y(label)).item() == approx(expected, rel=1e-5)


def test_eq_12_and_14_average_each_direction_over_its_own_set():
    loss = losses.mutual_guidance_loss(log_p(0.6, 0.9, 0.2, 0.4), log_p(0.1, 0.7, 0.8, 0.1), y(0, 0, 0, 0))
    assert loss.item() == approx((kl(0.6, 0.1) + kl(0.9, 0.7)) / 2 + kl(0.8, 0.2), rel=1e-5)


@pytest.mark.parametrize("rows", [0, 2], ids=["no rows", "none selected"])
def test_empty_set_adds_zero_and_no_gradient(rows):
    a, b, w, none = log_p(0.9, 0.2), log_p(0.3, 0.6), log_p(0.5, 0.7), y(-1, -1)[:rows]
    for loss in (
        losses.supervised_loss(a[:rows], none),
        losses.unsupervised_loss(a[:rows], none, 32),
        losses.label_consistency_loss(w[:rows], a[:rows], b[:rows], none),
        losses.mutual_guidance_loss(a[:rows], b[:rows], none),
        FreeMatch(1, 2, 0.5, a.device).fairness_loss(a[:rows].exp(), none),
    ):
        assert loss.item() == 0
        assert not any(gradient.any() for gradient in gradients(loss, a, b, w))


def test_no_gradient_reaches_the_teacher_of_a_row_in_eq_12_and_14():
    a, b = log_p(0.9, 0.2, 0.9, 0.6), log_p(0.3, 0.6, 0.6, 0.9)  # a teaches rows 0 and 2, b rows 1 and 3
    of_a, of_b = gradients(losses.mutual_guidance_loss(a, b, y(0, 0, 0, 0)), a, b)
    assert not of_a[0::2].any() and not of_b[1::2].any()
    torch.testing.assert_close((of_b[0::2], of_a[1::2]), (-p(0.9, 0.9) / 2, -p(0.6, 0.9) / 2))


def test_no_gradient_reaches_the_guidance_of_eq_11():
    w, text, image = log_p(0.5), log_p(0.9), log_p(0.6)
    of_w, of_text, of_image = gradients(losses.label_consistency_loss(w, text, image, y(0)), w, text, image)
    assert of_w.flatten().tolist() == approx([-0.6, -0.4]) and not of_text.any() and not of_image.any()


@quick
@given(st.integers(0, 10**6), st.sampled_from([1, 100]))
def test_guidance_losses_are_finite_not_negative_and_treat_both_sides_alike(seed, sharpness):
    torch.manual_seed(seed)
    a, b, w = ((sharpness * torch.randn(12, 2, classes)).log_softmax(-1) for classes in (3, 3, 2))
    labels = torch.randint(-1, 3, (12, 2))
    for loss, mirrored in (
        (losses.mutual_guidance_loss(a, b, labels), losses.mutual_guidance_loss(b, a, labels)),
        (losses.label_consistency_loss(w, a, b, labels), losses.label_consistency_loss(w.flip(-1), b, a, labels)),
    ):
        assert loss.isfinite() and loss >= 0 and loss.item() == approx(mirrored.item(), rel=1e-4)


@pytest.fixture
def freematch():
    return FreeMatch(1, 2, 0.75, torch.device("cpu"))


def test_freematch_thresholds_follow_the_running_means(freematch):
    assert freematch.thresholds().tolist() == [[0.5, 0.5]]
    # The batch has a mean confidence of 0.7, mean probabilities of (0.68, 0.32) and a histogram of (0.75, 0.25).
    selected = freematch.select(p(0.99, 0.74, 0.53, 0.46))
    assert torch.cat([freematch.t, freematch.p, freematch.h], 1)[0].tolist() == approx(
        [0.55, 0.545, 0.455, 0.5625, 0.4375]
    )
    assert freematch.thresholds()[0].tolist() == approx([0.55, 0.55 * 0.455 / 0.545])
    assert selected.tolist() == y(0, 0, -1, 1).tolist()


def test_freematch_is_unchanged_by_an_empty_batch(freematch):
    assert freematch.select(torch.zeros(0, 1, 2)).shape == (0, 1)
    assert freematch.thresholds().tolist() == [[0.5, 0.5]]


def test_freematch_keeps_each_labels_statistics_apart():
    first, second = p(0.99, 0.74, 0.53, 0.46), p(0.01, 0.02, 0.45, 0.55)
    together = FreeMatch(2, 2, 0.5, first.device).select(torch.cat([first, second], 1))
    assert together.equal(torch.cat([FreeMatch(1, 2, 0.5, first.device).select(each) for each in (first, second)], 1))


def test_fairness_compares_probabilities_over_histograms_on_the_selected_rows(freematch):
    freematch.p, freematch.h = p(0.6)[0], p(0.75)[0]  # the ratios 0.8 and 1.6 normalise to (1/3, 2/3)
    # The selected rows sum to (1.8, 1.2) with a histogram of (2, 1): 0.9 and 1.2 normalise to (3/7, 4/7).
    loss = freematch.fairness_loss(p(0.9, 0.7, 0.2, 0.99), y(0, 1, 1, -1))
    assert loss.item() == approx(log(3 / 7) / 3 + 2 * log(4 / 7) / 3)


def test_freematch_momentum_shrinks_with_the_run():
    assert [objective(steps).momentum for steps in (10, 400, 10**6)] == approx([0.5, 0.95, 0.999])


def test_each_branch_selects_by_tau_and_the_pair_by_eta():
    chosen = objective(tau=0.7, eta=0.9).select({"score": p(0.8, 0.6, 0.95), "concat": p(0.8, 0.95, 0.2)})
    expected = {"score": [0, -1, 0], "concat": [0, 0, 1], "consistent": [-1, 0, -1]}
    assert {name: labels[:, 0].tolist() for name, labels in chosen.items()} == expected


def test_eq_15_weights_each_term_and_guides_on_labelled_and_consistent_rows():
    # One labelled row, then two strong views. Eq. 8 gives 0.75, 0.32 and 0.7.
    out = branches(log_p(0.9, 0.2, 0.8), log_p(0.6, 0.6, 0.6), log_p(0.4, 0.1, 0.9), log_p(0.5, 0.7, 0.5))
    pseudo = {"score": y(1, 0), "concat": y(1, -1), "consistent": y(1, -1)}
    terms = objective(lambda_u=0.5, beta_lcg=2.0, beta_mrg=3.0, beta_scg=5.0).losses(out, y(0), pseudo, 8)
    expected = {
        "supervised_score": -log(0.75),
        "supervised_concat": -log(0.4),
        "unsupervised_score": -0.5 * (log(0.68) + log(0.7)) / 8,
        "unsupervised_concat": -0.5 * log(0.9) / 8,
        "lcg": 2 * (kl(0.6, 0.5) - log(0.7)) / 2,
        "mrg": 3 * (kl(0.9, 0.6) + kl(0.2, 0.6)) / 2,
        "scg": 5 * (kl(0.75, 0.4) + kl(0.1, 0.32)),
    }
    assert {name: term.item() for name, term in terms.items()} == approx(expected, rel=1e-5)


@pytest.mark.parametrize(
    ("strategy", "branch"),
    [("text", "text"), ("image", "image"), ("score_fusion", "score"), ("feature_concat", "concat")],
)
def test_baselines_have_no_guidance_and_only_freematch_adds_fairness(strategy, branch):
    out = branches(*[log_p(0.9, 0.2)] * 4)
    for method, further in (("fixmatch", []), ("freematch", ["fairness"])):
        baseline = objective(strategy=strategy, pseudo_labels=method)
        terms = baseline.losses(out, y(0), baseline.select({branch: p(0.01)}), 1)
        assert list(terms) == [f"{term}_{branch}" for term in ("supervised", "unsupervised", *further)]


def test_row_that_lacks_a_modality_guides_neither_the_weights_nor_the_modalities():
    out = heads("msc", [True, False])
    terms = objective().losses(out, out.text.argmax(-1), {}, 0)
    assert terms["lcg"] == 0 and terms["mrg"] == 0 and terms["scg"] > 0


def test_warm_starts_weighted_ridge_and_its_leave_one_out_match_refitting():
    torch.manual_seed(0)
    x, targets, weights = torch.randn(12, 4), torch.randn(12, 2), torch.tensor([2, 1, 0.5, 1, *[0.3] * 6, 0, 0])

    def refit(rows):
        return Ridge(PENALTY, fit_intercept=False).fit(x[rows].numpy(), targets[rows].numpy(), weights[rows].numpy())

    coefficients, held_out = ridge(x, targets, weights, 4)
    assert coefficients.numpy() == approx(refit(slice(None)).coef_.T, abs=1e-5)
    left_out = [refit(torch.arange(12) != row).predict(x[[row]].numpy())[0] for row in range(4)]
    assert held_out.numpy() == approx(np.array(left_out), abs=1e-5)


def test_neighbours_are_weighted_by_cubed_cosine_and_a_row_is_not_its_own():
    pool, values = torch.tensor([[1, 0], [0.8, 0.6], [0.6, 0.8], [0, 1]]), torch.tensor([[1.0], [10], [100], [1000]])
    means = neighbour_mean(pool[[0, 0]], pool, values, 2, torch.tensor([-1, 0]))
    assert means[:, 0].tolist() == approx([(1 + 5.12) / 1.512, (5.12 + 21.6) / 0.728], rel=1e-5)
