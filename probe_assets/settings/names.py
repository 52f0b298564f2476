"""The names of splits, datasets and versions."""

import re
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator

NONE = "none"
"""`dvc.yaml` has no optional dependency, so a missing parent or baseline names a placeholder."""


def canonical_split(name: Any) -> Any:
    aliases = {"valid": "val", "validation": "val", "training": "train", "testing": "test"}
    return aliases.get(name.lower(), name.lower()) if isinstance(name, str) else name


def _usable_name(name: str) -> str:
    if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_-]{0,63}", name) or name.lower() == NONE:
        raise ValueError(f"a name is letters, digits, `_` and `-`, and not `{NONE}`")
    return name


Name = Annotated[str, AfterValidator(_usable_name)]


Split = Annotated[Literal["train", "val", "test"], BeforeValidator(canonical_split)]
