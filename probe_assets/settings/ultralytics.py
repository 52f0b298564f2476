"""Ultralytics' training arguments, under its own names. One that is left out is None."""

from typing import Annotated, Any, Literal

from pydantic import Field, model_validator

from probe_assets.core.validation import Amount, Count, Range, Section, Share, Whole

_OWN_FILES = "probe trains on a copy of the dataset, and keeps the result itself"
_NOT_PASSED = {
    **dict.fromkeys(("data", "project", "name", "save", "save_period", "cache"), _OWN_FILES),
    **dict.fromkeys(("fraction", "classes"), "every image and class of the dataset is used"),
    **dict.fromkeys(("pretrained", "single_cls"), "that follows the model that it starts from"),
    **dict.fromkeys(("amp", "compile", "rect", "quantize"), "the retraining does not support it"),
    "lr0": "write `learning_rate`",
    "val": "set `validation_images`",
    "time": "set `epochs`",
    "resume": "a killed training resumes by itself",
    **dict.fromkeys(("device", "workers"), "set it under `compute`"),
}


class Inherited(Section):
    """What a model takes over from the checkpoint that it starts from."""

    hsv_h: Share | None = None
    hsv_s: Share | None = None
    hsv_v: Share | None = None
    degrees: Amount | None = None
    translate: Share | None = None
    scale: Share | Range | None = None
    shear: Amount | None = None
    perspective: Share | None = None
    flipud: Share | None = None
    fliplr: Share | None = None
    bgr: Share | None = None
    mixup: Share | None = None
    cutmix: Share | None = None
    freeze: Whole | list[Whole | str] | None = None


class UltralyticsArguments(Inherited):
    optimizer: Literal["AdamW", "Adam", "Adamax", "NAdam", "RAdam", "RMSProp", "SGD"] | None = None
    lrf: Share | None = None
    cos_lr: bool | None = None
    momentum: Annotated[Share, Field(gt=0, lt=1)] | None = None
    weight_decay: Share | None = None
    warmup_epochs: Amount | None = None
    warmup_momentum: Annotated[Share, Field(gt=0, lt=1)] | None = None
    warmup_bias_lr: Share | None = None
    nbs: Count | None = None
    box: Amount | None = None
    cls: Amount | None = None
    cls_pw: Share | None = None
    dfl: Amount | None = None
    close_mosaic: Whole | None = None
    multi_scale: Share | None = None
    deterministic: bool | None = None

    @model_validator(mode="before")
    @classmethod
    def _says_why_not(cls, value: Any) -> Any:
        for key in _NOT_PASSED.keys() & (value if isinstance(value, dict) else ()):
            raise ValueError(f"Ultralytics' `{key}` is not passed on: {_NOT_PASSED[key]}")
        return value
