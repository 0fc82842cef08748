"""PBR's Eq. 4 and mutual adjustment against hand-worked values, and what a fitted policy guarantees."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pytest import approx
from scipy.optimize import minimize_scalar
from scipy.special import expit, softmax
from sklearn.metrics import f1_score

from memefuse.decide import fusion
from memefuse.decide.adjustment import adjust
from memefuse.decide.fusion import HIGH, LOW, MIDDLE
from memefuse.decide.policy import Ballot, Policy, fit_policy
from memefuse.decide.thresholds import decide
from memefuse.params.sections import AdjustmentParams, DecisionParams, FusionParams
from memefuse.task import Task

quick = settings(max_examples=8, derandomize=True, deadline=None)
generators = st.integers(0, 10**6).map(np.random.default_rng)
BINARY = Task("binary", ("no", "yes"))
SUBTYPED = Task("binary", ("no", "yes"), ("a", "b"))
MULTICLASS = Task("multiclass", ("a", "b", "c"))
READS = ["image", "text", "both"]
LEARNED = {
    "enabled": True, "method": "zones", "borders": "scores", "low": 0.1, "high": 0.9,
    "vote": "mean", "weights": "learned", "calibrate": True,
}  # fmt: skip
PLAIN = {"weights": "equal", "calibrate": False, "low": 0.3, "high": 0.7}
RULES = {"enabled": True, "min_subtypes": 2, "ambiguity": 0.1, "consistent": False}


def ballots_of(*scores):
    matrices = [np.array(each, float).reshape(len(each), -1) for each in scores]
    return [Ballot(r, r, p, np.ones(len(p), bool), {}) for r, p in zip(READS, matrices, strict=False)]


def fitted(task, ballots, truth=None, threshold="tuned", ranked=None, **changes):
    truth = np.full(ballots[0].scores.shape, np.nan) if truth is None else truth
    ranked = np.ones(len(truth), bool) if ranked is None else ranked
    decision = DecisionParams(threshold=threshold, metric="auto", min_precision=None, min_recall=None)
    return fit_policy(task, ballots, truth, ranked, FusionParams(**LEARNED | changes), decision)


def noisy(task, random, skills, rows=80):
    """Labels, and a ballot for each voter whose log-odds are its skill times the label, plus noise."""
    truth = np.eye(3)[random.integers(0, 3, rows)] if task.exclusive else random.random((rows, len(task.columns))) < 0.4
    logits = [skill * (2.0 * truth - 1) + random.normal(0, 2, truth.shape) for skill in skills]
    return truth * 1.0, ballots_of(*(softmax(z, 1) if task.exclusive else expit(z) for z in logits))


def fused_scores(ballots, task=BINARY, **changes):
    return fitted(task, ballots, **PLAIN | changes).fuse(ballots).scores


def test_each_zone_hears_the_voters_of_eq_4():
    ballots = ballots_of([0.8, 0.5, 0.2], [0.1, 0.9, 0.9], [0.0, 0.4, 0.0])
    assert fused_scores(ballots)[:, 0] == approx([0.8, (0.5 + 0.9 + 0.4) / 3, (0.2 + 0.9) / 2])


def test_confident_text_overturns_the_image_in_the_low_zone_and_never_in_the_high():
    for vote in ("mean", "majority"):
        scores = fused_scores(ballots_of([0.1, 0.7], [0.99, 0.0], [0.0, 0.0]), vote=vote)
        assert (scores[:, 0] >= 0.5).tolist() == [True, True]


def test_named_weights_scale_each_voter_within_its_zones():
    ballots = ballots_of([0.8, 0.5, 0.2], [0.1, 0.9, 0.9], [0.0, 0.4, 0.0])
    scores = fused_scores(ballots, weights={"image": 2.0, "text": 1.0, "both": 5.0})
    assert scores[:, 0] == approx([0.8, (1.0 + 0.9 + 2.0) / 8, (0.4 + 0.9) / 3])


def test_majority_follows_two_mild_voters_against_one_sure_one():
    ballots = ballots_of([0.55], [0.01], [0.65])
    assert (fused_scores(ballots).item(), fused_scores(ballots, vote="majority").item()) == approx((1.21 / 3, 0.6))


def test_stacked_vote_ignores_the_zones():
    assert fused_scores(ballots_of([0.9, 0.0], [0.3, 0.3], [0.0, 0.9]), method="stacked")[:, 0] == approx([0.4, 0.4])


def test_each_subtype_has_its_own_zone():
    ballots = ballots_of([[0.8, 0.5, 0.2]], [[0.1, 0.9, 0.9]], [[0.0, 0.4, 0.0]])
    assert fused_scores(ballots, SUBTYPED)[0] == approx([0.8, 0.6, 0.55])


def test_multiclass_base_keeps_its_sure_answers_and_the_rest_go_to_all_voters():
    ballots = ballots_of([[0.8, 0.1, 0.1], [0.4, 0.3, 0.3]], [[0, 1, 0]] * 2, [[0.2, 0.2, 0.6]] * 2)
    scores = fused_scores(ballots, MULTICLASS, low=0.5)
    assert scores == approx(np.array([[0.8, 0.1, 0.1], [0.2, 0.5, 0.3]]))


def test_voter_with_nothing_to_read_abstains_and_an_empty_row_gets_the_bases_prior():
    informed = np.array([[1, 0, 0], [0, 1, 0], [1, 1, 0]], bool)  # no text; no picture; neither
    ballots = ballots_of([0.5, 0.9, 0.35], [0.0, 0.2, 0.0], [0.7, 0.4, 0.0])
    ballots = [replace(ballot, informed=rows) for ballot, rows in zip(ballots, informed, strict=True)]
    assert fused_scores(ballots)[:, 0] == approx([0.6, 0.3, 0.35])


def test_score_on_a_border_belongs_to_the_zone_above():
    zone = fusion.zones(np.array([[0.29], [0.3], [0.69], [0.7], [np.nan]]), [0.3], [0.7], False)
    assert zone[:, 0].tolist() == [LOW, MIDDLE, MIDDLE, HIGH, MIDDLE]


@pytest.mark.parametrize(
    ("low", "high", "counts"), [(0.3, 0.7, (300, 400, 300)), (0.1, 0.5, (500, 400, 100)), (0, 1, (0, 1000, 0))]
)
def test_rank_borders_cut_the_ranked_rows_alone_at_the_papers_places(low, high, counts):
    scores = np.r_[np.random.default_rng(0).beta(5, 1, (1000, 3)), np.zeros((500, 3))]
    ballots, ranked = ballots_of(scores), np.arange(1500) < 1000
    policy = fitted(SUBTYPED, ballots, ranked=ranked, **PLAIN | {"borders": "ranks", "low": low, "high": high})
    for column, zone in zip(scores[ranked].T, policy.fuse(ballots).zone[ranked].T, strict=True):
        assert zone[np.argsort(-column)].tolist() == np.repeat([HIGH, MIDDLE, LOW], counts).tolist()


@quick
@given(generators, st.booleans())
def test_vote_lies_between_the_voters_scores(random, majority):
    scores = random.random((3, 30, 2))
    voted = fusion.vote(scores, random.random((3, 30, 2)), majority, False)
    assert (scores.min(0) - 1e-12 <= voted).all() and (voted <= scores.max(0) + 1e-12).all()


@quick
@given(generators)
def test_mixture_weights_maximise_the_likelihood_under_their_prior(random):
    likelihood = random.random((2, 40)) ** [[1], [2]]

    def loss(w):
        return -np.log([w, 1 - w] @ likelihood).sum() - np.log(w * (1 - w))

    best = minimize_scalar(loss, bounds=(0, 1)).x
    assert fusion.mixture_weights(likelihood) == approx([best, 1 - best], abs=1e-3)


def test_mixture_weights_are_equal_without_evidence():
    assert fusion.mixture_weights(np.zeros((4, 0))) == approx([0.25] * 4)


@pytest.mark.parametrize("task", [BINARY, MULTICLASS], ids=lambda task: task.kind)
@quick
@given(generators, st.sampled_from(["zones", "stacked"]), st.sampled_from(["mean", "majority"]))
def test_learned_fusion_is_no_worse_than_its_base_where_every_voter_was_held_out(task, random, method, vote):
    truth, ballots = noisy(task, random, [1.5, *random.uniform(-1, 1.5, 2)])
    ballots[1].scores[:40] = np.nan  # training rows, which only the cheap voters score out of fold
    policy = fitted(task, ballots, truth, method=method, vote=vote)
    fused = policy.fuse(ballots)
    together, alone = (
        f1_score(truth[40:], decide(task, scores[40:], thresholds), average="macro")
        for scores, thresholds in ((fused.scores, policy.thresholds), (fused.voters[0], policy.voter_thresholds[0]))
    )
    assert together >= alone - 1e-12
    assert np.sum(policy.weights, 1) == approx(1)


def test_learned_weights_favour_the_better_voter_and_keep_to_eq_4():
    truth, ballots = noisy(BINARY, np.random.default_rng(0), [1.5, 0, 3], rows=600)
    weights = np.array(fitted(BINARY, ballots, truth).weights)
    assert weights[MIDDLE].argmax() == 2 and weights[LOW, 2] == 0 and weights[HIGH].tolist() == [1, 0, 0]


def test_rows_without_usable_labels_change_nothing_that_is_learned():
    truth, ballots = noisy(SUBTYPED, np.random.default_rng(0), [1, 1, 1])
    truth[50:] = np.nan
    without = fitted(SUBTYPED, ballots_of(*(ballot.scores[:50] for ballot in ballots)), truth[:50])
    assert fitted(SUBTYPED, ballots, truth) == without


@pytest.mark.parametrize(("voters", "changes"), [(1, {}), (3, {"enabled": False})])
def test_lone_voter_or_disabled_fusion_passes_the_bases_scores_on(voters, changes):
    truth, ballots = noisy(SUBTYPED, np.random.default_rng(0), [1] * voters)
    policy = fitted(SUBTYPED, ballots, truth, calibrate=False, **changes)
    assert policy.fuse(ballots).scores == approx(ballots[0].scores)
    assert policy.thresholds == policy.voter_thresholds[0]


@pytest.mark.parametrize("borders", ["scores", "ranks"])
def test_saved_policy_gives_a_row_the_same_score_alone_and_in_a_batch(tmp_path, borders):
    truth, ballots = noisy(SUBTYPED, np.random.default_rng(0), [1, 1, 1])
    policy = fitted(SUBTYPED, ballots, truth, borders=borders)
    policy.save(tmp_path / "policy.json")
    saved = Policy.load(tmp_path / "policy.json")
    alone = [saved.fuse(ballots_of(*(ballot.scores[[row]] for ballot in ballots))).scores[0] for row in range(80)]
    assert np.array(alone) == approx(policy.fuse(ballots).scores)


@pytest.mark.parametrize(
    ("before", "zone", "margin", "changes", "after", "rule"),
    [
        ("0100", LOW, 0.0, {}, "0000", "rule 1"),
        ("0110", LOW, 0.0, {}, "0000", "rule 1"),
        ("1100", LOW, 0.0, {}, "1100", ""),  # the text has overturned the image
        ("0000", LOW, 0.0, {}, "0000", ""),
        ("0110", MIDDLE, 0.1, {}, "1110", "rule 2"),
        ("0110", MIDDLE, 0.11, {}, "0110", ""),
        ("0100", MIDDLE, 0.0, {}, "0100", ""),
        ("0100", MIDDLE, 0.0, {"min_subtypes": 1}, "1100", "rule 2"),
        ("0110", HIGH, 0.0, {}, "0110", ""),
        ("1000", MIDDLE, 0.0, {}, "1000", ""),
        ("0110", LOW, 0.0, {"enabled": False}, "0110", ""),
        ("0110", MIDDLE, 0.0, {"enabled": False}, "0110", ""),
        ("0100", MIDDLE, 0.0, {"consistent": True}, "0000", "consistency"),
        ("0110", MIDDLE, 0.0, {"consistent": True}, "1110", "rule 2"),
    ],
)
def test_each_rule_fires_only_under_its_conditions(before, zone, margin, changes, after, rule):
    decided = np.array([list(before)]) == "1"
    adjusted, rules = adjust(decided, np.array([zone]), np.array([margin]), AdjustmentParams(**RULES | changes))
    assert (adjusted[0].tolist(), rules[0]) == ([bit == "1" for bit in after], rule)


@quick
@given(generators, st.booleans())
def test_consistent_output_has_no_subtype_without_the_main_label_and_names_every_change(random, enabled):
    decided = random.random((60, 4)) < 0.5
    params = AdjustmentParams(**RULES | {"enabled": enabled, "consistent": True})
    adjusted, rules = adjust(decided, random.integers(0, 3, 60), random.random(60) / 5, params)
    assert not adjusted[~adjusted[:, 0]].any()
    assert ((adjusted != decided).any(1) == (rules != "")).all()


def test_rule_2_asks_whether_the_multimodal_voter_is_unsure():
    subtypes = [[0.9, 0.9]] * 2
    ballots = ballots_of(*(np.c_[main, subtypes] for main in ([0.45, 0.45], [0.1, 0.45], [0.45, 0.1])))
    policy = fitted(SUBTYPED, ballots, threshold=0.5, **PLAIN)
    decided, rules = policy.adjusted(policy.fuse(ballots), AdjustmentParams(**RULES))
    assert (decided[:, 0].tolist(), rules.tolist()) == ([True, False], ["rule 2", ""])
