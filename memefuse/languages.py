"""Text models that can read `data.languages`, and texts that they cannot."""

from __future__ import annotations

import unicodedata
from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING

from memefuse.errors import InputError, warn
from memefuse.params import Params

if TYPE_CHECKING:
    import pandas as pd

BERT = {True: "google-bert/bert-base-uncased", False: "google-bert/bert-base-multilingual-cased"}
SENTENCES = {
    True: "sentence-transformers/all-MiniLM-L6-v2",
    False: "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2",
}
STRAY_TEXTS = 0.1  # the share of rows in another script that is set aside rather than refused
ENGLISH_ONLY = ("bert-base-uncased", "bert-base-cased", "bert-large-uncased", "roberta-base", "roberta-large")


def is_english(languages: list[str]) -> bool:
    return set(languages) == {"en"}


def choose_models(params: Params) -> Params:
    """The params with every text model that was left null filled in."""
    english, values = is_english(params.data.languages), params.model_dump()
    if params.uniter.checkpoint:  # the official vocabulary
        values["uniter"]["model"] = params.uniter.model or "google-bert/bert-base-cased"
    for section, key in (("bert", "model"), ("uniter", "model"), ("msc", "text_model")):
        model = values[section][key] = values[section][key] or BERT[english]
        if not english and section in params.voters and Path(model).name in ENGLISH_ONLY:
            raise InputError(f"{section}.{key}: {model} reads only English; set it to null or to a multilingual model")
    values["augmentation"]["similarity_model"] = params.augmentation.similarity_model or SENTENCES[english]
    if not english and "SigLIP2" not in params.clip.model:
        values["clip"]["text_model"] = params.clip.text_model or SENTENCES[english]
        tuned = "clip" in params.voters or ("xgboost" in params.voters and params.xgboost.encoder == "tuned")
        if tuned and params.clip.voter.reads != "image":
            raise InputError(f"clip.voter.reads: {params.clip.model} reads only English; set it to image")
    return Params.model_validate(values)


def foreign_script(text: str, languages: list[str]) -> str:
    """The script, such as Cyrillic, of a text that English models would read as noise; otherwise ""."""
    if text.isascii() or not is_english(languages):
        return ""
    letters = [letter for letter in unicodedata.normalize("NFKC", text) if letter.isalpha()]
    if len(set(letters)) < 2:  # a face, such as ಠ_ಠ
        return ""
    scripts = Counter(unicodedata.name(letter, "LATIN").split()[0] for letter in letters)
    latin = scripts.pop("LATIN", 0)
    return scripts.most_common(1)[0][0].title() if scripts.total() > latin else ""


def advice(script: str) -> str:
    return f"the text is in {script} script, which English models cannot read; add its language to data.languages"


def without_unreadable(content: pd.DataFrame, languages: list[str]) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The content with such texts blanked, and a list of them. More than a stray few are an error."""
    scripts = content.text.map(lambda text: foreign_script(text, languages))
    stray = scripts != ""
    unread = content.loc[stray, ["id", "text"]].assign(problem=scripts[stray].map(advice))
    if len(unread):
        message = f"{len(unread)} rows, such as {unread.id.iloc[0]}: {unread.problem.iloc[0]}"
        if stray.mean() > STRAY_TEXTS:
            raise InputError(message)
        warn(f"{message}. They are classified from their images (reports/unread_texts.csv).")
    return content.assign(text=content.text.mask(stray, "")), unread
