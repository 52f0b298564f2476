"""Set new frames against the reference: do they look different, and is the model less reliable?"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from probe_assets.core.arrays import CLASS, CONFIDENCE, Floats
from probe_assets.core.boxes import sides
from probe_assets.core.phrases import listed, several
from probe_assets.datasets.dataset import Sample
from probe_assets.drift.comparison import compare, scene_means
from probe_assets.drift.measures import DISAGREEMENT, LOOKS, MEANINGS, Column, Measurer
from probe_assets.drift.result import Boxes, Reliability, Shift
from probe_assets.drift.views import RatedBoxes
from probe_assets.settings.gate import FEWEST_GROUPS
from probe_assets.storage.records import Finding

ENOUGH_SCENES = 10
"""With fewer on either side, even a large shift may go unseen."""
_WORSE = {"confidence": -1, "count": -1, DISAGREEMENT: 1}


@dataclass(frozen=True)
class Observed:
    """A set of frames, each with its measures and its rated boxes."""

    samples: Sequence[Sample]
    values: Floats
    rated: Sequence[RatedBoxes]
    measurer: Measurer

    @cached_property
    def scenes(self) -> Floats:
        """The mean of each of `columns_of(measurer)`."""
        classes = [None, *self.measurer.sizes]
        disagreement = [[_mean(~one.of(own).is_steady) for own in classes] for one in self.rated]
        groups = [sample.group for sample in self.samples]
        return scene_means(np.hstack([self.values, disagreement]), groups)

    @property
    def has_detections(self) -> bool:
        return any(one.is_detected.any() for one in self.rated)

    def boxes(self, class_id: int | None = None) -> Boxes:
        rated = [one.of(class_id) for one in self.rated]
        found = [one.boxes[one.is_detected] for one in rated]
        zooms = [self.measurer.long_side / max(one.height, one.width) for one in self.samples]
        lengths = np.concatenate(
            [sides(one) * zoom for one, zoom in zip(found, zooms, strict=True)]
        )
        return Boxes(
            per_frame=len(lengths) / len(found),
            confidence=_mean(np.vstack(found)[:, CONFIDENCE]),
            side=float(np.median(lengths)) if len(lengths) else None,
            disagreement=_mean(~np.concatenate([one.is_steady for one in rated])),
        )


def columns_of(measurer: Measurer) -> list[Column]:
    return [*measurer.columns, *(Column(DISAGREEMENT, one) for one in (None, *measurer.sizes))]


@dataclass(frozen=True)
class Assessment:
    """Each answer is None where the frames cannot give it."""

    reference: Observed
    new: Observed
    names: dict[int, str]

    @cached_property
    def shifts(self) -> list[Shift]:
        """The largest first."""
        if self._fewest_scenes < FEWEST_GROUPS:
            return []
        columns = columns_of(self.new.measurer)
        found = compare(self.reference.scenes, self.new.scenes, columns)
        shifts = [
            Shift(
                measure=measure,
                class_name=None if class_id is None else self.names[class_id],
                description=MEANINGS[measure].of(deviations),
                deviations=deviations,
                p_value=p_value,
            )
            for (measure, class_id), deviations, p_value, is_shifted in zip(
                columns, found.deviations, found.p_values, found.is_shifted, strict=True
            )
            if is_shifted
        ]
        return sorted(shifts, key=lambda shift: -abs(shift.deviations))

    @property
    def drifted(self) -> bool | None:
        return True if self.shifts else None if self._missing else False

    @property
    def looks_different(self) -> bool | None:
        if any(shift.measure in LOOKS for shift in self.shifts):
            return True
        return None if self._fewest_scenes < ENOUGH_SCENES else False

    def reliability(self, class_id: int | None = None) -> Reliability:
        """Of one class, or of any."""
        reference, new = self.reference.boxes(class_id), self.new.boxes(class_id)
        is_tested = class_id is None or (
            class_id in self.new.measurer.sizes and self._is_common(class_id)
        )
        is_worse = any(
            class_id is None or one.class_name == self.names[class_id] for one in self._worse
        )
        answer = True if is_worse else False if is_tested and not self._missing else None
        return Reliability(less_reliable=answer, reference=reference, new=new)

    def by_class(self) -> dict[str, Reliability]:
        boxes = np.vstack([one.boxes for one in (*self.reference.rated, *self.new.rated)])
        ids = np.unique(boxes[:, CLASS]).astype(int).tolist()
        return {self.names[one]: self.reliability(one) for one in ids}

    def finding(self) -> Finding:
        if self.drifted is None:
            return Finding(tone="unknown", label="Cannot tell", sentence=self._missing)
        if self._worse:
            signs: dict[str, list[str]] = {}
            for shift in self._worse:
                signs.setdefault(shift.description, []).extend(filter(None, [shift.class_name]))
            said = (sign + f" on {listed(names)}" * bool(names) for sign, names in signs.items())
            sentence = (
                f"The frames look {'different, and' if self.looks_different else 'alike, but'} the "
                f"model is less reliable: {'; '.join(said)}. "
                f"{self._missing or 'Only labels can say what accuracy is lost.'}"
            )
            return Finding(tone="bad", label="Drifted", sentence=sentence)
        if self.drifted:
            change = "look different" if self.looks_different else "get more or surer boxes"
            caveat = "The model shows no sign of being less reliable, but only labels can prove it."
            sentence = f"The frames {change}. {self._missing or caveat}"
            return Finding(tone="warning", label="Drifted", sentence=sentence)
        sentence = (
            f"In {len(self.new.scenes)} scenes, neither the frames nor the model's boxes differ "
            f"from the {len(self.reference.scenes)} held-out scenes by more than chance."
        )
        return Finding(tone="good", label="No drift", sentence=sentence)

    @property
    def _fewest_scenes(self) -> int:
        return min(len(self.reference.scenes), len(self.new.scenes))

    @property
    def _worse(self) -> list[Shift]:
        return [one for one in self.shifts if _WORSE.get(one.measure, 0) * one.deviations > 0]

    def _is_common(self, class_id: int) -> bool:
        column = columns_of(self.new.measurer).index(Column("confidence", class_id))
        found = (np.isfinite(one.scenes[:, column]).sum() for one in (self.reference, self.new))
        return bool(min(found) >= ENOUGH_SCENES)

    @property
    def _missing(self) -> str:
        """Why "no drift" cannot be the answer, if it cannot."""
        sets = [("frames", self.new, "Give"), ("held-out images", self.reference, "Hold out")]
        lacks = []
        for name, one, remedy in sets:
            if not one.has_detections:
                lacks.append(f"The model detects nothing in the {name}.")
            if (scenes := len(one.scenes)) < ENOUGH_SCENES:
                lacks.append(
                    f"The {name} show only {several(scenes, 'scene')}. "
                    f"{remedy} {ENOUGH_SCENES} or more that differ."
                )
        return " ".join(lacks)


def _mean(values: np.ndarray) -> float:
    return float(values.mean()) if len(values) else np.nan
