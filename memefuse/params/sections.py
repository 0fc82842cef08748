"""The schema of params.yaml, apart from the voters. That file holds the defaults and says what each key does."""

from __future__ import annotations

from typing import Annotated, Literal, Self

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, model_validator

Fraction = Annotated[float, Field(ge=0, le=1)]
Positive = Annotated[float, Field(gt=0)]
Weight = Annotated[float, Field(ge=0)]
Count = Annotated[int, Field(ge=1)]
# YAML reads a column or label called 1 as a number, and one called true as a truth value.
Name = Annotated[str | int, BeforeValidator(lambda name: str(name).lower() if isinstance(name, bool) else name)]


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True, frozen=True, allow_inf_nan=False)


class Columns(Section):
    id: Name | None = None
    image: Name | None = None
    text: Name | None = None
    label: Name | list[Name] | None = None
    subtypes: Name | list[Name] | None = None
    split: Name | None = None


class Source(Section):
    """Where one data set is and how to read it."""

    path: str | None = None
    layout: Literal[
        "auto", "table", "folders", "mami", "harmeme", "hateful_memes", "semeval2021", "crisismmd", "n24news", "food101"
    ] = "auto"
    images: str | None = None
    columns: Columns = Columns()
    labels: dict[Name, Annotated[Name, BeforeValidator(lambda name: "" if name is None else name)]] = {}


def _language(code: str) -> str:
    if not (code.isalpha() and len(code) in (2, 3)):
        raise ValueError(f"{code[:80]!r} is not an ISO 639 code, such as en or de")
    return code.lower()


class DataParams(Source):
    positive: Name | None = None
    languages: Annotated[list[Annotated[str, AfterValidator(_language)]], Field(min_length=1)] = ["en"]
    dev_fraction: Annotated[float, Field(ge=0, le=0.45)] = 0.1
    test_fraction: Annotated[float, Field(ge=0, le=0.45)] = 0.1
    cross_validate_below: Annotated[int, Field(ge=0)] = 500
    extra: list[Source] = []


class DemoParams(Section):
    rows: Annotated[int, Field(ge=40, le=100_000)]
    seed: Annotated[int, Field(ge=0)]


class RuntimeParams(Section):
    device: Annotated[str, Field(pattern=r"^(auto|cpu|mps|cuda(:\d+)?)$")] = "auto"
    workers: Count | None = None
    processes: Count = 1
    cluster: str | None = None


class OcrParams(Section):
    engine: Literal["rapidocr", "easyocr", "none"]
    languages: list[str] | None
    weights: str | None


class EncoderParams(Section):
    model: str
    text_model: str | None
    extra: list[str]
    geometry: Literal["squash", "crop"]
    grid: Annotated[int, Field(ge=1, le=7)]

    def models(self) -> list[str]:
        return list(dict.fromkeys([self.model, self.text_model or self.model, *self.extra]))


class AugmentationParams(Section):
    similarity_model: str | None
    translator: str
    back_translator: str


class FusionParams(Section):
    enabled: bool
    method: Literal["zones", "stacked"]
    borders: Literal["scores", "ranks"]
    low: Fraction
    high: Fraction
    vote: Literal["mean", "majority"]
    weights: Literal["learned", "equal"] | dict[str, Positive]
    calibrate: bool

    @model_validator(mode="after")
    def ordered(self) -> Self:
        if self.low > self.high:
            raise ValueError("low must not be above high")
        return self


class DecisionParams(Section):
    threshold: Literal["tuned"] | Fraction
    metric: Literal["auto", "macro_f1", "micro_f1", "accuracy"]
    min_precision: Fraction | None
    min_recall: Fraction | None


class AdjustmentParams(Section):
    enabled: bool
    min_subtypes: Count
    ambiguity: Fraction
    consistent: bool
