"""Field cases in words. Those that a model was trained on are always counted apart."""

from collections.abc import Mapping, Sequence
from typing import Any

Record = Mapping[str, Any]

TRAINED_ON, HELD_OUT, OTHER = ROLES = ("trained on", "held out", "not trained on yet")


def role_of(case: Record, model: str) -> str:
    if case["by_model"][model]["trained_on"]:
        return TRAINED_ON
    return HELD_OUT if case["held_out"] else OTHER


def case_counts(cases: Sequence[Record]) -> list[str]:
    """A sentence for each model."""
    lines = []
    for model in cases[0]["by_model"] if cases else ():
        parts = [
            f"{sum(case['by_model'][model]['right'] for case in some)} of {len(some)} {role}"
            for role in ROLES
            if (some := [case for case in cases if role_of(case, model) == role])
        ]
        lines.append(f"Field cases right on {model}: {'; '.join(parts)}.")
    return lines


def case_state(state: Record) -> str:
    said = "right" if state["right"] else f"open: {state['wrong']}"
    return said + " (trained on)" * state["trained_on"]
