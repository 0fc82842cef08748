"""MSC on cached features, under real DVC."""

import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from projects import Project, colour_data, read_rows, restored, write_rows

from memefuse.params.sections import RuntimeParams
from memefuse.pipeline.features import read_samples
from memefuse.pipeline.results import Labels
from memefuse.pipeline.train import training_data
from memefuse.voters import make_voter

QUICK = {"msc.steps": 40}


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    root = tmp_path_factory.mktemp("msc")
    project = Project(root / "project", colour_data(root, "binary"), "msc", QUICK | {"msc.labels_per_class": 6})
    project.repro()
    return project


def test_few_labels_learn_and_the_predictions_carry_modality_weights(project):
    assert project.metrics()["test"]["accuracy"] > 0.9
    found = project.predictions()
    np.testing.assert_allclose(found.msc_text_weight + found.msc_image_weight, 1, atol=1e-4)
    curves = {path.stem.removeprefix("msc_") for path in (project / "reports/plots/curves").iterdir()}
    assert {"loss_lcg", "loss_mrg", "loss_scg", "pseudo_labels_score", "pseudo_label_accuracy_concat"} <= curves
    project.assert_bundle_agrees()


def test_dev_labels_change_no_prediction_or_threshold(project):
    before, policy = project.predictions(), (project / "models/policy.json").read_text()
    with restored(project.data / "dev.csv"):
        rows = [row | {"label": "not vivid", "subtypes": ""} for row in read_rows(project.data / "dev.csv")]
        write_rows(project.data / "dev.csv", rows)
        assert "train@msc" in project.repro("evaluate")
        pd.testing.assert_frame_equal(project.predictions(), before)
        assert (project / "models/policy.json").read_text() == policy
        assert project.metrics()["dev"]["accuracy"] < 0.5


def test_hidden_labels_only_measure(project, monkeypatch):
    project.repro("train@msc")
    monkeypatch.chdir(project.folder)
    settings, labels = json.loads((project / "features/inputs/msc.json").read_text()), Labels.read()
    samples = read_samples(pd.read_parquet("features/content.parquet"), settings["features"], settings["views"])
    voters = [make_voter("msc", settings, labels.task, RuntimeParams(), None) for _ in range(2)]
    data, labelled = training_data(voters[0], samples, labels.split, labels.truth, np.zeros(len(samples), int))
    assert labelled.sum() == 12 and data.targets[:, 0].sum() == 6
    voters[0].fit(data)
    voters[1].fit(replace(data, hidden_targets=0 * data.hidden_targets, dev_targets=0 * data.dev_targets))
    np.testing.assert_array_equal(*(voter.predict(samples) for voter in voters))
    assert voters[0].curves != voters[1].curves
    # Nor can the stages after it learn from them: no training row has a score.
    assert np.isnan(np.stack(pd.read_parquet("models/voters/msc/scores.parquet").scores)[labels.split == "train"]).all()


def test_seed_weights_and_budget_rerun_only_the_heads_and_a_short_class_says_so(project):
    project.repro("train@msc")
    with project.changed({"seed": 1, "msc.beta_lcg": 0.5, "msc.labels_per_class": 20}):
        assert project.repro("train@msc") == {"inputs", "train@msc"}
        assert "not vivid has only 16 of the 20 labels" in project.output


def test_supervised_run_encodes_no_views(project):
    with project.changed({"msc.pseudo_labels": "none", "msc.strategy": "image"}):
        project.repro("train@msc")
        assert not list((project / "features/views").glob("*.parquet"))


def test_few_rows_without_a_test_split_train_supervised_and_are_cross_validated(tmp_path):
    project = Project(tmp_path / "project", colour_data(tmp_path, "multiclass", (("train", 48),)), "msc", QUICK)
    project.repro()
    assert "no unlabelled rows" in project.output
    metrics = project.metrics()
    assert metrics["cv"]["rows"] + metrics["dev"]["rows"] == 48 and metrics["cv"]["accuracy"] > 0.9
    assert metrics["test"]["rows"] == 0 and metrics["test"]["accuracy"] is None
