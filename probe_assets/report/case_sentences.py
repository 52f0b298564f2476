"""Field cases in words. Those that a model was trained on are always counted apart."""

from collections.abc import Mapping, Sequence
from typing import Any

Cases = Sequence[Mapping[str, Any]]


def case_counts(cases: Cases) -> list[str]:
    """A sentence for each model."""
    lines = []
    for name in cases[0]["by_model"] if cases else ():
        states = [case["by_model"][name] for case in cases]
        parts = [
            f"{sum(state['right'] for state in some)} of the {len(some)} {which}"
            for which, was_trained in (
                ("that it was trained on", True),
                ("that it never saw", False),
            )
            if (some := [state for state in states if state["trained_on"] == was_trained])
        ]
        lines.append(f"Field cases that {name} gets right: {', and '.join(parts)}.")
    return lines


def case_state(state: Mapping[str, Any]) -> str:
    said = "right" if state["right"] else f"open: {state['wrong']}"
    return said + " (trained on)" * state["trained_on"]
