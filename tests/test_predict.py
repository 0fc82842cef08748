"""The demo under the `fast` recipe: its bundle from the command line and from Python, and studies on it."""

import io
import json
import os
import shutil
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from PIL import Image, ImageDraw, ImageFont
from projects import Project, read_rows, write_rows

import memefuse
from memefuse.cli import main


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("demo") / "project", recipe="fast", changes={"demo.rows": 120})
    project.repro()
    return project


@pytest.fixture(scope="module")
def model(project):
    return memefuse.load(project / "models/bundle")


def test_copied_bundle_answers_offline_without_any_cache(project, tmp_path):
    shutil.copytree(project / "models/bundle", tmp_path / "copy")
    away = {"HF_HUB_OFFLINE": "1", "HF_HOME": str(tmp_path / "hub"), "MEMEFUSE_CACHE": str(tmp_path / "cache")}
    program = "import sys, memefuse.cli; assert not memefuse.cli.main(sys.argv[1:]); assert 'dvc' not in sys.modules"
    arguments = ["predict", project / "features/demo/test/Test.csv", "--model", "copy", "--out", "out.csv"]
    subprocess.run([sys.executable, "-c", program, *arguments], cwd=tmp_path, env=os.environ | away, check=True)
    found = pd.read_csv(tmp_path / "out.csv", index_col="id")
    expected = project.predictions().query("split == 'test'").drop(columns="split")
    pd.testing.assert_frame_equal(found[expected.columns], expected, atol=1e-4)
    assert not (tmp_path / "cache").exists()


def test_every_input_gets_a_row_and_a_fault_sets_the_exit_status(project, tmp_path, capsys):
    good = next((project / "features/demo/test").glob("*.jpg"))
    (tmp_path / "broken.png").write_bytes(good.read_bytes()[:300])
    rows = [{"image": good, "text": "=1+1"}, {"image": "broken.png", "text": "rain"}, {"image": "gone.png", "text": ""}]
    write_rows(tmp_path / "new.csv", [*rows, {"image": good, "text": "Привет, как дела"}])
    assert main(["predict", str(tmp_path / "new.csv"), "--model", str(project / "models/bundle")]) == 1
    found = pd.read_csv(io.StringIO(capsys.readouterr().out))
    assert found.error.notna().tolist() == [False, True, True, True]
    assert found.label.notna().tolist() == [True, True, False, True]
    assert found.text[0] == "'=1+1" and "data.languages" in found.error[3]


def test_output_never_replaces_an_input(project, tmp_path):
    write_rows(table := tmp_path / "new.csv", [{"image": "a.png", "text": "kept"}])
    assert main(["predict", str(table), "--model", str(project / "models/bundle"), "--out", str(table)]) == 2
    assert read_rows(table) == [{"image": "a.png", "text": "kept"}]


def test_missing_text_is_read_off_any_kind_of_image(model, tmp_path):
    image = Image.new("RGB", (400, 200), "white")
    ImageDraw.Draw(image).text((20, 70), "RAINY MONDAY", "black", ImageFont.load_default(44))
    image.save(path := tmp_path / "meme.png")
    found = model.predict([image, path, path.read_bytes(), path], [None, "", float("nan"), "RAINY MONDAY"])
    assert set(found.text) == {"RAINY MONDAY"} and found.score.max() - found.score.min() < 1e-4


def test_python_takes_a_text_alone_and_no_rows_and_refuses_unequal_lists(model):
    assert model.predict(None, "sunny day \ud83d").label.notna().all()
    with pytest.raises(memefuse.InputError, match="image 0 is a ndarray"):
        model.predict([np.zeros((8, 8, 3), np.uint8)])
    assert model.predict([]).empty
    with pytest.raises(memefuse.InputError, match="2 images and 1 texts"):
        model.predict(["a.png", "b.png"], ["one"])


def test_evaluate_gives_the_pipelines_figures(project, model, tmp_path):
    test = project / "features/demo/test"
    labels = pd.read_csv(next((project / "features/demo").rglob("test_labels.txt")), sep="\t", header=None)
    table = pd.read_csv(test / "Test.csv", sep="\t").merge(labels.set_axis(["file_name", *model.task.columns], axis=1))
    table.to_csv(tmp_path / "labelled.tsv", sep="\t", index=False)
    found = model.evaluate(tmp_path / "labelled.tsv", images=test)
    assert found == pytest.approx(project.metrics()["test"] | {"errors": 0, "unlabelled": 0}, abs=1e-4)
    table.drop(columns="Text Transcription").to_csv(tmp_path / "labelled.tsv", sep="\t", index=False)
    with pytest.raises(memefuse.InputError, match="no row could be read"):
        model.evaluate(tmp_path / "labelled.tsv")


@pytest.mark.parametrize(
    ("file", "content", "reason"),
    [
        ("policy.json", lambda old: old[:-9], "policy.json is truncated"),
        ("bundle.json", lambda old: old[:50], "truncated or damaged"),
        ("bundle.json", lambda old: '{"name": "another tool"}', "not a memefuse bundle"),
        ("bundle.json", lambda old: json.dumps(json.loads(old) | {"version": 99}), "newer format 99"),
    ],
)
def test_damaged_foreign_or_newer_bundle_is_refused(project, tmp_path, file, content, reason):
    shutil.copytree(project / "models/bundle", tmp_path / "copy", copy_function=os.symlink)
    old = (tmp_path / "copy" / file).read_text()
    (tmp_path / "copy" / file).unlink()
    (tmp_path / "copy" / file).write_text(content(old))
    with pytest.raises(memefuse.InputError, match=reason):
        memefuse.load(tmp_path / "copy")


def test_bundle_holds_no_format_that_can_carry_code(project):
    assert {path.suffix for path in (project / "models/bundle").rglob("*.*")} <= {".json", ".safetensors", ".ubj"}


def test_study_pairs_its_rows_and_leaves_the_project_as_it_was(project, monkeypatch):
    kept = {name: (project / name).read_bytes() for name in ("params.yaml", "dvc.lock", "reports/metrics.json")}
    monkeypatch.chdir(project.folder)
    (project / "mine.yaml").write_text(
        "seeds: [0]\nrows:\n  as is: {}\n  again:\n  flag all: {decision.threshold: 0}\n"
    )
    assert main(["ablate", "mine.yaml"]) == 0
    table = pd.read_csv(project / "reports/ablations/mine.csv").query("split == 'test' and metric == 'macro_f1'")
    same, again, worse = table.itertuples()
    assert same.mean == pytest.approx(project.metrics()["test"]["macro_f1"], abs=1e-4)
    assert (again.difference, again.low, again.high) == (0, 0, 0)
    assert worse.low < worse.difference < worse.high < 0
    assert "| flag all |" in (project / "reports/ablations/mine.md").read_text()
    assert kept == {name: (project / name).read_bytes() for name in kept}
