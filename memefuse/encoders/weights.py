"""Pretrained models as plain folders of safetensors and JSON: fetched once, then opened offline or put in a bundle."""

from __future__ import annotations

import json
import re
import shutil
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from memefuse.cache import cache_folder, digest
from memefuse.errors import InputError

if TYPE_CHECKING:
    from tokenizers import Tokenizer

CLIP_CONFIG, CLIP_WEIGHTS, TOKENIZER = "open_clip_config.json", "open_clip_model.safetensors", "tokenizer.json"
HUB_FILES = ["config.json", "preprocessor_config.json", TOKENIZER, "model.safetensors"]
MODEL_FILES = {CLIP_CONFIG, CLIP_WEIGHTS, *HUB_FILES}


def is_clip(name: str) -> bool:
    """open_clip's names are `ViT-B-32` or `ViT-B-32:laion2b_s34b_b79k`; those of transformers are `owner/model`."""
    return "/" not in name or (Path(name) / CLIP_CONFIG).exists()


def modalities(folder: Path) -> tuple[str, ...]:
    if (folder / CLIP_CONFIG).exists():
        return "image", "text"
    return ("image",) if (folder / "preprocessor_config.json").exists() else ("text",)


def model_folder(name: str) -> Path:
    """The folder of a model, given its name or a folder of the user's."""
    if Path(name).is_dir():
        return Path(name)
    if re.fullmatch(r"ViT-\w/\d+", name):
        raise InputError(f"clip.model: open_clip's name for OpenAI's {name} is {name.replace('/', '-')}-quickgelu")
    folder = cache_folder() / "models" / digest(name)
    if not folder.exists():
        try:
            _write_whole(folder, lambda draft: (_fetch_clip if is_clip(name) else _fetch_hub)(name, draft))
        except OSError as error:
            files = [CLIP_CONFIG, CLIP_WEIGHTS, TOKENIZER] if is_clip(name) else HUB_FILES
            raise InputError(
                f"cannot fetch the model {name} ({str(error).splitlines()[0][:200]}). Download its {', '.join(files)} "
                "from huggingface.co into a folder, and put that folder's path in params.yaml in place of the name"
            ) from error
    return folder


def _write_whole(folder: Path, write: Callable[[Path], None]) -> None:
    folder.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
        draft = Path(scratch) / "model"
        draft.mkdir()
        write(draft)
        try:
            draft.rename(folder)
        except OSError:
            if not folder.exists():  # otherwise another run finished first
                raise


def _download(repo: str, files: list[str]) -> Path:
    from huggingface_hub import snapshot_download, try_to_load_from_cache
    from huggingface_hub.errors import HFValidationError

    try:
        held = [try_to_load_from_cache(repo, name) for name in files]
    except HFValidationError as error:
        raise InputError(f"{repo} is neither a folder nor the name of a model on huggingface.co") from error
    if all(isinstance(path, str) for path in held):  # asks nothing of the network
        return Path(str(held[0])).parent
    return Path(snapshot_download(repo, allow_patterns=files))


def _fetch_hub(name: str, folder: Path) -> None:
    source = _download(name, HUB_FILES)
    if not (source / "model.safetensors").exists():
        raise OSError("it has no model.safetensors")
    for file in HUB_FILES:
        if (source / file).exists():
            shutil.copyfile(source / file, folder / file)


def _fetch_clip(name: str, folder: Path) -> None:
    import difflib

    import open_clip
    import torch
    from safetensors.torch import save_file

    architecture, _, tag = name.partition(":")
    tags = open_clip.list_pretrained_tags_by_model(architecture)
    if not tags:
        close = difflib.get_close_matches(architecture, sorted({m for m, _ in open_clip.list_pretrained()}), 4, 0)
        raise InputError(f"clip.model: open_clip has no pretrained {architecture}; the nearest are {', '.join(close)}")
    if tag and tag not in tags:
        raise InputError(f"clip.model: {architecture} has no weights called {tag}; choose from {', '.join(tags)}")
    source = open_clip.get_pretrained_cfg(architecture, tag or tags[0])
    config = open_clip.get_model_config(architecture)
    if source.get("quick_gelu"):  # the weights decide; open_clip only warns on a mismatch
        config["quick_gelu"] = True
    repo, _, file = source.get("hf_hub", "").rpartition("/")
    path = (
        _download(repo, [CLIP_WEIGHTS]) / CLIP_WEIGHTS if repo and not file else open_clip.download_pretrained(source)
    )
    weights = open_clip.factory.load_state_dict(str(path))
    # Half the size wherever that loses nothing, as with OpenAI's weights.
    halved = {key: w.half() if torch.equal(w.half().to(w.dtype), w) else w for key, w in weights.items()}
    save_file({key: w.contiguous() for key, w in halved.items()}, folder / CLIP_WEIGHTS)
    preprocess = {key: source[key] for key in ("mean", "std")}
    (folder / CLIP_CONFIG).write_text(json.dumps({"model_cfg": config, "preprocess_cfg": preprocess}))
    if repo := config["text_cfg"].get("hf_tokenizer_name"):
        shutil.copyfile(_download(repo, [TOKENIZER]) / TOKENIZER, folder / TOKENIZER)
    else:
        _compiled(open_clip.SimpleTokenizer()).save(str(folder / TOKENIZER))


def _compiled(simple: Any) -> Tokenizer:
    """open_clip's pure-Python tokenizer, as a `tokenizers` one with the same vocabulary."""
    from tokenizers import Regex, Tokenizer, models, pre_tokenizers, processors

    tokenizer = Tokenizer(models.BPE(simple.encoder, list(simple.bpe_ranks), end_of_word_suffix="</w>"))
    words = pre_tokenizers.Split(Regex(simple.pat.pattern), "removed", invert=True)
    as_bytes = pre_tokenizers.ByteLevel(add_prefix_space=False, use_regex=False)
    tokenizer.pre_tokenizer = pre_tokenizers.Sequence([words, as_bytes])
    ends = [("<start>", simple.sot_token_id), ("<end>", simple.eot_token_id)]
    tokenizer.post_processor = processors.TemplateProcessing("<start> $A <end>", special_tokens=ends)
    return tokenizer


def folder_stamp(folder: Path) -> list[tuple[str, int, int]]:
    """Changes whenever a file in the folder does."""
    return sorted((path.name, path.stat().st_size, path.stat().st_mtime_ns) for path in folder.iterdir())
