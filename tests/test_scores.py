"""The scorer against scikit-learn and hand-worked values, and MAMI's answer file."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pytest import approx
from sklearn import metrics

from memefuse.errors import InputError
from memefuse.scores import auroc, f1, score, task_b_f1, two_class_f1
from memefuse.submission import read_answer, score_answer, write_answer
from memefuse.task import Task

quick = settings(max_examples=15, derandomize=True, deadline=None)
generators = st.integers(0, 10**6).map(np.random.default_rng)
BINARY = Task("binary", ("no", "yes"))
SUBTYPED = Task("binary", ("no", "yes"), ("a", "b"))

# Two-class F1 by column: (4/6 + 2/4) / 2, (4/5 + 4/5) / 2 and (0 + 6/8) / 2. The subtypes have 3 and 1 true rows.
TRUTH = np.array([[1, 1, 0], [1, 1, 1], [1, 1, 0], [0, 0, 0], [0, 0, 0]])
DECIDED = np.array([[1, 1, 1], [1, 1, 0], [0, 0, 0], [1, 0, 0], [0, 0, 0]])
A, B = 7 / 12, (3 * 0.8 + 0.375) / 4
NAMES = [f"{row}.jpg" for row in range(5)]


def labels(random, columns):
    """Both values occur in every column."""
    return np.r_[np.zeros((1, columns)), np.ones((1, columns)), random.random((18, columns)) < 0.3]


def test_tasks_a_and_b_match_the_hand_worked_values():
    figures = score(SUBTYPED, TRUTH, DECIDED * 1.0, DECIDED == 1)
    assert (figures["macro_f1"], figures["task_b_f1"], figures["accuracy"]) == approx((A, B, 0.6))


def test_task_b_is_not_the_weighted_f1_of_the_positive_class():
    assert metrics.f1_score(TRUTH[:, 1:], DECIDED[:, 1:], average="weighted") == approx(0.6)
    assert task_b_f1(TRUTH[:, 1:], DECIDED[:, 1:]) == approx(B)


@quick
@given(generators)
def test_task_b_weights_each_subtypes_macro_f1_by_its_true_rows(random):
    truth, decided = labels(random, 3), random.random((20, 3)) < 0.4
    each = [metrics.f1_score(y, d, average="macro") for y, d in zip(truth.T, decided.T, strict=True)]
    assert two_class_f1(truth, decided) == approx(each)
    assert task_b_f1(truth, decided) == approx(np.average(each, weights=truth.sum(0)))


@quick
@given(generators)
def test_auroc_matches_scikit_learn_on_tied_scores(random):
    truth, scores = labels(random, 1)[:, 0], random.random(20).round(1)
    assert auroc(truth, scores) == approx(metrics.roc_auc_score(truth, scores))


@quick
@given(generators)
def test_multiclass_scores_match_scikit_learn_when_a_class_never_occurs(random):
    truth, scores = np.r_[0, 1, 2, random.integers(0, 3, 17)], np.c_[random.dirichlet(np.ones(4), 20), np.zeros(20)]
    figures = score(Task("multiclass", tuple("abcde")), np.eye(5)[truth], scores, np.eye(5)[scores.argmax(1)])
    assert figures["accuracy"] == approx(metrics.accuracy_score(truth, scores.argmax(1)))
    assert figures["macro_f1"] == approx(metrics.f1_score(truth, scores.argmax(1), average="macro"))
    assert figures["auroc"] == approx(np.mean([metrics.roc_auc_score(truth == c, scores[:, c]) for c in range(3)]))


@quick
@given(generators)
def test_multilabel_scores_match_scikit_learn_and_count_an_absent_label(random):
    truth, scores = np.c_[labels(random, 3), np.zeros(20)], np.c_[random.random((20, 3)), np.zeros(20)]
    figures = score(Task("multilabel", tuple("abcd")), truth, scores, scores > 0.6)
    assert figures["accuracy"] == approx(metrics.accuracy_score(truth, scores > 0.6))
    for mean in ("micro", "macro"):
        assert figures[f"{mean}_f1"] == approx(metrics.f1_score(truth, scores > 0.6, average=mean, zero_division=0))


def test_f1_of_fractions_is_that_of_their_expected_counts():
    assert f1(np.array([1, 0.5, 0]), np.array([0.5, 1, 0.5])) == approx(2 * 1 / (1.5 + 2))


def test_calibration_error_weights_each_bins_gap_by_its_rows():
    scores, truth = np.array([[0.1], [0.1], [0.1], [0.9], [1.0]]), np.array([[0], [0], [1], [1], [1]])
    expected = (3 * (1 / 3 - 0.1) + 2 * 0.05) / 5
    assert score(BINARY, truth, scores, scores > 0.5)["calibration_error"] == approx(expected)


def test_unlabelled_rows_count_nowhere_and_unknown_subtypes_only_in_task_a():
    truth, decided = np.r_[TRUTH, [[np.nan] * 3, [1, np.nan, np.nan]]], np.r_[DECIDED, np.ones((2, 3))]
    figures = score(SUBTYPED, truth, decided, decided)
    assert (figures["rows"], figures["macro_f1"], figures["task_b_f1"]) == approx((6, (6 / 8 + 2 / 4) / 2, B))


def test_undefined_figures_are_none_under_the_same_keys():
    negative, nothing = (score(SUBTYPED, *[np.zeros((rows, 3))] * 3) for rows in (2, 0))
    assert negative["auroc"] is None and negative["task_b_f1"] is None
    assert nothing == dict.fromkeys(negative) | {"rows": 0}


@pytest.fixture
def truth(tmp_path):
    write_answer(tmp_path / "truth.txt", NAMES, TRUTH)
    return tmp_path / "truth.txt"


def test_answer_file_has_tabs_and_no_header(truth):
    assert truth.read_bytes().startswith(b"0.jpg\t1\t1\t0\n1.jpg\t1\t1\t1\n")


def test_answers_are_matched_by_name_and_one_column_scores_task_a_alone(truth):
    answer = truth.with_name("answer.txt")
    write_answer(answer, NAMES[::-1], DECIDED[::-1])
    assert score_answer(truth, answer) == approx((A, B))
    write_answer(answer, NAMES, DECIDED[:, :1])
    assert score_answer(truth, answer) == (approx(A), None)


def test_any_id_survives_the_answer_file(tmp_path):
    names = ['"a".jpg', "b\tc", "d\ne", "f\u2028g", "é, ü"]
    write_answer(tmp_path / "answer.txt", names, TRUTH)
    assert read_answer(tmp_path / "answer.txt") == dict(zip(names, TRUTH.tolist(), strict=True))


@pytest.mark.parametrize(
    "text",
    [
        "\ufeffa\t1\t0\r\nb\t0\t0\r\n",
        "a\t1\t0\rb\t0\t0",
        "\na \t 1\t0\t\n\t\t\t\nb\t0\t0\n\n",
        '"a"\t"1"\t"0"\n"b"\t"0"\t"0"\n',
        "a\t1.0\t0.0\nb\t0.000e+00\t0E+00\n",
    ],
)
def test_answer_reads_the_same_however_it_was_saved(tmp_path, text):
    (tmp_path / "answer.txt").write_bytes(text.encode())
    assert read_answer(tmp_path / "answer.txt") == {"a": [1, 0], "b": [0, 0]}


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "is empty"),
        (b"file_name\tmisogynous\n0.jpg\t1\n", "line 1: .*'misogynous'.*no header"),
        (b"0.jpg,1,1,0\n", "line 1: .*tabs"),
        (b"0.jpg\t0.7\n", "line 1: .*'0.7'"),
        (b"0.jpg\t1\t\t0\n", "line 1: .*''"),
        (b"\t1\t1\t0\n", "line 1: .*file name"),
        (b"0.jpg\t1\t1\t0\n\n1.jpg\t1\n", "line 3: 1 labels.* 3"),
        (b"0.jpg\t1\n0.jpg\t0\n", "line 2: 0.jpg is listed twice"),
        (b'"0.jpg\t1\n1.jpg\t0\n', "line 1: broken quotes"),
        ("0.jpg\t1\n".encode("utf-16"), "UTF-8"),
        (b"0.jpg\t1\n", "1.jpg is in .*truth.txt but not"),
        ("".join(f"{name}\t1\t0\n" for name in NAMES).encode(), "has 2 labels a row"),
    ],
)
def test_faulty_answer_names_its_cause(truth, content, message):
    truth.with_name("answer.txt").write_bytes(content)
    with pytest.raises(InputError, match=message):
        score_answer(truth, truth.with_name("answer.txt"))
