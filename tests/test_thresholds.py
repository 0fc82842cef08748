"""Calibration, thresholds and the operating point, against SciPy, scikit-learn and known optima."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pytest import approx
from scipy.optimize import minimize, minimize_scalar
from scipy.special import expit, log_expit, log_softmax, logit, softmax
from sklearn.metrics import precision_recall_curve

from memefuse.decide.calibration import aligned_to_dev, calibrated, fit_calibration, inverse_temperature, platt
from memefuse.decide.thresholds import decide, fit_thresholds, operating_point, precision_recall
from memefuse.errors import InputError
from memefuse.params.sections import DecisionParams
from memefuse.task import Task

quick = settings(max_examples=15, derandomize=True, deadline=None)
generators = st.integers(0, 10**6).map(np.random.default_rng)
BINARY = Task("binary", ("no", "yes"))
MULTILABEL = Task("multilabel", ("a", "b"))
MULTICLASS = Task("multiclass", ("a", "b", "c"))
SCORES = np.array([[0.9], [0.8], [0.7], [0.6], [0.4], [0.2]])
TRUTH = np.array([[1.0], [0], [1], [1], [0], [1]])  # precision from the top: 1, 1/2, 2/3, 3/4, 3/5, 2/3


def decision(**changes):
    defaults = {"threshold": "tuned", "metric": "auto", "min_precision": None, "min_recall": None}
    return DecisionParams(**defaults | changes)


def drawn(p, random):
    """Labels for which `p` is calibrated."""
    return (random.random(p.shape) < p) * 1.0


@quick
@given(generators, st.sampled_from([-1.0, 0.3, 1.0, 5.0]))
def test_platt_finds_the_penalised_optimum_with_a_positive_slope(random, slope):
    z = random.normal(0, 3, 60)
    y = drawn(expit(slope * z - 1), random)

    def loss(w):
        return -log_expit((2 * y - 1) * (w[0] * z + w[1])).sum() + (w[0] - 1) ** 2 + w[1] ** 2

    assert platt(z, y, 2.0) == approx(minimize(loss, [1, 0], bounds=[(0.05, None), (None, None)]).x, abs=2e-3)


@quick
@given(generators)
def test_inverse_temperature_finds_the_penalised_optimum(random):
    truth = np.eye(3)[random.integers(0, 3, 50)]
    logits = random.uniform(0.3, 3) * (truth + random.normal(size=truth.shape))
    best = minimize_scalar(lambda t: -np.sum(truth * log_softmax(t * logits, 1)) + (t - 1) ** 2, bounds=(0.05, 200))
    assert inverse_temperature(logits, truth, 2.0) == approx(best.x, rel=1e-3)


def test_calibration_undoes_a_class_weight_and_overconfidence_column_by_column():
    random = np.random.default_rng(0)
    p = expit(random.normal(-1, 1.5, (10_000, 2)))
    scores = np.c_[15 * p[:, 0] / (15 * p[:, 0] + 1 - p[:, 0]), expit(2 * logit(p[:, 1]))]
    assert np.abs(calibrated(scores, fit_calibration(scores, drawn(p, random), False), False) - p).max() < 0.03


def test_temperature_undoes_overconfidence_among_classes():
    random = np.random.default_rng(0)
    logits = random.normal(size=(3000, 3))
    truth, scores = random.multinomial(1, softmax(logits, 1)) * 1.0, softmax(3 * logits, 1)
    assert np.abs(calibrated(scores, fit_calibration(scores, truth, True), True) - softmax(logits, 1)).max() < 0.03


@quick
@given(st.lists(st.tuples(st.floats(0, 1), st.booleans()), min_size=1, max_size=12))
def test_calibration_keeps_the_order_and_stays_finite_on_any_labels(rows):
    scores, truth = np.array(sorted(rows), float).T[..., None]
    p = calibrated(scores, fit_calibration(scores, truth, False), False)[:, 0]
    assert (np.diff(p) >= 0).all() and p[0] >= 0 and p[-1] <= 1


def test_without_labels_scores_stay_as_they_are_and_the_threshold_is_a_half():
    unknown = TRUTH * np.nan
    assert (calibrated(SCORES, fit_calibration(SCORES, unknown, False), False) == SCORES).all()
    for truth in (unknown, np.zeros((6, 1)), np.ones((6, 1))):
        assert fit_thresholds(BINARY, SCORES, truth, decision()) == [0.5]


def test_alignment_moves_out_of_fold_scores_by_devs_shift_and_no_others():
    random = np.random.default_rng(0)
    z, part = random.normal(0, 2, (12_000, 1)), np.arange(12_000) % 3  # training, dev, test
    scores, truth = expit(z), drawn(expit(z + (part == 1)[:, None]), random)
    truth[part == 2] = np.nan
    aligned = aligned_to_dev(scores, truth, part == 1)
    assert (aligned[part > 0] == scores[part > 0]).all()
    assert np.abs(logit(aligned[part == 0]) - (z[part == 0] - 1)).max() < 0.15
    assert (aligned_to_dev(scores, truth, part == 3) == scores).all()


def test_best_accuracy_of_calibrated_scores_is_at_a_half():
    random = np.random.default_rng(0)
    p = random.beta(1, 2, (10_000, 1))
    assert fit_thresholds(BINARY, p, drawn(p, random), decision(metric="accuracy")) == approx([0.5], abs=0.04)


def test_tuned_threshold_reaches_the_best_f1_of_calibrated_scores():
    """With uniform scores, F1 at t is (1 - t^2) / (3/2 - t), which peaks at 3 - sqrt 5."""
    random = np.random.default_rng(0)
    p = random.random((10_000, 2))
    for metric in ("micro_f1", "macro_f1"):
        t = np.array(fit_thresholds(MULTILABEL, p, drawn(p, random), decision(metric=metric)))
        assert (1 - t**2) / (1.5 - t) == approx(3 - 5**0.5, abs=0.004)


def test_micro_f1_shares_one_threshold_and_macro_f1_lowers_that_of_a_rare_label():
    random = np.random.default_rng(0)
    p = random.beta(1, [1, 12], (2000, 2))
    truth = drawn(p, random)
    (shared,) = set(fit_thresholds(MULTILABEL, p, truth, decision(metric="micro_f1")))
    common, rare = fit_thresholds(MULTILABEL, p, truth, decision(metric="macro_f1"))
    assert rare < common - 0.15
    # By default the rare label leans on its own threshold. Its share of the positives is about 2/15 against 13/15.
    own_weight = 1 / (1 + (2 / 15) / (0.5 * 0.5))
    blended = fit_thresholds(MULTILABEL, p, truth, decision())[1]
    assert blended == approx(own_weight * rare + (1 - own_weight) * shared, abs=0.01)


def test_two_class_threshold_mirrors_when_the_classes_swap_and_matches_a_search():
    random = np.random.default_rng(0)
    p = random.beta(1, 4, (10_000, 1))
    truth, cuts = drawn(p, random), np.linspace(0.05, 0.95, 91)
    flagged = p >= cuts
    wrong = (flagged != truth).sum(0)
    searched = sum(right / (2 * right + wrong) for right in ((flagged * truth).sum(0), (~flagged * (1 - truth)).sum(0)))
    [threshold] = fit_thresholds(BINARY, p, truth, decision())
    assert threshold == approx(cuts[searched.argmax()], abs=0.05)
    assert fit_thresholds(BINARY, 1 - p, 1 - truth, decision()) == approx([1 - threshold])


def test_fixed_threshold_ignores_the_labels_and_includes_its_own_score():
    thresholds = fit_thresholds(BINARY, SCORES, TRUTH, decision(threshold=0.7))
    assert decide(BINARY, SCORES, thresholds)[:, 0].tolist() == [True] * 3 + [False] * 3


def test_multiclass_decision_is_exactly_one_class():
    assert decide(MULTICLASS, np.array([[0.4, 0.4, 0.2], [0.3, 0.3, 0.4]]), []).tolist() == [[1, 0, 0], [0, 0, 1]]


@quick
@given(generators)
def test_precision_and_recall_match_scikit_learn_on_ties_and_skip_unknown_rows(random):
    p, y = random.random(30).round(1), np.r_[1, random.integers(0, 2, 29)]
    precision, recall, cuts = precision_recall_curve(y, p)
    ours = precision_recall(np.r_[p, 0.55, np.nan], np.r_[y, np.nan, 1])
    assert np.array(ours)[:, ::-1] == approx(np.array([cuts, precision[:-1], recall[:-1]]))


@pytest.mark.parametrize(
    ("changes", "flag", "review"),
    [
        ({}, [0.5], None),
        ({"min_precision": 0.75}, [0.6], [0.5]),  # past the dip at 0.8
        ({"min_precision": 0.8}, [0.9], [0.5]),
        ({"min_recall": 1.0}, [0.5], [0.2]),
        ({"min_precision": 1.0, "min_recall": 0.5}, [0.9], [0.7]),
    ],
)
def test_operating_point_flags_the_most_and_reviews_the_least_that_meet_the_targets(changes, flag, review):
    assert operating_point(BINARY, SCORES, TRUTH, [0.5], decision(**changes)) == (flag, review)


def test_label_that_never_reaches_the_precision_is_never_flagged():
    flag, _ = operating_point(BINARY, SCORES, 1 - TRUTH, [0.5], decision(min_precision=0.9))
    assert not decide(BINARY, np.ones((1, 1)), flag).any()


@pytest.mark.parametrize(("task", "truth"), [(MULTICLASS, np.eye(3)), (BINARY, np.full((3, 1), np.nan))])
def test_operating_point_that_cannot_be_measured_is_refused(task, truth):
    with pytest.raises(InputError, match="min_precision"):
        operating_point(task, np.full(truth.shape, 1 / 3), truth, [], decision(min_recall=0.9))
