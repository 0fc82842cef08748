"""models/bundle: all that a prediction needs, as safetensors, XGBoost's own format and JSON."""

from __future__ import annotations

import json
import shutil
import zlib
from pathlib import Path

from pydantic import BaseModel, ValidationError

from memefuse.cache import digest
from memefuse.encoders.weights import MODEL_FILES, model_folder
from memefuse.errors import InputError
from memefuse.ocr.reader import Reader
from memefuse.parallel import threaded
from memefuse.params.sections import AdjustmentParams, EncoderParams, OcrParams, RuntimeParams, Source

FORMAT, VERSION = "memefuse bundle", 1
MANIFEST, POLICY = "bundle.json", "policy.json"


class Manifest(BaseModel):
    format: str = FORMAT
    version: int = VERSION
    voters: list[str]
    features: list[str]
    encoder: EncoderParams
    ocr: OcrParams
    languages: list[str]
    source: Source  # the training data's column and label names, and its images' folder as seen from its table
    adjustment: AdjustmentParams
    files: dict[str, int] = {}  # the CRC-32 of each


def encoder_folder(bundle: Path, model: str) -> Path:
    return bundle / "encoders" / digest(model)[:12]


def write_bundle(bundle: Path, manifest: Manifest, voters: Path, policy: Path) -> None:
    for name in manifest.voters:
        shutil.copytree(voters / name / "model", bundle / "voters" / name, copy_function=shutil.copyfile)
    shutil.copyfile(policy, bundle / POLICY)
    for model in manifest.encoder.models() if manifest.features else ():
        folder = encoder_folder(bundle, model)
        folder.mkdir(parents=True)
        for file in model_folder(model).iterdir():
            if file.name in MODEL_FILES:
                shutil.copyfile(file, folder / file.name)
    Reader(manifest.ocr, manifest.languages, RuntimeParams()).export(bundle / "ocr")
    files = sorted(path for path in bundle.rglob("*") if path.is_file())
    manifest.files = dict(zip((f.relative_to(bundle).as_posix() for f in files), threaded(_crc, files), strict=True))
    (bundle / MANIFEST).write_text(manifest.model_dump_json(indent=2) + "\n", encoding="utf-8")


def read_manifest(bundle: Path) -> Manifest:
    """Refuses a bundle that is foreign, newer or not whole."""
    try:
        saved = json.loads((bundle / MANIFEST).read_bytes())
    except OSError as error:
        raise InputError(f"{bundle} is not a memefuse bundle: it has no {MANIFEST}. `dvc repro` writes one") from error
    except ValueError as error:
        raise InputError(f"{bundle / MANIFEST} is truncated or damaged: {error}") from error
    if not isinstance(saved, dict) or saved.get("format") != FORMAT or not isinstance(saved.get("version"), int):
        raise InputError(f"{bundle} is not a memefuse bundle: another program wrote its {MANIFEST}")
    if saved["version"] > VERSION:
        raise InputError(
            f"{bundle} is of the newer format {saved['version']}, and this memefuse reads {VERSION}; upgrade it"
        )
    try:
        manifest = Manifest.model_validate(saved)
    except ValidationError as error:
        raise InputError(f"{bundle / MANIFEST} is damaged at {error.errors()[0]['loc']}") from error
    for (name, expected), found in zip(
        manifest.files.items(), threaded(_crc, [bundle / f for f in manifest.files]), strict=True
    ):
        if found != expected:
            state = "missing" if found < 0 else "truncated or altered"
            raise InputError(f"{bundle / name} is {state}; copy the whole bundle again")
    return manifest


def _crc(path: Path) -> int:
    if not path.is_file():
        return -1
    crc = 0
    with path.open("rb") as file:
        while chunk := file.read(1 << 20):
            crc = zlib.crc32(chunk, crc)
    return crc
