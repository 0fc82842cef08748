"""Which languages each engine reads, without importing it."""

from __future__ import annotations

import runpy
from functools import cache

from memefuse.errors import InputError
from memefuse.ocr.weights import package_folder
from memefuse.params.sections import OcrParams

# The languages whose alphabets are in the bundled recogniser's character list. It has no Cyrillic, Arabic, Hebrew,
# Indic, Thai or Hangul letters, and lacks most of Vietnamese's vowels and Greek's accented ones.
RAPID_LANGUAGES = frozenset(
    "af az br bs ca co cs cy da de en eo es et eu fi fo fr fy ga gd gl hr ht hu id is it ja jv ku la lb lt lv mg mi "  # noqa: SIM905
    "ms mt nb nl nn no oc pl pt qu rm ro sk sl sn so sq st su sv sw tl tn tr uz xh zh zu".split()
)
RIGHT_TO_LEFT = frozenset({"ar", "dv", "fa", "he", "ps", "sd", "ug", "ur", "yi"})
EASYOCR_CODES = {
    "av": "ava", "ce": "che", "nb": "no", "nn": "no", "sr": "rs_cyrillic", "tg": "tjk", "zh": "ch_sim",
}  # fmt: skip


def engine_languages(params: OcrParams, languages: list[str]) -> list[str]:
    """The engine's own codes for the ISO 639-1 `languages`, unless `ocr.languages` names them."""
    renamed = EASYOCR_CODES if params.engine == "easyocr" else {}
    return sorted(set(params.languages or (renamed.get(code, code) for code in languages)))


def check_languages(params: OcrParams, languages: list[str]) -> None:
    """Raise an InputError that says what to change if the chosen models cannot read `languages`."""
    key = "ocr.languages" if params.languages else "data.languages"
    codes = engine_languages(params, languages)
    if params.engine == "rapidocr":
        _check_rapidocr(key, codes, own_weights=params.weights is not None)
    elif params.engine == "easyocr":
        _check_easyocr(key, codes)


def _check_rapidocr(key: str, codes: list[str], own_weights: bool) -> None:
    unread = [code for code in codes if (code in RIGHT_TO_LEFT if own_weights else code not in RAPID_LANGUAGES)]
    if not unread:
        return
    if all(any(EASYOCR_CODES.get(code, code) in group for group in _easyocr_groups()) for code in unread):
        remedy = "set ocr.engine to easyocr"
    else:
        remedy = "check that the codes are ISO 639-1 (such as en), set ocr.weights to models that can (docs/ocr.md)"
    raise InputError(
        f"{key}: RapidOCR's models cannot read {', '.join(unread)}; {remedy}, "
        "or supply the texts and set ocr.engine to none"
    )


def _check_easyocr(key: str, codes: list[str]) -> None:
    groups = _easyocr_groups()
    if unknown := set(codes).difference(*groups):
        raise InputError(
            f"{key}: EasyOCR cannot read {', '.join(sorted(unknown))}; supply the texts and set ocr.engine to none, "
            f"or set ocr.languages to some of {' '.join(sorted(set().union(*groups)))}"
        )
    if not any(set(codes) - {"en"} <= group for group in groups):
        raise InputError(
            f"{key}: no EasyOCR model reads {', '.join(codes)} together; "
            "set ocr.languages to en and the languages of one script"
        )


@cache
def _easyocr_groups() -> list[set[str]]:
    """The languages of each recogniser, from EasyOCR's own table. Importing the package would import torch."""
    config = runpy.run_path(str(package_folder("easyocr") / "config.py"))
    scripts = ("latin", "arabic", "bengali", "cyrillic", "devanagari")
    return [set(config[f"{script}_lang_list"]) for script in scripts] + [{code} for code in config["other_lang_list"]]
