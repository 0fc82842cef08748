"""The models and settings that a run used."""

from __future__ import annotations

import json
from collections.abc import Iterator
from typing import Any

from memefuse.params import BUILT_IN_VOTERS, Params


def model_of(voter: str, params: Params) -> str:
    """What the voter is and what it started from, in a sentence."""
    clip, uniter, msc = params.clip, params.uniter, params.msc
    frozen = "frozen features of " + " and ".join(dict.fromkeys([clip.model, clip.text_model or clip.model]))
    match voter:
        case "xgboost":
            return f"Trees on {frozen if params.xgboost.encoder == 'frozen' else f'fine-tuned {clip.model}'}."
        case "kernel":
            return f"Kernel ridge regression on {' and '.join([frozen, *clip.extra])}."
        case "bert":
            return f"{params.bert.model}, fine-tuned."
        case "clip":
            return f"{clip.model}, fine-tuned{' with domain adaptation' if clip.voter.domain_adaptation else ''}."
        case "uniter":
            start = f"BERT's weights ({uniter.model}), without UNITER's own pretraining"
            start = f"the official checkpoint {uniter.checkpoint}" if uniter.checkpoint else start
            grid = f"a {clip.grid} × {clip.grid} grid of {clip.model}'s patch tokens"
            regions = f"the detector features in {uniter.regions}" if uniter.regions else grid
            return f"UNITER, started from {start}." + (f" Its regions are {regions}." if uniter.reads != "text" else "")
        case "msc":
            encoders = frozen if msc.encoders == "frozen" else f"fine-tuned {msc.text_model} and {msc.image_model}"
            budget = f"{msc.labels_per_class} labels a class" if msc.labels_per_class else "all training labels"
            return f"MSC on {encoders}, with {budget}. Strategy: {msc.strategy}; pseudo-labels: {msc.pseudo_labels}."
    return f"Your own, from voters/{voter}.py."


def in_use(params: Params) -> dict[str, dict[str, str]]:
    """By section, each key with its value; without the sections of voters that are not listed."""
    values = params.model_dump(exclude={"runtime", *(set(BUILT_IN_VOTERS) - {"clip", *params.voters})})
    if params.data.path is not None:
        del values["demo"]
    if "clip" not in params.voters and not ("xgboost" in params.voters and params.xgboost.encoder == "tuned"):
        del values["clip"]["voter"]
    general = {key: values.pop(key) for key in list(values) if not isinstance(values[key], dict)}
    sections = {"general": general} | values
    return {name: dict(_flat(section)) for name, section in sections.items() if section}


def _flat(section: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, str]]:
    for key, value in section.items():
        if isinstance(value, dict) and value and key != "labels":  # data.labels may rename thousands
            yield from _flat(value, f"{prefix}{key}.")
        else:
            yield f"{prefix}{key}", value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
