"""Fine-tuning BERT as shipped, beside transformers' Trainer with the same rows, layers, epochs, batch and rate."""

from __future__ import annotations

import tempfile
from contextlib import chdir
from pathlib import Path

import numpy as np
import pandas as pd
import torch
import transformers

from benchmarks.clock import matrix_rate, timed
from memefuse.encoders.weights import model_folder
from memefuse.languages import choose_models
from memefuse.params.files import check_params
from memefuse.params.voters import BertParams, Context
from memefuse.pipeline.features import read_samples
from memefuse.pipeline.files import CONTENT
from memefuse.pipeline.results import Labels
from memefuse.pipeline.train import training_data
from memefuse.scores import score
from memefuse.voters.base import Training
from memefuse.voters.bert import Bert


def trainer(data: Training, params: BertParams) -> np.ndarray:
    """Scores of the dev rows."""
    folder, settings = model_folder(str(params.model)), params.training
    tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
    model = transformers.AutoModelForSequenceClassification.from_pretrained(
        folder, num_labels=data.targets.shape[1], problem_type="multi_label_classification"
    )
    for frozen in (model.bert.embeddings, model.bert.encoder.layer[: params.frozen_layers]):
        frozen.requires_grad_(False)

    def rows(texts: np.ndarray, targets: np.ndarray) -> list[dict]:
        return [
            dict(tokenizer(text, truncation=True, max_length=params.max_text_length), labels=target.tolist())
            for text, target in zip(texts, np.nan_to_num(targets), strict=True)
        ]

    with tempfile.TemporaryDirectory() as scratch:
        arguments = transformers.TrainingArguments(
            scratch,
            num_train_epochs=settings.epochs,
            per_device_train_batch_size=settings.batch_size,
            learning_rate=settings.learning_rate,
            save_strategy="no",
            report_to="none",
            disable_tqdm=True,
        )
        loop = transformers.Trainer(
            model, arguments, train_dataset=rows(data.samples.texts, data.targets), processing_class=tokenizer
        )
        loop.train()
        return torch.tensor(loop.predict(rows(data.dev.texts, data.dev_targets)).predictions).sigmoid().numpy()


def run(data: Path, rows: int = 1000, device: str = "auto") -> dict:
    """Both times run from the weights on disk to scores of dev."""
    with chdir(data):
        labels, samples = Labels.read(), read_samples(pd.read_parquet(CONTENT), [], [])
    params = choose_models(check_params({"runtime.device": device, "bert.training.min_steps": 0}))
    voter = Bert(params.bert, labels.task, Context(seed=0), params.runtime)
    training, _ = training_data(voter, samples, labels.split, labels.truth, np.arange(len(samples)))
    training = training.only(np.random.default_rng(0).permutation(len(training.samples))[:rows])
    result, rate = {}, matrix_rate(voter.device)  # first, so that neither side pays for waking a GPU
    for name, work in (
        ("Trainer", lambda: trainer(training, params.bert)),
        ("ours", lambda: voter.fit(training) or voter.predict(training.dev)),
    ):
        result[f"{name}, seconds"], scores = timed(work)
        result[f"{name}, dev AUROC"] = score(labels.task, training.dev_targets, scores, scores > 0.5)["auroc"]
    frozen, tokens = (
        params.bert.frozen_layers,
        sum(map(len, voter.tokenizer.encode_batch(list(training.samples.texts)))),
    )
    passes = frozen + 3 * params.bert.training.epochs * (len(voter.layers) - frozen)  # a backward pass costs two
    operations = tokens * passes * 24 * voter.bert.config.hidden_size**2
    return result | {
        "ratio": result["Trainer, seconds"] / result["ours, seconds"],
        "share of the matrix rate": operations / result["ours, seconds"] / rate,
    }
