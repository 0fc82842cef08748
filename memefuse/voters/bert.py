"""BERT fine-tuned on the text (PBR, section 2.3.1)."""

from __future__ import annotations

from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from memefuse.encoders.base import open_tokenizer, padded
from memefuse.encoders.device import by_length
from memefuse.encoders.hub import load_transformer
from memefuse.encoders.weights import model_folder
from memefuse.errors import InputError
from memefuse.parallel import progress
from memefuse.params.voters import BertParams, UniterParams
from memefuse.samples import Samples
from memefuse.voters.base import Training
from memefuse.voters.finetune import Finetuned, classifier
from memefuse.voters.networks import load_new_layers, save_new_layers, save_transformer, stacked

P = TypeVar("P", bound=BertParams | UniterParams)


class BertFamily(Finetuned[P]):
    """Text through BERT's layers, then its pooler as the paper's feed-forward layer."""

    bert: Any

    def build(self, source: Path, targets: np.ndarray | None) -> None:
        self.source, dropout = source, self.params.training.dropout
        self.tokenizer = open_tokenizer(source, self.params.max_text_length)
        self.bert = load_transformer(source)
        if not hasattr(self.bert, "pooler") or not hasattr(self.bert.embeddings, "token_type_embeddings"):
            raise InputError(f"{self.params.model} is not of BERT's architecture; use a BERT, RoBERTa or XLM-R")
        self.layers, frozen = self.bert.encoder.layer, self.params.frozen_layers
        if frozen is not None and frozen >= len(self.layers):
            key = f"{type(self).__name__.lower()}.frozen_layers"
            raise InputError(f"{key}: {self.params.model} has {len(self.layers)} layers; leave at least one to train")
        self.run_once = frozen  # how many layers `lower` runs
        if frozen is not None:
            nn.ModuleList([self.bert.embeddings, *self.layers[:frozen]]).requires_grad_(False)
        for module in self.bert.modules():
            if isinstance(module, nn.Dropout):
                module.p = dropout
        head = classifier(self.bert.config.hidden_size, targets, len(self.task.columns), self.task.exclusive)
        self.network = nn.ModuleDict({"pretrained": self.bert, "classifier": head})

    def start(self, data: Training) -> None:
        self.build(model_folder(str(self.params.model)), data.targets)

    def _embedded(self, tokens: list[list[int]]) -> list[Tensor]:
        ids = padded(tokens, max(map(len, tokens)), self.bert.config.pad_token_id).to(self.device.place)
        return [x[: len(row)] for x, row in zip(self.bert.embeddings(input_ids=ids), tokens, strict=True)]

    def lower_texts(self, texts: list[str]) -> list[Any]:
        """Each text's states above the frozen layers, or its token ids if everything is trained."""
        tokens = [encoding.ids for encoding in self.tokenizer.encode_batch_fast(texts)]
        if self.run_once is None:
            return tokens
        states: list[Any] = [None] * len(tokens)
        with torch.no_grad(), self.device.autocast(), progress("frozen layers", len(tokens)) as bar:
            for width, rows in by_length([len(row) for row in tokens]):
                x, mask = stacked(self._embedded([tokens[row] for row in rows]), width)
                for layer in self.layers[: self.run_once]:
                    x = layer(x, mask)
                for row, state in zip(rows, x.to(self.device.dtype).cpu(), strict=True):
                    states[row] = state[: len(tokens[row])]
                bar.update(len(rows))
        return states

    def text_states(self, rows: list[Any]) -> list[Tensor]:
        if self.run_once is None:
            return self._embedded(rows)
        return [row.to(self.device.place, torch.float32) for row in rows]

    def pooled(self, sequences: list[Tensor], width: int) -> Tensor:
        x, mask = stacked(sequences, width)
        for layer in self.layers[self.run_once or 0 :]:
            x = layer(x, mask)
        return F.dropout(self.bert.pooler(x), self.params.training.dropout, self.network.training)

    def save(self, folder: Path) -> None:
        save_new_layers(self.network, folder)
        save_transformer(self.bert, self.source, folder)

    def load(self, folder: Path) -> None:
        self.build(folder, None)
        load_new_layers(self.network, folder)
        self.network.to(self.device.place).eval()


class Bert(BertFamily[BertParams]):
    Params = BertParams

    def lower(self, samples: Samples) -> list[Any]:
        return self.lower_texts(samples.texts.tolist())

    def upper(self, rows: list[Any], width: int) -> Tensor:
        return self.pooled(self.text_states(rows), width)


VOTER = Bert
