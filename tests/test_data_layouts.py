import pandas as pd
import pytest
from made_up import by_id, objects, picture, pictures, plain, table, undrawn

from memefuse.data import public
from memefuse.data.demo import draw_demo
from memefuse.data.inputs import iter_inputs
from memefuse.data.prepare import prepare, read_labelled
from memefuse.errors import InputError
from memefuse.params.sections import Columns, DemoParams, Source
from memefuse.task import Task


def assert_predict_reads_the_test_rows(prepared, path):
    test = prepared.content[prepared.labels.split == "test"]
    assert list(iter_inputs([str(path)], Source())) == list(zip(test.id, test.image, test.text, strict=True))
    assert test.image.all()


@pytest.fixture
def mami(tmp_path):
    header = ("file_name", *public.MAMI_LABELS, "Text Transcription")
    table(tmp_path / "TRAINING/training.csv", [header, ("1.jpg", *"10101", "a"), ("2.jpg", *"00000", "b")], "\t")
    table(tmp_path / "test/Test.csv", [("file_name", "Text Transcription"), ("1.jpg", "c"), ("3.jpg", "d")], "\t")
    table(tmp_path / "test_labels.txt", [("3.jpg", *"11000"), ("1.jpg", *"00000")], "\t")
    pictures(tmp_path, ["TRAINING/1.jpg", "TRAINING/2.jpg", "test/1.jpg", "test/3.jpg"])
    return tmp_path


def test_mami_test_rows_keep_their_file_names_as_ids(mami):
    prepared = prepare(undrawn(mami))
    assert prepared.task == Task("binary", ("not misogynous", "misogynous"), public.MAMI_LABELS[1:])
    assert by_id(prepared) == {
        "1.jpg#2": ("train", 1, 0, 1, 0, 1),
        "2.jpg": ("train", 0, 0, 0, 0, 0),
        "1.jpg": ("test", 0, 0, 0, 0, 0),
        "3.jpg": ("test", 1, 1, 0, 0, 0),
    }
    assert_predict_reads_the_test_rows(prepared, mami / "test/Test.csv")
    assert read_labelled(Source(path=str(mami / "test/Test.csv")), prepared.task)[1][:, 0].tolist() == [0, 1]


def test_mami_without_test_labels_keeps_its_test_rows(mami):
    (mami / "test_labels.txt").unlink()
    assert by_id(prepare(undrawn(mami)))["3.jpg"] == ("test", *[None] * 5)


def test_harmeme_merges_its_levels_and_makes_targets_subtypes(tmp_path):
    splits = {"train": [["very harmful", "society"], ["not harmful"]], "val": [["not harmful"]]}
    for split, labels in (splits | {"test": [["somewhat harmful", "individual"]]}).items():
        rows = [
            {"id": f"{split}{n}", "image": f"{split}{n}.png", "labels": x, "text": "t"} for n, x in enumerate(labels)
        ]
        objects(tmp_path / f"annotations/{split}.jsonl", rows)
        pictures(tmp_path / "images", [row["image"] for row in rows])
    prepared = prepare(undrawn(tmp_path))
    assert prepared.task == Task("binary", ("not harmful", "harmful"), public.HARMEME_TARGETS)
    assert by_id(prepared) == {
        "train0": ("train", 1, 0, 0, 0, 1),
        "train1": ("train", 0, 0, 0, 0, 0),
        "val0": ("dev", 0, 0, 0, 0, 0),
        "test0": ("test", 1, 1, 0, 0, 0),
    }
    assert_predict_reads_the_test_rows(prepared, tmp_path / "annotations/test.jsonl")


def test_semeval_has_its_listed_labels_and_true_negatives(tmp_path):
    def row(number, **labels):
        return {"id": str(number), "text": "t", "image": f"{number}.png", **labels}

    objects(tmp_path / "training_set_task3/training_set_task3.txt", [row(1, labels=["Smears"]), row(2, labels=[])])
    objects(tmp_path / "test_set_task3/test_set_task3.txt", [row(3)])
    objects(tmp_path / "test_set_task3.txt", [row(3, labels=["Doubt", "Smears"])])
    (tmp_path / "techniques_list_task3.txt").write_text("Doubt\nSlogans\nSmears\n")
    pictures(tmp_path, ["training_set_task3/1.png", "training_set_task3/2.png", "test_set_task3/3.png"])
    prepared = prepare(undrawn(tmp_path))
    assert prepared.task == Task("multilabel", ("Doubt", "Slogans", "Smears"))
    assert by_id(prepared) == {"1": ("train", 0, 0, 1), "2": ("train", 0, 0, 0), "3": ("test", 1, 0, 1)}
    assert_predict_reads_the_test_rows(prepared, tmp_path / "test_set_task3.txt")


def hateful_memes(root):
    for name, numbers in (("train", (0, 1)), ("dev_seen", (2,)), ("dev_unseen", (3,))):
        objects(
            root / f"{name}.jsonl", [{"id": n, "img": f"img/{n}.png", "text": "t", "label": n % 2} for n in numbers]
        )
    pictures(root / "img", [f"{n}.png" for n in range(4)])
    return ("0", "1"), {"0": ("train", 0), "1": ("train", 1), "2": ("dev", 0)}


def crisismmd(root):
    yes, no = "informative", "not_informative"
    rows = [("t", f"data_image/{n}.jpg", a, a, b) for n, (a, b) in enumerate([(yes, yes), (no, no), (yes, no)])]
    header = ("tweet_text", "image", "label", "label_text", "label_image")
    table(root / "crisismmd_datasplit_all/task_informative_text_img_train.tsv", [header, *rows], "\t")
    pictures(root, [row[1] for row in rows])
    return (no, yes), {"data_image/0.jpg": ("train", 1), "data_image/1.jpg": ("train", 0)}


def n24news(root):
    sections = ["Art", "Art", "Food", "Food", "Rare"]
    rows = [{"section": s, "headline": "h", "abstract": "t", "image_id": f"i{n}"} for n, s in enumerate(sections)]
    objects(root / "news/nytimes_train.json", rows[1:])
    objects(root / "news/nytimes_test.json", rows[:1])
    pictures(root / "imgs", [f"i{n}.jpg" for n in range(5)])
    return ("Art", "Food"), {"i1": ("train", 0), "i2": ("train", 1), "i3": ("train", 1), "i0": ("test", 0)}


def food101(root):
    table(root / "texts/train_titles.csv", [("pie_1.jpg", "t", "pie"), ("soup_1.jpg", "t", "soup")])
    table(root / "texts/test_titles.csv", [("pie_2.jpg", "t", "pie")])
    pictures(root / "images", ["train/pie/pie_1.jpg", "train/soup/soup_1.jpg", "test/pie/pie_2.jpg"])
    return ("pie", "soup"), {"pie_1.jpg": ("train", 0), "soup_1.jpg": ("train", 1), "pie_2.jpg": ("test", 0)}


@pytest.mark.parametrize("build", [hateful_memes, crisismmd, n24news, food101])
@pytest.mark.parametrize("named", [False, True])
def test_public_layouts_load_named_or_not(tmp_path, monkeypatch, build, named):
    monkeypatch.setattr(public, "N24NEWS_PAIRS", 1)
    classes, rows = build(tmp_path)
    prepared = prepare(undrawn(tmp_path, layout=build.__name__ if named else "auto"))
    assert (prepared.summary["layout"], prepared.task.classes, by_id(prepared)) == (build.__name__, classes, rows)
    assert prepared.content.image.all() and set(prepared.content.text) == {"t"}


def test_folders_name_classes_and_splits(tmp_path):
    pictures(tmp_path, ["train/safe/1.png", "train/Hateful/deep/2.png", "val/SAFE/3.png", "test/4.png", "5.png"])
    (tmp_path / "train/safe/1.png").rename(tmp_path / "train/safe/1")
    (tmp_path / "train/safe/notes.txt").write_text("not an image")
    prepared = prepare(undrawn(tmp_path))
    assert prepared.task.classes == ("safe", "Hateful")
    assert by_id(prepared) == {
        "5.png": ("unlabelled", None),
        "test/4.png": ("test", None),
        "train/Hateful/deep/2.png": ("train", 1),
        "train/safe/1": ("train", 0),
        "val/SAFE/3.png": ("dev", 0),
    }
    assert "notes.txt" in prepared.summary["warnings"][0]


def test_images_that_a_sheet_leaves_out_join_as_unlabelled(tmp_path):
    pictures(tmp_path / "memes", ["1.jpg", "B.PNG", "c.png", "more/d.png"])
    pd.DataFrame({"Meme": [1, "b.png"], "Verdict": ["bad", "OK"]}).to_excel(tmp_path / "labels.xlsx", index=False)
    prepared = prepare(undrawn(tmp_path, columns={"image": "meme", "label": "verdict"}))
    others = {"memes/c.png": ("unlabelled", None), "memes/more/d.png": ("unlabelled", None)}
    assert by_id(prepared) == {"1": ("train", 1), "b.png": ("train", 0)} | others
    assert prepared.content.image.all() and set(prepared.content.text) == {""}


def test_a_name_that_fits_two_images_is_refused(tmp_path):
    pictures(tmp_path, ["a/1.png", "b/1.png"])
    with pytest.raises(InputError, match=r"row 2: '1\.png' fits both"):
        prepare(undrawn(table(tmp_path / "train.csv", [("image", "label"), ("1.png", "x")])))


def test_one_table_may_have_a_split_column_and_windows_paths(tmp_path):
    pictures(tmp_path / "img", ["0.png", "1.png", "2.png"])
    rows = [("img\\0.png", 0, ""), ("img\\1.png", 1, "Train"), ("img\\2.png", 1, "validation")]
    prepared = prepare(undrawn(table(tmp_path / "all.csv", [("image", "label", "split"), *rows])))
    assert prepared.labels.split.tolist() == ["train", "train", "dev"]
    assert prepared.content.image[2] == str(tmp_path / "img/2.png")


def test_predict_accounts_for_every_input(tmp_path):
    pictures(tmp_path / "in", ["b.png", "a/c.png"])
    (tmp_path / "in/readme.md").write_text("skipped")
    own = table(tmp_path / "new.csv", [("pic", "text"), ("gone.png", "x"), ("gone.png", "y"), ("", "z")])
    paths = [str(tmp_path / "in"), str(tmp_path / "in/readme.md"), str(own)]
    items = list(iter_inputs(paths, Source(columns=Columns(image="pic", text="words", label="verdict"))))
    assert [item.image for item in items[:3]] == [
        str(tmp_path / "in" / name) for name in ("a/c.png", "b.png", "readme.md")
    ]
    gone = str(tmp_path / "gone.png")
    assert items[3:] == [("gone.png", gone, "x"), ("gone.png#2", gone, "y"), ("new:3", "", "z")]


def test_new_labels_are_read_under_the_trained_task(tmp_path):
    task = Task("multiclass", ("a", "b", "c"))
    content, targets = read_labelled(Source(path=str(plain(tmp_path, ["C", "c"]))), task)
    assert (content.id.tolist(), targets.tolist()) == (["0.png", "1.png"], [[0, 0, 1]] * 2)
    with pytest.raises(InputError, match="row 3: 'd' is not among"):
        read_labelled(Source(path=str(plain(tmp_path, ["c", "d"]))), task)


def test_the_demo_is_seeded_distinct_and_drawn_once(tmp_path):
    for name, seed in (("a", 1), ("a", 0), ("b", 0)):
        draw_demo(DemoParams(rows=40, seed=seed), tmp_path / name)
    a, b = prepare(undrawn(tmp_path / "a")), prepare(undrawn(tmp_path / "b"))
    assert a.content.image_hash.tolist() == b.content.image_hash.tolist()
    assert a.content.image_hash.nunique() == 40
    assert (a.summary["layout"], a.summary["rows"]["test"]) == ("mami", 10)
    before = (tmp_path / "a/test/Test.csv").stat().st_ino
    draw_demo(DemoParams(rows=40, seed=0), tmp_path / "a")
    assert (tmp_path / "a/test/Test.csv").stat().st_ino == before


def test_the_demo_never_replaces_other_files(tmp_path):
    picture(tmp_path / "mine.png", 0)
    with pytest.raises(InputError, match="holds other files"):
        draw_demo(DemoParams(rows=40, seed=0), tmp_path)
