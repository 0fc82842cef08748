"""PBR under real DVC: what reruns, and what a change may not touch."""

import json
import random
import subprocess

import numpy as np
import pandas as pd
import pytest
from projects import SMALL, Project, colour_data, draw, read_rows, restored, write_rows

from memefuse.cli import main


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    root = tmp_path_factory.mktemp("pbr") / "mémé folder"
    data = colour_data(root, "binary")
    rows = read_rows(data / "test.csv")
    rows[-1]["image"], rows[-2]["text"] = "../pictures/gone.png", ""
    write_rows(data / "test.csv", rows)
    project = Project(root / "project", data, changes=SMALL)
    project.repro()
    project.first = project.predictions()
    return project


@pytest.fixture
def project(trained):
    trained.repro("evaluate")
    return trained


def test_every_step_of_the_ladder_learns(trained):
    metrics = trained.metrics()
    assert list(metrics["steps"]) == ["xgboost", "bert", "uniter", "fusion", "adjustment"]
    assert (metrics["test"]["rows"], metrics["dev"]["rows"]) == (18, 18)
    assert all(step["dev"]["auroc"] > 0.9 for step in metrics["steps"].values())
    assert metrics["test"]["macro_f1"] > 0.85 and metrics["test"]["task_b_f1"] > 0.85


def test_rows_without_image_or_text_are_classified_and_listed(trained):
    assert trained.first.split.value_counts().to_dict() == {"dev": 18, "test": 18, "unlabelled": 12}
    assert trained.first.label[["083", "084"]].tolist() == ["vivid", "vivid"]
    assert np.isnan(trained.first.bert_score["083"])
    assert {"083", "084"} <= {row["id"] for row in read_rows(trained / "reports/data_issues.csv")}


def test_score_command_is_the_pipelines_scorer(trained, tmp_path, capsys):
    subtypes = json.loads((trained / "features/task.json").read_text())["subtypes"]
    lines = [
        [row["id"], int(row["label"] == "vivid"), *(int(row["subtypes"] == name) for name in subtypes)]
        for row in read_rows(trained.data / "test.csv")
    ]
    (tmp_path / "truth.txt").write_text("".join("\t".join(map(str, line)) + "\n" for line in lines))
    assert main(["score", str(tmp_path / "truth.txt"), str(trained / "reports/answer.txt")]) == 0
    test = trained.metrics()["test"]
    assert json.loads(capsys.readouterr().out) == {"A": test["macro_f1"], "B": test["task_b_f1"]}


def test_bundle_gives_the_pipelines_answers(trained):
    trained.assert_bundle_agrees()


def test_nothing_reruns_without_a_change_or_for_the_worker_count(trained):
    assert trained.repro() == set()
    with trained.changed({"runtime.workers": 1, "runtime.device": "cpu"}):
        assert trained.repro() == set()


def test_fusion_param_reruns_no_voter(project):
    with project.changed({"fusion.enabled": False}):
        assert project.repro("evaluate") == {"fuse", "adjust", "evaluate"}
        found = project.predictions()
        assert found.score.equals(found.xgboost_score) and not found.score.equals(project.first.score)


def test_one_voters_param_reruns_no_other_and_not_embed(project):
    with project.changed({"xgboost.max_depth": 2}):
        assert project.repro("evaluate") == {"inputs", "train@xgboost", "fuse", "adjust", "evaluate"}


def test_dropped_voter_stops_counting_although_its_files_remain(project):
    with project.changed({"voters": ["xgboost", "uniter"]}):
        assert not {"embed", "train@xgboost", "train@uniter"} & project.repro("evaluate")
        assert (project / "models/voters/bert/scores.parquet").exists()
        assert "bert" not in project.metrics()["steps"]
        assert not np.allclose(project.predictions().score, project.first.score)


def test_changed_label_recomputes_no_embedding(trained):
    with restored(trained.data / "train.csv"):
        rows = read_rows(trained.data / "train.csv")
        rows[0] |= {"label": "vivid", "subtypes": "red"}
        write_rows(trained.data / "train.csv", rows)
        assert trained.repro("train@xgboost") == {"prepare", "views", "train@xgboost"}


def test_changed_image_outside_the_tables_folder_changes_only_its_embedding(trained):
    def embeddings():
        trained.repro("embed")
        return pd.read_parquet(trained / "features/clip.parquet").set_index("id").image_embedding

    before, picture = embeddings(), trained.data / "../pictures/5.png"
    with restored(picture):
        draw(picture, ["black"], 5)
        after = embeddings()
    assert [name for name in before.index if not np.array_equal(before[name], after[name], equal_nan=True)] == ["005"]


def test_shuffled_test_labels_and_the_same_seed_change_no_prediction(project):
    accuracy = project.metrics()["test"]["accuracy"]
    with restored(project.data / "test.csv"):
        rows = read_rows(project.data / "test.csv")
        shuffled = random.Random(0).sample(rows, len(rows))
        write_rows(
            project.data / "test.csv",
            [a | {k: b[k] for k in ("label", "subtypes")} for a, b in zip(rows, shuffled, strict=True)],
        )
        assert {"train@xgboost", "train@bert", "train@uniter"} <= project.repro("evaluate")
        pd.testing.assert_frame_equal(project.predictions(), project.first)
        assert project.metrics()["test"]["accuracy"] < accuracy


def test_dvc_compares_plots_and_runs_experiments(project):
    for command in ("add -A", "-c user.name=test -c user.email=test@localhost commit -qm base"):
        subprocess.run(["git", *command.split()], cwd=project.folder, check=True)
    project.dvc("plots", "show")
    page = (project / "dvc_plots/index.html").read_text()
    assert "Confusion matrix" in page and "Precision and recall" in page and "bert_dev_loss" in page
    with restored(project / "params.yaml"):
        project.dvc("exp", "run", "evaluate", "-S", "decision.threshold=0.00003")
        assert json.loads(project.dvc("metrics", "diff", "--json"))["reports/metrics.json"]["test.macro_f1"]["diff"] < 0


@pytest.mark.parametrize(
    ("change", "named"),
    [
        ({"bert.training.epoch": 1}, "bert.training.epoch: unknown key; did you mean epochs?"),
        ({"data.path": "nowhere"}, "nowhere"),
        ({"voters": ["xgbost"]}, "there is no xgbost"),
        ({"clip.model": "ViT-B32"}, "clip.model"),
    ],
)
def test_mistakes_get_one_line(trained, change, named):
    with trained.changed(change):
        assert named in trained.fails()
