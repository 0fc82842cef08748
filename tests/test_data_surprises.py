"""Data that could be misread without a word: each case gives the right rows, or names what was left out."""

import pandas as pd
import pytest
from made_up import by_id, pictures, plain, table, undrawn

from memefuse.data.inputs import iter_inputs
from memefuse.data.prepare import prepare, read_labelled
from memefuse.errors import InputError
from memefuse.params.files import check_params
from memefuse.params.sections import Source
from memefuse.pipeline.plan import plan
from memefuse.task import Task


def warnings(params):
    return " ".join(prepare(params).summary["warnings"])


@pytest.mark.parametrize("form", ["{split}_set/{label}", "{label}/{split}", "{split}/{label}"])
def test_split_folders_may_have_a_suffix_or_lie_under_the_classes(tmp_path, form):
    cases = [("train", "no"), ("train", "yes"), ("test", "yes"), ("train", "unlabelled")]
    names = [f"{form.format(split=split, label=label)}/1.png" for split, label in cases]
    pictures(tmp_path, names)
    expected = [("train", 0), ("train", 1), ("test", 1), ("unlabelled", None)]
    assert by_id(prepare(undrawn(tmp_path))) == dict(zip(names, expected, strict=True))


def test_each_splits_folder_may_hold_its_table(tmp_path):
    plain(tmp_path / "train", "01", "labels.csv")
    plain(tmp_path / "test", "1", "test.csv", first=2)
    assert by_id(prepare(undrawn(tmp_path))) == {"0.png": ("train", 0), "1.png": ("train", 1), "2.png": ("test", 1)}


@pytest.mark.parametrize(("other", "missing"), [("0.png", True), ("9.png", False)])
def test_a_missing_image_is_not_taken_from_a_split_that_uses_the_same_names(tmp_path, other, missing):
    pictures(tmp_path, ["train/0.png", "train/1.png", "train/2.png", f"test/{other}"])
    table(tmp_path / "train.csv", [("image", "label"), ("0.png", 0), ("1.png", 1)])
    table(tmp_path / "test.csv", [("image", "label"), (other, 0), ("2.png", 1)])
    assert (prepare(undrawn(tmp_path)).content.image.iloc[-1] == "") == missing


def test_what_is_left_unread_is_named(tmp_path):
    rows = pd.read_csv(plain(tmp_path, "01", "holdout.csv"))
    with pd.ExcelWriter(tmp_path / "train.xlsx") as book:
        rows.to_excel(book, sheet_name="Jan", index=False)
        rows[["image"]].to_excel(book, sheet_name="To do", index=False)
    found = warnings(undrawn(tmp_path, labels={"hatefull": "1", 0: "no"}))
    assert "'holdout.csv'" in found and "sheets 'To do'" in found and "renames 'hatefull'," in found
    with pd.ExcelWriter(tmp_path / "train.xlsx", mode="a") as book:
        rows[["image", "label"]].to_excel(book, sheet_name="Feb", index=False)
    with pytest.raises(InputError, match="the sheets Jan, Feb each hold a table"):
        prepare(undrawn(tmp_path))
    for name in ("train.xlsx", "holdout.csv"):
        (tmp_path / name).rename(tmp_path / f"{name}.gz")
    with pytest.raises(InputError, match=r"holdout\.csv\.gz has the labels"):
        prepare(undrawn(tmp_path))


def test_one_row_that_makes_the_task_multi_label_is_named(tmp_path):
    assert "train.csv, row 4" in warnings(undrawn(plain(tmp_path, ["a", "b", "a|b"])))


def test_what_pandas_saves_by_default_is_read(tmp_path):
    rows = pd.read_csv(plain(tmp_path, [[0], [1], [0, 1]]))
    rows.to_json(tmp_path / "train.json")
    for name in ("train.csv", "train.json"):
        assert list(by_id(prepare(undrawn(tmp_path / name))).values()) == [
            ("train", *y) for y in ((1, 0), (0, 1), (1, 1))
        ]


def test_truth_values_can_be_renamed_without_quotes(tmp_path):
    labels = {True: "hateful", False: "fine", "NA": None}
    data = check_params({"data": {"path": str(plain(tmp_path, [True, False, "NA"])), "labels": labels}}).data
    assert prepare(data).task.classes == ("fine", "hateful")


def test_predict_finds_images_where_training_did_and_under_any_column_name(tmp_path, capsys):
    pictures(tmp_path / "pics", ["0.png", "1.png"])
    path = table(tmp_path / "tables/train.csv", [("meme", "text", "label"), ("0.png", "a", 0), ("1.png", "b", 1)])
    params = check_params({"data": {"path": str(path.parent), "images": str(tmp_path / "pics")}})
    source = Source(**plan(params)["bundle"]["source"])
    assert str(tmp_path) not in source.model_dump_json()
    assert [item.image for item in iter_inputs([str(path)], source)] == [str(tmp_path / f"pics/{n}.png") for n in "01"]
    table(path, [("meme", "text"), ("0", "a")])
    assert [item.image for item in iter_inputs([str(path)], source)] == [""]
    assert "only its texts are read" in capsys.readouterr().err


def test_evaluate_scores_only_the_test_rows_of_a_table_with_splits(tmp_path, capsys):
    path = table(tmp_path / "all.csv", [("image", "label", "split"), ("a.png", 0, "train"), ("b.png", 1, "test")])
    assert read_labelled(Source(path=str(path)), Task("binary", ("0", "1")))[0].id.tolist() == ["b.png"]
    assert "of 2 rows in all" in capsys.readouterr().err
