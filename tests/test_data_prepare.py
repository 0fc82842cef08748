import json

import pytest
from made_up import by_id, picture, pictures, plain, table, undrawn
from PIL import Image

from memefuse.data.check import describe
from memefuse.data.prepare import fingerprint, prepare
from memefuse.errors import InputError
from memefuse.params.sections import DataParams
from memefuse.task import Task


def splits(folder, **settings):
    return {name: row[0] for name, row in by_id(prepare(DataParams(path=str(folder), **settings))).items()}


@pytest.mark.parametrize(
    "classes",
    [
        *[("0", "1"), ("False", "True"), ("no", "yes"), ("not funny", "funny"), ("Nonmisogynistic", "Misogynistic")],
        *[("safe", "gore"), ("none", "abuse"), ("wholesome", "hateful"), ("safe", "not safe"), ("cat", "dog")],
        *[("safe", "not safe for work"), ("ok", "non-compliant"), ("normal", "notification"), ("unharmful", "harmful")],
    ],
)
def test_the_positive_class_comes_from_the_names_not_the_counts(tmp_path, classes):
    for labels in ([*classes, classes[0]], [classes[1], *classes]):
        prepared = prepare(undrawn(plain(tmp_path, labels)))
        assert prepared.task == Task("binary", classes)
        assert any("data.positive" in warning for warning in prepared.summary["warnings"]) == ("cat" in classes)


def test_labels_can_be_renamed_merged_and_flagged(tmp_path):
    path = plain(tmp_path, ["Cat ", "cat", "1", "2", "?"])
    prepared = prepare(undrawn(path, labels={1: "dog", "2": "dog", "?": ""}, positive="CAT"))
    assert prepared.task.classes == ("dog", "cat")
    assert list(by_id(prepared).values()) == [*[("train", 1)] * 2, *[("train", 0)] * 2, ("unlabelled", None)]


def test_none_is_a_true_negative_and_blank_is_unknown(tmp_path):
    prepared = prepare(undrawn(plain(tmp_path, ["b|a", "none", "", "['b']"])))
    assert prepared.task == Task("multilabel", ("a", "b"))
    expected = [("train", 1, 1), ("train", 0, 0), ("unlabelled", None, None), ("train", 0, 1)]
    assert list(by_id(prepared).values()) == expected


@pytest.mark.parametrize(("no", "blank"), [("0", None), ("", 0)])
def test_a_blank_flag_is_unknown_only_beside_explicit_zeros(tmp_path, no, blank):
    pictures(tmp_path, ["0.png", "1.png"])
    table(tmp_path / "train.csv", [("image", "z", "a"), ("0.png", "x", no), ("1.png", "", "TRUE")])
    prepared = prepare(undrawn(tmp_path, columns={"label": ["z", "a"]}))
    assert prepared.task.classes == ("z", "a")
    assert list(by_id(prepared).values()) == [("train", 1, 0), ("train", blank, 1)]


def test_a_class_seen_only_in_test_names_its_row(tmp_path):
    plain(tmp_path, "ab")
    plain(tmp_path, "ac", "test.csv", first=2)
    with pytest.raises(InputError, match=r"test\.csv, row 3: 'c' is not among the training labels"):
        prepare(undrawn(tmp_path))


def test_drawn_splits_ignore_labels_and_added_rows(tmp_path):
    plain(tmp_path, "ab" * 60)
    before, content = splits(tmp_path, cross_validate_below=0), prepare(DataParams(path=str(tmp_path))).content
    assert all(6 <= list(before.values()).count(split) <= 20 for split in ("dev", "test"))
    assert splits(tmp_path) == {name: split.replace("test", "train") for name, split in before.items()}
    plain(tmp_path, ["", *"abb" * 39, "a", "a"])
    assert prepare(DataParams(path=str(tmp_path))).content.equals(content)
    plain(tmp_path, "ba" * 80)
    assert before.items() <= splits(tmp_path, cross_validate_below=0).items()


def test_every_class_stays_in_training_and_dev_is_never_empty(tmp_path):
    plain(tmp_path, "abcdefgg")
    for fraction in (0.001, 0.45):
        found = list(splits(tmp_path, dev_fraction=fraction).values())
        assert (found[:6], sorted(found[6:])) == (["train"] * 6, ["dev", "train"])


def test_identical_images_never_straddle_a_drawn_split(tmp_path):
    plain(tmp_path, "ab" * 30)
    for number in range(60):
        picture(tmp_path / f"{number}.png", number % 20)
    plain(tmp_path, "ab" * 5, "unlabelled.csv", first=100)
    pictures(tmp_path, [f"{number}.png" for number in range(100, 110)])
    found = splits(tmp_path, dev_fraction=0.45)
    assert all(found[f"{number}.png"] == found[f"{number % 20}.png"] for number in range(60))
    assert {found[f"{number}.png"] for number in range(10)} == {"train"}
    assert "dev" in found.values()


def test_problem_rows_stay_in_and_are_listed(tmp_path):
    plain(tmp_path, "01010")
    table(tmp_path / "test.csv", [("image", "text", "label"), ("same.png", "", 1), ("near.jpg", "t", 1)])
    picture(tmp_path / "same.png", 0)
    Image.open(picture(tmp_path / "1.png", 1, size=128)).resize((96, 96)).save(tmp_path / "near.jpg")
    (tmp_path / "2.png").unlink()
    (tmp_path / "3.png").write_text("<html>")
    prepared = prepare(undrawn(tmp_path))
    assert sorted(zip(prepared.issues.id, prepared.issues.problem, strict=True)) == [
        ("0.png", "conflicting labels"),
        ("2.png", "missing image"),
        ("3.png", "unreadable image"),
        ("near.jpg", "near-duplicate image"),
        ("same.png", "conflicting labels"),
        ("same.png", "identical image"),
        ("same.png", "missing text"),
    ]
    assert prepared.content.iloc[2:4].to_numpy().tolist() == [["2.png", "", "", "text 2"], ["3.png", "", "", "text 3"]]
    summary = json.loads(json.dumps(prepared.summary))
    assert summary["classes"] == {"train": {"0": 3, "1": 2}, "test": {"0": 0, "1": 2}}
    assert "warning: 2 rows share their image" in describe(summary)


def test_extra_sources_only_join_training_and_never_repeat_a_test_row(tmp_path):
    pictures(tmp_path / "main", ["0.png", "1.png", "2.png"])
    rows = [
        ("0.png", "a", "bad", "rude", "train"),
        ("1.png", "b", "fine", "", "train"),
        ("2.png", "c", "bad", "", "test"),
    ]
    table(tmp_path / "main/train.csv", [("image", "text", "label", "subtypes", "split"), *rows])
    bare = table(tmp_path / "bare.csv", [("one, two", 1), ("C", 0)])
    header = ("id", "body", "image", "level", "split")
    named = table(tmp_path / "named.csv", [header, (7, "x", "Yes", "No", "test"), (7, "y", "", "No", "odd")])
    pictures(tmp_path / "found/bad", ["twin.png", "new.png"], first_seed=2)
    extra = [
        {"path": str(bare), "columns": {"text": 0, "label": 1}},
        {"path": str(named), "columns": {"text": "body", "label": "level"}, "labels": {"no": "fine"}},
        {"path": str(tmp_path / "found")},
    ]
    prepared = prepare(undrawn(tmp_path / "main", extra=extra))
    assert by_id(prepared) == {
        "0.png": ("train", 1, 1),
        "1.png": ("train", 0, 0),
        "2.png": ("test", 1, 0),
        "extra1/bare:1": ("train", 1, None),
        "extra2/7": ("train", 0, None),
        "extra2/7#2": ("train", 0, None),
        "extra3/bad/new.png": ("train", 1, None),
    }
    assert (prepared.summary["dropped_extra_rows"], prepared.summary["missing_images"]) == (2, 0)


def test_the_fingerprint_follows_every_input(tmp_path):
    (tmp_path / "data").mkdir()
    (tmp_path / "data/link.png").symlink_to(picture(tmp_path / "far/real.png", 0))
    rows = [("image", "label"), ("link.png", 0), ("../far/late.png", 1)]
    table(tmp_path / "data/train.csv", rows)
    data = undrawn(tmp_path / "data", extra=[{"path": str(plain(tmp_path / "more", "01"))}])
    seen = [fingerprint(data)]
    assert fingerprint(data) == seen[0]
    for change in (
        lambda: picture(tmp_path / "far/real.png", 1, size=64),
        lambda: picture(tmp_path / "far/late.png", 2),
        lambda: table(tmp_path / "data/train.csv", [*rows, ("link.png", 1)]),
        lambda: (tmp_path / "more/0.png").unlink(),
    ):
        change()
        seen.append(fingerprint(data))
    assert len(set(seen)) == 5
