"""Each voter's section of params.yaml, and what it asks of the earlier stages. Light enough for `plan` to import."""

from __future__ import annotations

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from memefuse.params.sections import AugmentationParams, Count, EncoderParams, Fraction, Positive, Section, Weight

Reads = Literal["image", "text", "both"]
Augmentation = Literal["hflip", "vflip", "cutout", "resized_crop", "rotation", "colour_jitter", "back_translation"]
Layers = Annotated[int, Field(ge=0)]
TextLength = Annotated[int, Field(ge=8, le=504)]


class VoterParams(Section):
    reads: Reads = "both"

    def modalities(self) -> list[str]:
        return ["image", "text"] if self.reads == "both" else [self.reads]

    def features(self) -> set[str]:
        """Those that it needs of `image`, `text`, `regions` and `extra`."""
        return set(self.modalities())

    def cached_views(self) -> list[str]:
        """The augmentations that the `views` stage has to encode for it."""
        return []

    def learns_from_dev(self) -> bool:
        """Whether, with this voter as the base, dev labels may set calibration, weights and thresholds."""
        return True

    def models(self) -> list[str]:
        """The names or paths of the pretrained models and files that it starts from."""
        return []

    def usable(self, augmentations: list[Augmentation]) -> list[str]:
        return [a for a in augmentations if ("text" if a == "back_translation" else "image") in self.modalities()]


class TrainingParams(Section):
    epochs: Count
    min_steps: Annotated[int, Field(ge=0)]
    patience: Count | None
    batch_size: Count
    batch_tokens: Count | None
    learning_rate: Positive
    new_learning_rate: Positive | None
    decay: Literal["linear", "none"]
    warmup_fraction: Fraction
    adam_epsilon: Positive
    adam_betas: Annotated[list[Annotated[float, Field(ge=0, lt=1)]], Field(min_length=2, max_length=2)]
    clip_norm: Positive | None
    weight_decay: Weight
    dropout: Annotated[float, Field(ge=0, lt=1)]


class ClipVoterParams(VoterParams):
    augment: list[Augmentation]
    frozen_layers: Layers | None
    domain_adaptation: Weight
    match_means: bool
    training: TrainingParams

    def features(self) -> set[str]:
        return set()

    def cached_views(self) -> list[str]:
        return [name for name in self.usable(self.augment) if name == "back_translation"]


class Context(Section):
    """What a voter may need from outside its own section. A part is filled in only for the voters that use it."""

    seed: int
    encoder: EncoderParams | None = None
    tuning: ClipVoterParams | None = None
    augmentation: AugmentationParams | None = None


class XGBoostParams(VoterParams):
    augment: list[Augmentation]
    encoder: Literal["frozen", "tuned"]
    components: Count | None
    folds: Annotated[int, Field(ge=2)] | None
    n_estimators: Count
    learning_rate: Positive
    max_depth: Count
    max_bin: Annotated[int, Field(ge=2)]
    subsample: Annotated[float, Field(gt=0, le=1)]
    colsample_bytree: Annotated[float, Field(gt=0, le=1)]
    reg_alpha: Weight
    reg_lambda: Weight
    scale_pos_weight: Literal["balanced"] | Positive

    def features(self) -> set[str]:
        return super().features() if self.encoder == "frozen" else set()

    def cached_views(self) -> list[str]:
        return self.usable(self.augment)

    @model_validator(mode="after")
    def views_are_of_the_frozen_encoder(self) -> Self:
        if self.encoder == "tuned" and self.augment:
            raise ValueError("with encoder: tuned, put the augmentations in clip.voter.augment")
        return self


class KernelParams(VoterParams):
    landmarks: Annotated[int, Field(ge=10, le=20_000)]

    def features(self) -> set[str]:
        return super().features() | {"extra"} | ({"regions"} if self.reads != "text" else set())


class BertParams(VoterParams):
    reads: Literal["text"] = "text"
    model: str | None
    augment: list[Literal["back_translation"]]
    max_text_length: TextLength
    frozen_layers: Layers | None
    training: TrainingParams

    def features(self) -> set[str]:
        return set()

    def cached_views(self) -> list[str]:
        return list(self.augment)

    def models(self) -> list[str]:
        return [str(self.model)]


class UniterParams(VoterParams):
    model: str | None
    checkpoint: str | None
    regions: str | None
    augment: list[Augmentation]
    max_text_length: TextLength
    frozen_layers: Layers | None
    training: TrainingParams

    def features(self) -> set[str]:
        return set() if self.regions or self.reads == "text" else {"image", "regions"}

    def cached_views(self) -> list[str]:
        return [name for name in self.usable(self.augment) if not self.regions or name == "back_translation"]

    def models(self) -> list[str]:
        return [name for name in (self.model, self.checkpoint, self.regions) if name]

    @model_validator(mode="after")
    def checkpoint_has_its_regions(self) -> Self:
        if self.checkpoint and not self.regions and self.reads != "text":
            raise ValueError("an official checkpoint reads detector features: set uniter.regions to their folder")
        return self


class MscParams(VoterParams):
    labels_per_class: Count | None
    encoders: Literal["frozen", "tuned"]
    text_model: str | None
    image_model: str
    max_text_length: TextLength
    strategy: Literal["text", "image", "score_fusion", "feature_concat", "msc"]
    pseudo_labels: Literal["none", "fixmatch", "freematch"]
    tau: Fraction
    eta: Fraction
    lambda_u: Weight
    beta_lcg: Weight
    beta_mrg: Weight
    beta_scg: Weight
    hidden: Count
    neighbours: Annotated[int, Field(ge=0, le=100)]
    warm_start: bool
    zero_shot: bool
    views: Annotated[int, Field(ge=1, le=16)]
    labelled_batch_size: Count
    steps: Count | None
    training: TrainingParams

    @model_validator(mode="before")
    @classmethod
    def reads_follow_the_strategy(cls, values: dict) -> dict:
        if not isinstance(values, dict):
            return values
        reads = values["strategy"] if values.get("strategy") in ("text", "image") else "both"
        if values.get("reads", reads) != reads:
            raise ValueError("set strategy, and not reads")
        return values | {"reads": reads}

    @model_validator(mode="after")
    def additions_need_fixed_features(self) -> Self:
        if self.encoders == "tuned" and (self.neighbours or self.warm_start):
            raise ValueError("with encoders: tuned, set neighbours to 0 and warm_start to false")
        return self

    def features(self) -> set[str]:
        return super().features() if self.encoders == "frozen" else set()

    def cached_views(self) -> list[str]:
        return self.view_names() if self.encoders == "frozen" and self.pseudo_labels != "none" else []

    def view_names(self) -> list[str]:
        return [f"{strength}{copy}" for strength in ("weak", "strong") for copy in range(self.views)]

    def learns_from_dev(self) -> bool:
        return False

    def models(self) -> list[str]:
        return [str(self.text_model), self.image_model] if self.encoders == "tuned" else []
