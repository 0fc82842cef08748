"""What only a GPU can show. Where there is one, the other tests use it too."""

import json

import numpy as np
import pytest
import torch
from projects import SMALL, Project, colour_data, draw

from memefuse.encoders.embed import Embedder
from memefuse.encoders.weights import model_folder
from memefuse.params.files import check_params
from memefuse.params.sections import RuntimeParams
from memefuse.params.voters import Context
from memefuse.pipeline.train import training_data
from memefuse.samples import Samples, objects
from memefuse.task import Task
from memefuse.voters.xgboost import GPU_ROWS, XGBoost

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs CUDA")


def test_a_seed_repeats_on_the_gpu_and_its_bundle_answers_alike_on_a_processor(tmp_path):
    changes = SMALL | {"voters": ["kernel", "bert", "uniter", "clip", "msc"], "runtime.device": "cuda"}
    project = Project(tmp_path / "project", colour_data(tmp_path, "binary"), changes=changes)
    project.repro()
    first = project.predictions()
    project.assert_bundle_agrees(device="cuda")
    project.assert_bundle_agrees(device="cpu", within=0.02)
    project.dvc("repro", "--force", "--downstream", "inputs")
    assert project.predictions().equals(first)


def test_encoding_fits_itself_into_little_memory(tmp_path):
    pictures = [tmp_path / f"{n}.png" for n in range(256)]
    for n, path in enumerate(pictures):
        draw(path, ["red", "blue"][: 1 + n % 2], n)
    embedder = Embedder(model_folder("ViT-B-32-quickgelu"), "squash", 2, RuntimeParams(device="cuda", workers=1))
    expected = embedder.encode("image", pictures)["embedding"]
    torch.cuda.empty_cache()
    failures = torch.cuda.memory_stats()["num_ooms"]
    torch.cuda.set_per_process_memory_fraction((torch.cuda.memory_reserved() + 2**26) / torch.cuda.mem_get_info()[1])
    try:
        found = embedder.encode("image", pictures)["embedding"]
    finally:
        torch.cuda.set_per_process_memory_fraction(1.0)
    assert torch.cuda.memory_stats()["num_ooms"] > failures
    assert torch.cosine_similarity(torch.tensor(found), torch.tensor(expected)).min() > 0.999


@pytest.mark.filterwarnings("error")
def test_many_rows_grow_their_trees_on_the_gpu(tmp_path):
    rows = GPU_ROWS + 500
    x, blank = np.random.default_rng(0).normal(size=(rows, 16)).astype(np.float32), objects(["a"] * rows)
    samples, truth = Samples(blank, blank, blank, {"image": x, "text": x}), (x[:, :1] > x[:, 1:2]).astype(float)
    params = check_params({"runtime.device": "cuda"})
    voter, loaded = (XGBoost(params.xgboost, Task("binary", ("a", "b")), Context(seed=0), params.runtime) for _ in "12")
    voter.fit(training_data(voter, samples, np.repeat(["train", "test"], [GPU_ROWS, 500]), truth, np.arange(rows))[0])
    assert json.loads(voter.boosters[0].save_config())["learner"]["generic_param"]["device"].startswith("cuda")
    voter.save(tmp_path)
    loaded.load(tmp_path)
    scores = voter.predict(samples[GPU_ROWS:])
    assert np.mean((scores > 0.5) == truth[GPU_ROWS:]) > 0.9
    np.testing.assert_allclose(loaded.predict(samples[GPU_ROWS:]), scores, atol=1e-5)
