"""Multi-class and multi-label tasks through every voter and stage, and the published recipes on small models."""

import shutil
from pathlib import Path

import pytest
import torch
from projects import MINILM, SMALL, Project, colour_data, write_rows
from safetensors.torch import load_file

import memefuse
from memefuse.encoders.weights import model_folder

DINO = "facebook/dinov2-small"
EVERY = ["kernel", "xgboost", "bert", "uniter", "clip", "msc", "words"]


@pytest.mark.parametrize("kind", ["multiclass", "multilabel"])
def test_every_voter_learns_and_bundles(tmp_path, kind, shallow_clip):
    tuning = {"frozen_layers": 2, "training": {"min_steps": 16, "batch_size": 8}}
    changes = SMALL | {"voters": EVERY, "clip.model": shallow_clip, "clip.voter": tuning}
    if kind == "multilabel":
        write_rows(tmp_path / "more.csv", [{"text": f"a fire at {hour} o'clock", "label": "red"} for hour in range(9)])
        changes |= {"fusion.method": "stacked", "data.extra": [{"path": "../more.csv"}], "clip.extra": [MINILM]}
    else:
        changes |= {
            "clip.voter.domain_adaptation": 0.1,
            "clip.voter.augment": ["hflip"],
            "msc.pseudo_labels": "freematch",
        }
    project = Project(tmp_path / "project", colour_data(tmp_path, kind), changes=changes)
    (project / "voters").mkdir()
    shutil.copy(Path(__file__).parents[1] / "docs/examples/words.py", project / "voters")
    project.repro()
    metrics = project.metrics()
    assert {name for name, step in metrics["steps"].items() if step["test"]["auroc"] > 0.9} >= set(EVERY)
    assert metrics["test"]["micro_f1" if kind == "multilabel" else "accuracy"] > 0.9
    project.assert_bundle_agrees(voters=project / "voters")
    with pytest.raises(memefuse.InputError, match="words is not a built-in voter"):
        memefuse.load(project / "models/bundle")


def test_paper_recipe_runs_and_its_bundle_fixes_the_ranks_as_scores(tmp_path, shallow_clip):
    smaller = {
        "clip.model": shallow_clip,
        "xgboost": {"n_estimators": 60, "reg_alpha": 0, "colsample_bytree": 0.1},
        "augmentation": dict.fromkeys(["translator", "back_translator"], "google/flan-t5-small"),
    } | {voter: {"model": MINILM, "training": {"epochs": 1}} for voter in ("bert", "uniter")}
    data = colour_data(tmp_path, "binary", (("train", 12), ("dev", 6), ("test", 20)))
    project = Project(tmp_path / "project", data, "paper", smaller)
    project.repro()
    assert project.predictions().query("split == 'test'").zone.nunique() == 3
    assert len(list((project / "features/views").glob("*.parquet"))) == 7
    project.assert_bundle_agrees()


def test_msc_paper_recipe_moves_both_encoders(tmp_path):
    smaller = {"text_model": MINILM, "image_model": DINO, "steps": 3, "tau": 0.0, "training": {"batch_size": 2}}
    data = colour_data(tmp_path, "multiclass", (("train", 12), ("dev", 3), ("test", 8)))
    project = Project(tmp_path / "project", data, "msc-paper", {"msc": smaller | {"labels_per_class": 2}})
    project.repro()
    for part, model in (("text", MINILM), ("image", DINO)):
        before = load_file(model_folder(model) / "model.safetensors")
        after = load_file(project / f"models/bundle/voters/msc/{part}/model.safetensors")
        lowest = [key for key in before if "layer.0." in key and before[key].ndim == 2]
        assert lowest and not any(torch.equal(before[key].half(), after[key]) for key in lowest)
    project.assert_bundle_agrees()
