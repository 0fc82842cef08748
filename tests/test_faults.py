"""Interrupted training, exhausted memory, no network, and input past the limits."""

import json
import os
import re
import subprocess
import sys

import numpy as np
import pytest
import torch
from PIL import Image
from projects import MINILM, write_rows

from memefuse import InputError
from memefuse.encoders.device import Backoff, Device
from memefuse.encoders.weights import model_folder
from memefuse.params.files import check_params
from memefuse.params.voters import Context
from memefuse.pipeline.train import training_data
from memefuse.project import dvc, init
from memefuse.samples import Samples, objects
from memefuse.task import Task
from memefuse.voters import checkpoint, voter_class

CPU = Device(torch.device("cpu"), torch.float32, 1)
SETTINGS = {
    "bert": {"model": MINILM, "frozen_layers": 5, "training": {"batch_size": 4, "epochs": 3, "min_steps": 0}},
    "msc": {"pseudo_labels": "freematch", "steps": 9, "warm_start": False, "labels_per_class": 3},
}


@pytest.mark.parametrize("name", SETTINGS)
def test_interrupted_training_resumes_to_the_same_model(tmp_path, monkeypatch, capsys, name):
    x = np.random.default_rng(0).normal(size=(4, 16, 8)).astype(np.float32)
    views = {view: {"image": x[n], "text": x[n]} for n, view in enumerate(["weak0", "strong0"], 2)}
    texts = objects([f"{'fire' if n % 2 else 'water'} on day {n}" for n in range(16)])
    samples = Samples(objects(list(map(str, range(16)))), texts, texts, {"image": x[0], "text": x[1]}, views)
    split, truth, params = np.repeat(["train", "dev"], [12, 4]), np.arange(16.0)[:, None] % 2, check_params(SETTINGS)

    def fitted(path):
        voter = voter_class(name, None)(
            params.section(name), Task("binary", ("a", "b")), Context(seed=0), params.runtime
        )
        voter.checkpoint = path
        voter.fit(training_data(voter, samples, split, truth, np.arange(16))[0])
        return voter

    steps = iter(range(9))

    def due_until_killed(self):
        if next(steps) == 5:
            raise KeyboardInterrupt
        return True

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(checkpoint.Checkpoint, "due", due_until_killed)
        fitted(tmp_path / "0.pt")
    resumed, undisturbed = fitted(tmp_path / "0.pt"), fitted(None)
    assert "resuming from step 4 of 9" in capsys.readouterr().out
    assert resumed.curves == undisturbed.curves
    np.testing.assert_array_equal(resumed.predict(samples), undisturbed.predict(samples))


def test_batch_backs_off_when_memory_runs_out_and_stays_small():
    sizes, room, fitted = [], [3], Backoff(CPU)

    def model(batch):
        sizes.append(len(batch))
        if len(batch) > room[0]:
            raise torch.OutOfMemoryError
        return batch * 2, -batch

    for _ in range(2):
        assert [part.tolist() for part in fitted(model, torch.arange(7))] == [[*range(0, 14, 2)], [*range(0, -7, -1)]]
    assert sizes == [7, 3, 3, 1, 3, 3, 1]
    room[0] = 0
    with pytest.raises(InputError, match="no memory left"):
        fitted(model, torch.arange(7))


def test_offline_a_cached_model_needs_no_hub_and_a_missing_one_says_what_to_do(tmp_path):
    model_folder(MINILM)
    program = (
        f"import sys; from memefuse.encoders.weights import model_folder; model_folder('{MINILM}');"
        "assert 'huggingface_hub' not in sys.modules; model_folder('google-bert/bert-large-cased')"
    )
    away = os.environ | {"HF_HUB_OFFLINE": "1", "HF_HOME": str(tmp_path)}
    error = subprocess.run([sys.executable, "-c", program], env=away, capture_output=True, text=True).stderr
    assert "cannot fetch the model google-bert/bert-large-cased" in error and "into a folder" in error


@pytest.mark.parametrize("limit", ["pixels", "characters", "labels"])
def test_input_past_a_limit_is_named_under_a_memory_cap(tmp_path, limit):
    Image.new("RGB", (8, 8)).save(tmp_path / "a.png")
    rows = [{"image": "a.png", "text": "hi", "label": n if limit == "labels" else n % 2} for n in range(2001)]
    if limit == "characters":
        rows[3]["text"] = "x" * 100_001
    if limit == "pixels":  # 1.2 GB once decoded
        Image.new("1", (20_000, 20_000)).save(tmp_path / "huge.png")
        rows[3]["image"] = "huge.png"
    write_rows(tmp_path / "train.csv", rows)
    program = (
        "import resource, sys; resource.setrlimit(resource.RLIMIT_DATA, (2**30, 2**30));"
        "from memefuse.cli import main; main(sys.argv[1:])"
    )
    command = [sys.executable, "-c", program, "check", tmp_path, "--out", "/dev/stdout"]
    few_threads = os.environ | {"OPENBLAS_NUM_THREADS": "1"}
    run = subprocess.run(command, env=few_threads, capture_output=True, text=True, check=True)
    assert re.search(f"limit.*{limit}|{limit}.*limit", (run.stdout + run.stderr).replace(str(tmp_path), ""))


def test_run_clears_the_empty_files_that_a_full_disk_leaves(tmp_path):
    init(tmp_path, changes={"demo.rows": 40})
    (tmp_path / ".dvc/tmp").mkdir()
    for name in ("dvc.lock", ".dvc/tmp/rwlock"):
        (tmp_path / name).touch()
    program = "import sys, memefuse.cli; sys.exit(memefuse.cli.main(['run', 'plan']))"
    subprocess.run([sys.executable, "-c", program], cwd=tmp_path, check=True, capture_output=True)
    assert "plan:" in (tmp_path / "dvc.lock").read_text()


def test_a_live_run_keeps_its_lock_and_a_killed_one_loses_it_even_unreaped(tmp_path):
    init(tmp_path, changes={"demo.rows": 40})
    (tmp_path / ".dvc/tmp").mkdir()
    with subprocess.Popen([sys.executable, "-c", "input()"], stdin=subprocess.PIPE) as holder:
        held = {str(tmp_path / "features/plan"): {"pid": holder.pid, "cmd": "dvc repro"}}
        (tmp_path / ".dvc/tmp/rwlock").write_text(json.dumps({"write": held}))
        assert "is busy" in dvc(["repro", "plan"], tmp_path, quiet=True).stderr
        holder.kill()
        os.waitid(os.P_PID, holder.pid, os.WEXITED | os.WNOWAIT)
        assert dvc(["repro", "plan"], tmp_path, quiet=True).returncode == 0
