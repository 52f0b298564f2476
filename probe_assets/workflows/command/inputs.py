"""How a workflow's parameters are marked: as given by the user, by a project, or by either."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from inspect import Parameter as Declared
from pathlib import Path
from types import NoneType
from typing import Annotated, Any, Self, get_args, get_origin


@dataclass(frozen=True)
class Input:
    """A parameter that the user gives. Where the metavar is MODEL, a version's name will do."""

    metavar: str
    help: str
    flag: str | None = None
    """By default, `--` and the parameter's name."""


class From(Enum):
    """What a project gives a parameter. A stage's dependencies follow from these."""

    MODEL = auto()
    PARENT = auto()
    BASELINE = auto()
    DATA = auto()
    FRAMES = auto()
    CASES = auto()
    TEST_SETS = auto()
    WAIVERS = auto()
    BASELINE_HISTORY = auto()
    AUDIT_BACKGROUND = auto()
    CATALOGUE = auto()


@dataclass(frozen=True)
class Parameter:
    name: str
    type: Any
    default: Any
    is_argument: bool
    input: Input | None
    source: From | None

    @classmethod
    def from_hint(cls, name: str, hint: Any, default: Any, *, is_argument: bool) -> Self:
        plain, *marks = get_args(hint) if get_origin(hint) is Annotated else [hint]
        last = {type(mark): mark for mark in marks}
        if default is Declared.empty and NoneType in get_args(plain):
            default = None
        return cls(name, plain, default, is_argument, last.get(Input), last.get(From))


MODEL = Input(
    "MODEL",
    "A .pt or .onnx file, a Hugging Face name or folder, module:factory, "
    "or in a project a version's name.",
)
DATA = Input(
    "DATA",
    "A dataset's folder or archive, its data.yaml or annotations file, or a video. "
    "For a version, its own by default.",
)

Model = Annotated[str | Path, MODEL, From.MODEL]
Parent = Annotated[str | Path, MODEL, From.PARENT]
Baseline = Annotated[str | Path, MODEL, From.BASELINE]
Data = Annotated[Path, DATA, From.DATA]
Failures = Annotated[Sequence[Path], Input("PATH", "An earlier catalogue to replay; repeatable.")]
Cases = Annotated[
    Sequence[Path],
    Input("DATA", "Labelled photographs on which a model failed; repeatable."),
    From.CASES,
]
NamedTestSets = Annotated[
    Mapping[str, Path] | None,
    Input("NAME=DATA", "Another labelled set, measured on its own; repeatable.", "--test-set"),
    From.TEST_SETS,
]
