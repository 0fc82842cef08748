"""Each stage's settings, with a hash of the code and files that it uses, so that only what a change touches reruns."""

from __future__ import annotations

import hashlib
import os
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from memefuse.cache import code_digest, digest
from memefuse.data.files import absolute
from memefuse.data.fingerprint import fingerprint
from memefuse.encoders.weights import folder_stamp
from memefuse.errors import InputError
from memefuse.languages import choose_models
from memefuse.params import BUILT_IN_VOTERS, Params
from memefuse.params.files import explain
from memefuse.params.sections import DataParams
from memefuse.params.voters import Context, VoterParams
from memefuse.pipeline.files import DEMO, OWN_VOTERS
from memefuse.voters import voter_class

ENCODING = ("encoders/*.py", "data/images.py", "samples.py", "pipeline/features.py")
FINETUNING = (*ENCODING, "voters/finetune.py", "voters/loop.py", "voters/networks.py")
DECIDING = ("decide/*.py", "scores.py", "task.py", "pipeline/results.py")
REPORTING = ("report/*.*", "evaluation.py", "comparison.py", "data/images.py", "data/labels.py", "voters/base.py")
VOTER_CODE = {
    "xgboost": (*FINETUNING, "voters/clip.py"),
    "kernel": ("decide/calibration.py",),
    "bert": FINETUNING,
    "uniter": (*FINETUNING, "voters/bert.py"),
    "clip": (*FINETUNING, "augment/*.py"),
    "msc": (*FINETUNING, "msc/*.py", "decide/calibration.py", "augment/*.py"),
}


def plan(params: Params) -> dict[str, dict[str, Any]]:
    """The contents of features/plan, by file name."""
    params = choose_models(params)
    data = data_in_use(params)
    sections = {name: _section(params, name) for name in params.voters}
    features = set().union(*(section.features() for section in sections.values()))
    encoder = params.clip.encoder().model_copy(update={} if "extra" in features else {"extra": []})
    encoding = {"encoder": encoder.model_dump(), "files": _stamps(encoder.models()), "code": code_digest(*ENCODING)}
    views: dict[str, list[str]] = {}
    for section in sections.values():
        for view in section.cached_views():
            views[view] = sorted({*views.get(view, ()), *section.features()})
    reading = {"ocr": params.ocr.model_dump(), "languages": data.languages}
    voters = {f"voters/{name}": _voter(params, name, section) for name, section in sections.items()}
    return voters | {
        "runtime": params.runtime.model_dump(),
        "prepare": {"data": data.model_dump(), "files": fingerprint(data), "code": code_digest("data/*.py")},
        "ocr": reading | {"code": code_digest("ocr/*.py", "data/images.py", "languages.py")},
        "embed": encoding if features else {},
        "views": {
            **encoding,
            "views": dict(sorted(views.items())),
            "splits": ["train", "unlabelled", *["dev"] * params.refit],
            "augmentation": params.augmentation.model_dump(),
            "augmenting": code_digest("augment/*.py"),
        }
        if views
        else {"views": {}},
        "fuse": {
            "voters": {name: section.reads for name, section in sections.items()},
            "learns_from_dev": sections[params.voters[0]].learns_from_dev(),
            "fusion": params.fusion.model_dump(),
            "decision": params.decision.model_dump(),
            "code": code_digest(*DECIDING),
        },
        "adjust": {"adjustment": params.adjustment.model_dump(), "code": code_digest(*DECIDING)},
        "evaluate": {
            "refit": params.refit,
            "code": code_digest(*DECIDING, "evaluation.py", "advice.py", "submission.py", "data/tables.py"),
        },
        "bundle": {
            **reading,
            "source": data.model_dump(include={"columns", "labels"}) | {"images": _images_from_table(data)},
            "encoder": encoder.model_dump(),
            "features": sorted(features),
            "adjustment": params.adjustment.model_dump(),
            "voters": params.voters,
            "code": code_digest("bundle.py"),
        },
        "report": {"params": params.model_dump(exclude={"runtime"}), "code": code_digest(*REPORTING, *DECIDING)},
    }


def data_in_use(params: Params) -> DataParams:
    """With no `data.path`, draws the demo and points at it."""
    if params.data.path is not None:
        return params.data
    from memefuse.data.demo import draw_demo

    draw_demo(params.demo, DEMO)
    return params.data.model_copy(update={"path": str(DEMO)})


def _images_from_table(data: DataParams) -> str | None:
    path = absolute(str(data.path))
    return data.images and os.path.relpath(absolute(data.images), path if path.is_dir() else path.parent)


def _section(params: Params, name: str) -> VoterParams:
    if name in BUILT_IN_VOTERS:
        return params.section(name)
    try:
        return voter_class(name, OWN_VOTERS).Params(**params.custom.get(name, {}))
    except ValidationError as error:
        raise InputError(f"params.yaml: custom.{name}.{explain(error, {})}") from error


def _voter(params: Params, name: str, section: VoterParams) -> dict[str, Any]:
    tuning = name == "xgboost" and params.xgboost.encoder == "tuned"
    needs = params.clip.voter if tuning else section
    context = Context(
        seed=params.seed,
        encoder=params.clip.encoder().model_copy(update={"extra": []})
        if tuning or name == "clip" or (name == "msc" and section.features())
        else None,
        tuning=params.clip.voter if tuning else None,
        augmentation=params.augmentation if name == "msc" else None,
    )
    own = name not in BUILT_IN_VOTERS and hashlib.sha256((OWN_VOTERS / f"{name}.py").read_bytes()).hexdigest()
    return {
        "params": section.model_dump(),
        "context": context.model_dump(),
        "features": sorted(section.features()),
        "views": needs.cached_views(),
        "refit": params.refit and section.learns_from_dev(),
        "cross_validate_below": params.data.cross_validate_below,
        "files": _stamps([*section.models(), *(context.encoder.models() if context.encoder else ())]),
        "code": [
            own,
            code_digest(f"voters/{name}.py", "voters/base.py", "pipeline/train.py", *VOTER_CODE.get(name, ())),
        ],
    }


def _stamps(models: list[str]) -> str:
    """Changes with any of the models that is a file or a folder of the user's."""
    paths = [Path(model) for model in models if Path(model).exists()]
    return digest([folder_stamp(path) if path.is_dir() else path.stat().st_mtime_ns for path in paths])
