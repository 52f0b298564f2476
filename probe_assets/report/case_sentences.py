"""Field cases in words. Those that a model was trained on are always counted apart."""

from collections.abc import Mapping, Sequence
from typing import Any

Record = Mapping[str, Any]

_TRAINED_ON, _HELD_OUT, _OTHER = "that it was trained on", "held out", "that it was not trained on"


def case_counts(cases: Sequence[Record]) -> list[str]:
    """A sentence for each model."""
    lines = []
    for model in cases[0]["by_model"] if cases else ():
        parts = [
            f"{sum(case['by_model'][model]['right'] for case in some)} of the {len(some)} {role}"
            for role in (_TRAINED_ON, _HELD_OUT, _OTHER)
            if (some := [case for case in cases if _role(case, model) == role])
        ]
        lines.append(f"Field cases right on {model}: {'; '.join(parts)}.")
    return lines


def case_state(state: Record) -> str:
    said = "right" if state["right"] else f"open: {state['wrong']}"
    return f"{said} (trained on)" if state["trained_on"] else said


def _role(case: Record, model: str) -> str:
    if case["by_model"][model]["trained_on"]:
        return _TRAINED_ON
    return _HELD_OUT if case["held_out"] else _OTHER
