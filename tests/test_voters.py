"""The voters' less travelled routes, without DVC."""

import numpy as np
import pytest
import torch
from projects import MINILM, draw

from memefuse import InputError
from memefuse.encoders.hub import load_transformer
from memefuse.encoders.weights import model_folder
from memefuse.params.files import check_params
from memefuse.params.voters import Context
from memefuse.pipeline.train import train_voter, training_data
from memefuse.samples import Samples, objects
from memefuse.task import Task
from memefuse.voters import voter_class
from memefuse.voters.xgboost import CHUNK

TASK = Task("binary", ("blue", "red"), ("dark",))
TRUTH = np.tile([[0.0, 0.0], [1.0, 1.0]], (8, 1))
SPLIT = np.array(["train"] * 12 + ["test"] * 4)


@pytest.fixture(scope="module")
def samples(tmp_path_factory):
    folder = tmp_path_factory.mktemp("voters")
    paths = [folder / f"{row}.png" for row in range(16)]
    for row, path in enumerate(paths):
        draw(path, [TASK.classes[row % 2]], row)
        features = np.random.default_rng(row).random((3, 2048)) + 5 * (np.arange(2048) % 2 == row % 2)
        np.savez(path.with_suffix(".npz"), features=features, norm_bb=np.full((3, 6), 0.5))
    x = (np.random.default_rng(0).normal(size=(16, 8)) + 9 * TRUTH[:, :1] - 4).astype(np.float32)
    return Samples(
        objects(list(map(str, range(16)))), objects(paths), objects(["a disc"] * 16), {"image": x, "text": x}
    )


def trained(name, changes, samples, folder, truth=TRUTH):
    """The voter as it was fitted, and the saved copy's scores."""
    params = check_params(changes)
    context = Context(seed=0, encoder=params.clip.encoder(), tuning=params.clip.voter)
    fitted, loaded = (voter_class(name, None)(params.section(name), TASK, context, params.runtime) for _ in range(2))
    fitted.fit(training_data(fitted, samples, SPLIT, truth, np.arange(16))[0])
    fitted.save(folder)
    loaded.load(folder)
    return fitted, loaded.predict(samples[12:])


def separates(scores):
    return scores[1::2, 0].min() > scores[::2, 0].max()


def test_uniter_starts_from_an_official_checkpoint_and_reads_its_regions(samples, tmp_path):
    bert, width = load_transformer(model_folder(MINILM)), 384
    shapes = {"img_linear.weight": (width, 2048), "pos_linear.weight": (width, 7), "mask_embedding.weight": (2, 2048)}
    shapes |= {
        f"{name}.bias": (width,)
        for name in ("img_linear", "pos_linear", "img_layer_norm", "pos_layer_norm", "LayerNorm")
    }
    torch.manual_seed(0)
    regions = {key: 0.02 * torch.randn(shape) for key, shape in shapes.items()}
    regions |= {f"{name}.weight": torch.ones(width) for name in ("img_layer_norm", "pos_layer_norm", "LayerNorm")}
    official = {f"uniter.{key}": 1.01 * w for key, w in bert.state_dict().items()}
    official |= {f"uniter.img_embeddings.{key}": w for key, w in regions.items()}
    torch.save(official, tmp_path / "uniter.pt")
    section = {"model": MINILM, "checkpoint": str(tmp_path / "uniter.pt"), "regions": str(samples.images[0].parent)}
    changes = {"uniter": section | {"frozen_layers": 4, "reads": "image"}}
    voter, scores = trained("uniter", changes, samples, tmp_path)
    assert torch.equal(voter.regions.img_linear.weight, regions["img_linear.weight"])
    key = "encoder.layer.0.output.dense.weight"
    assert torch.equal(voter.bert.state_dict()[key], official[f"uniter.{key}"].half())
    assert separates(scores)

    del official["uniter.img_embeddings.pos_linear.weight"]
    torch.save(official, tmp_path / "uniter.pt")
    with pytest.raises(InputError, match=r"uniter\.checkpoint: .*pos_linear"):
        trained("uniter", changes, samples, tmp_path)


def test_xgboost_takes_the_features_of_a_wholly_fine_tuned_clip(samples, tmp_path):
    tuning = {"frozen_layers": None, "training": {"epochs": 1, "min_steps": 0, "learning_rate": 1e-6}}
    trees = {"components": 1, "subsample": 1}  # twelve rows leave XGBoost no split among fewer
    changes = {"xgboost": {"encoder": "tuned", "reads": "image", **trees}, "clip.voter": tuning}
    voter, saved = trained("xgboost", changes, samples, tmp_path)
    scores = voter.predict(samples)
    assert separates(scores[:12])
    np.testing.assert_allclose(saved, scores[12:], atol=0.01)


@pytest.mark.parametrize(
    ("name", "changes"), [("xgboost", {"xgboost.subsample": 1}), ("kernel", {}), ("kernel", {"kernel.landmarks": 10})]
)
def test_unknown_subtypes_are_not_learned_as_absent(samples, tmp_path, name, changes):
    unknown, absent = TRUTH.copy(), TRUTH.copy()
    unknown[[1, 3, 5], 1], absent[[1, 3, 5], 1] = np.nan, 0
    scores = [trained(name, changes, samples, tmp_path, truth)[1] for truth in (unknown, absent)]
    assert separates(scores[0]) and scores[0][1::2, 1].mean() > scores[1][1::2, 1].mean()


def test_xgboost_keeps_the_order_of_more_rows_than_it_projects_at_once(samples, tmp_path):
    voter, _ = trained("xgboost", {"xgboost.subsample": 1}, samples, tmp_path)
    rows = np.random.default_rng(0).integers(0, 16, 2 * CHUNK + 3)
    np.testing.assert_array_equal(voter.predict(samples[rows]), voter.predict(samples)[rows])


@pytest.mark.parametrize("name", ["kernel", "bert"])
def test_refit_learns_from_dev_and_leaves_dev_its_held_out_scores(samples, tmp_path, name):
    params = check_params({"bert": {"model": MINILM, "frozen_layers": 5, "training": {"min_steps": 0}}})
    split, runs = np.array(["train"] * 8 + ["dev"] * 4 + ["test"] * 4), []

    def make():
        return voter_class(name, None)(params.section(name), TASK, Context(seed=0), params.runtime)

    truth = np.where((split == "dev")[:, None], 1.0, TRUTH)
    for refit in (False, True):
        ballot, _ = train_voter(name, make, samples, split, truth, np.arange(16), False, refit, tmp_path / str(refit))
        runs.append(ballot.scores[:, 0])
    np.testing.assert_allclose(runs[0][:12], runs[1][:12], atol=0.005)
    assert runs[1][12:].mean() > runs[0][12:].mean() + 0.03
