"""params.yaml as a whole."""

from __future__ import annotations

from typing import Annotated, Any, Self

from pydantic import Field, model_validator

from memefuse.params.sections import (
    AdjustmentParams,
    AugmentationParams,
    DataParams,
    DecisionParams,
    DemoParams,
    EncoderParams,
    FusionParams,
    OcrParams,
    RuntimeParams,
    Section,
)
from memefuse.params.voters import (
    BertParams,
    ClipVoterParams,
    KernelParams,
    MscParams,
    UniterParams,
    VoterParams,
    XGBoostParams,
)

BUILT_IN_VOTERS = ("xgboost", "kernel", "bert", "uniter", "clip", "msc")


class ClipParams(EncoderParams):
    voter: ClipVoterParams

    def encoder(self) -> EncoderParams:
        return EncoderParams(**self.model_dump(exclude={"voter"}))


class Params(Section):
    seed: Annotated[int, Field(ge=0, lt=2**31)]
    voters: Annotated[list[Annotated[str, Field(pattern=r"^[a-z][a-z0-9_]*$")]], Field(min_length=1)]
    refit: bool
    data: DataParams
    demo: DemoParams
    runtime: RuntimeParams
    ocr: OcrParams
    clip: ClipParams
    xgboost: XGBoostParams
    kernel: KernelParams
    bert: BertParams
    uniter: UniterParams
    msc: MscParams
    augmentation: AugmentationParams
    fusion: FusionParams
    decision: DecisionParams
    adjustment: AdjustmentParams
    custom: dict[str, dict[str, Any]]

    @model_validator(mode="after")
    def voters_agree(self) -> Self:
        if len(set(self.voters)) < len(self.voters):
            raise ValueError("voters: a voter is listed twice")
        if isinstance(self.fusion.weights, dict) and (absent := set(self.voters) - set(self.fusion.weights)):
            raise ValueError(f"fusion.weights: no weight for {', '.join(sorted(absent))}")
        return self

    def section(self, voter: str) -> VoterParams:
        """That of a built-in voter."""
        return self.clip.voter if voter == "clip" else getattr(self, voter)
