"""What became of one stored failure on each of some models."""

from pydantic import Field

from probe_assets.analysis.ranking import MEANINGS
from probe_assets.catalogue.failure import NO_CHANGE
from probe_assets.core.verdicts import Verdict
from probe_assets.storage.records import Finding, Record, Result


class Replayed(Record):
    clean_verdict: str
    verdict: str
    sha256: str | None
    retired: bool = False


class ReplayResult(Result):
    kind: str = "replay"
    id: str
    image: str
    class_name: str = Field(validation_alias="class", serialization_alias="class")
    verdict: str
    fault: str | None = None
    description: str | None = None
    perturbation: str
    by_model: dict[str, Replayed]

    def headline(self) -> list[str]:
        lines = [f"{self.id}: {self.class_name} was {self.verdict} in {self.image}."]
        if is_untouched := self.description == NO_CHANGE:
            lines[0] += " The image is untouched."
        elif self.description:
            lines[0] += f" The perturbation is {self.description}."
        for name, one in self.by_model.items():
            said, clean = one.verdict.replace("_", " "), one.clean_verdict.replace("_", " ")
            if clean != Verdict.CORRECT and not is_untouched:
                said += f" ({clean} when clean)"
            if one.retired:
                said = f"retired, because its data lack the object; on the old image, {said}"
            lines.append(f"  {name}: {said}")
        return lines


def replay_finding(by_model: dict[str, Replayed]) -> Finding:
    """Of the last model, which is the newest."""
    name, last = [*by_model.items()][-1]
    said = f"On {name}, it is {last.verdict.replace('_', ' ')}."
    if last.verdict in MEANINGS:
        return Finding(tone="bad", label="Still fails", sentence=said)
    if last.verdict == Verdict.CORRECT:
        return Finding(tone="good", label="Correct", sentence=said)
    return Finding(tone="unknown", label="Out of scope", sentence=said)
