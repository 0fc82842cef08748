"""Several processes, a Ray cluster and a DVC remote, each against one process alone."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from projects import MINILM, Project, colour_data

import memefuse
from memefuse.data.demo import draw_demo
from memefuse.params.sections import DemoParams
from memefuse.project import dvc

# In a process of its own: Ray's client can end its process minutes after the cluster has gone.
CLUSTER = """
import sys, memefuse, ray
cluster = ray.init("local", num_cpus=2, num_gpus=0, include_dashboard=False, log_to_driver=False)
print(cluster.address_info["address"], flush=True)
sys.stdin.read()
print(sum("Worker" in actor["ActorClassName"] for actor in ray._private.state.actors().values()))
"""


def test_two_processes_train_the_model_that_one_does(tmp_path):
    training = {"batch_size": 7, "dropout": 0.0, "epochs": 2, "min_steps": 0}  # shares of 4 and 3, and then 1 and 0
    changes = {"voters": ["bert"], "bert": {"model": MINILM, "frozen_layers": 5, "training": training}}
    data = colour_data(tmp_path, "binary", (("train", 29), ("dev", 6), ("test", 6)))
    project, found = Project(tmp_path / "project", data, changes=changes | {"runtime.device": "cpu"}), []
    for processes, flags in ((1, []), (2, ["--force", "--single-item", "plan"])):
        with project.changed({"runtime.processes": processes}):
            assert "train@bert" in project.repro(*flags, "train@bert")
        scores = pd.read_parquet(project / "models/voters/bert/scores.parquet").scores
        found.append(np.stack(scores.tail(12)))
    assert np.ptp(found[0][:, 0]) > 0.05 and not np.array_equal(*found)
    np.testing.assert_allclose(*found, atol=0.003)
    assert not (project / "models/checkpoints/bert").exists()


@pytest.fixture(scope="module")
def project(tmp_path_factory, shallow_clip):
    """The demo, with more rows than one worker takes at a time, and a test row that needs OCR."""
    root = tmp_path_factory.mktemp("scale")
    draw_demo(DemoParams(rows=140, seed=1), root / "data")
    table = pd.read_csv(path := root / "data/test/Test.csv", sep="\t")
    table.loc[0, "Text Transcription"] = ""
    table.to_csv(path, sep="\t", index=False)
    project = Project(root / "project", root / "data", "fast", {"clip.model": shallow_clip})
    project.repro()
    return project


def test_cluster_reads_embeds_and_predicts_as_one_process_does(project, tmp_path, monkeypatch, shallow_clip):
    monkeypatch.setenv("MEMEFUSE_CACHE", str(tmp_path))
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-c", CLUSTER], **pipes) as cluster:
        address = cluster.stdout.readline().strip()
        changes = {"runtime.cluster": address, "clip.model": shallow_clip}
        other = Project(tmp_path / "project", project.data, "fast", changes)
        other.repro("embed")
        table, bundle, out = project.data / "test/Test.csv", project / "models/bundle", tmp_path / "out.csv"
        command = Path(sys.executable).with_name("memefuse")
        subprocess.run([command, "predict", table, "--model", bundle, "--out", out, "--cluster", address], check=True)
        workers = int(cluster.communicate()[0].split()[-1])
    assert workers >= 1 + 2 + 1 + 1  # OCR, images, texts, predict
    for name in ("content", "clip"):
        ours, theirs = (pd.read_parquet(p / f"features/{name}.parquet") for p in (project, other))
        pd.testing.assert_frame_equal(ours, theirs, atol=0.02)
    found, expected = pd.read_csv(out, index_col="id"), project.predictions().query("split == 'test'")
    pd.testing.assert_frame_equal(found[["label", "score"]], expected[["label", "score"]], atol=0.005)


def test_pushed_results_open_in_another_clone(project, tmp_path):
    project.dvc("remote", "add", "--default", "store", str(tmp_path / "store"))
    project.dvc("push")
    for command in ("add -A", "-c user.name=test -c user.email=test@localhost commit -qm results"):
        subprocess.run(["git", *command.split()], cwd=project.folder, check=True)
    subprocess.run(["git", "clone", "-q", project.folder, tmp_path / "clone"], check=True)
    assert dvc(["pull"], tmp_path / "clone", quiet=True).returncode == 0
    assert (tmp_path / "clone/reports/metrics.json").read_bytes() == (project / "reports/metrics.json").read_bytes()
    assert memefuse.load(tmp_path / "clone/models/bundle").predict([None], ["a text"]).score.notna().all()
