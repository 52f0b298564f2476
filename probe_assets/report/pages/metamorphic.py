"""A metamorphic test's page."""

import math
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path

import pandas as pd

from probe_assets.analysis.envelope import Reach, reach_of
from probe_assets.analysis.slices import Slice, compare_slices
from probe_assets.core.phrases import listed, several
from probe_assets.datasets.dataset import Dataset
from probe_assets.datasets.snapshot import BOX_COLUMNS
from probe_assets.report import sections, steps
from probe_assets.report.briefing import (
    Briefing,
    Figure,
    Finding,
    Step,
    first_steps,
    interval_basis,
)
from probe_assets.report.commands import commands_after
from probe_assets.report.envelope_sections import ENVELOPE, envelope_section, map_section
from probe_assets.report.gallery import Gallery
from probe_assets.report.metamorphic_sentences import most_lost
from probe_assets.report.page import Section, write_page
from probe_assets.report.pages.stored import Stored
from probe_assets.report.picture import write_picture
from probe_assets.report.strengths import level_strength
from probe_assets.storage.results import ResultWriter

_LIKE = {
    "blur": "defocus",
    "noise": "sensor_noise",
    **dict.fromkeys(("darken", "overexpose", "underexpose"), "exposure"),
    **dict.fromkeys(("glare", "sun_flare"), "glare"),
}
"""The everyday fault that is nearest to a transformation."""


def write_metamorphic_page(result: ResultWriter, dataset: Dataset, out: Path) -> None:
    page = MetamorphicPage(result.summary, result.folder, out, dataset, commands_after(result, out))
    write_picture(result, page.failures)
    how = f"The mildest level at which each object fails. {sections.WORST_FIRST}"
    draws = page.table("draws")["robustness"].to_numpy()
    parts = [
        *page.envelope(),
        *sections.slices_section(page.slices, "share of levels at which a detection is kept"),
        *sections.gallery_section("Violations", how, page.failures),
        *sections.scenario_sections(page.summary, draws, page.objects),
    ]
    worst = next(iter(page.failures.cards), None)
    briefing = Briefing(page.finding(), page.figures(), worst, first_steps(page.steps()))
    write_page(result, f"{page.model} under transformations", parts, briefing)


class MetamorphicPage(Stored):
    @property
    def model(self) -> str:
        return str(self.summary["model"]["name"])

    @cached_property
    def objects(self) -> pd.DataFrame:
        """A row for each clean detection and transformation."""
        rows = self.table("objects")
        return rows.assign(
            true_class=rows["class"],
            fault=rows["transformation"],
            kept=rows["levels_kept"] / rows["levels_in_frame"],
        )

    @cached_property
    def failures(self) -> Gallery:
        return self.gallery(self.table("failures"))

    @cached_property
    def slices(self) -> list[Slice]:
        return compare_slices(self._detections, self.dataset.samples, "kept")

    @cached_property
    def _detections(self) -> pd.DataFrame:
        key = ["image", "detection", "group", "true_class", *BOX_COLUMNS]
        return self.objects.groupby(key)[["kept"]].mean().reset_index()

    @cached_property
    def _reaches(self) -> dict[str, Reach]:
        """What loses the most objects comes first, as in the headline."""
        lost = self.summary["objects_lost"]
        return {
            name: reach_of(rows["first_lost_level"].fillna(math.inf), rows["group"])
            for name in sorted(lost, key=lambda name: -lost[name])
            if len(rows := self.objects[self.objects["fault"] == name])
        }

    def _levels(self, name: str) -> list[int]:
        return sorted(map(int, self.summary["by_level"][name]))

    @property
    def _failing_at_once(self) -> list[str]:
        return [name for name, one in self._reaches.items() if one.most == self._levels(name)[0]]

    def _scale(self, name: str, level: float) -> tuple[float, str]:
        """A bar ends at the last level that held."""
        levels = self._levels(name)
        held = max((one for one in levels if one < level), default=0)
        return held / levels[-1], level_strength(name, min(level, levels[-1]))

    def envelope(self) -> list[Section]:
        objects, which = len(self._detections), "detections of the clean images"
        what = "The share of levels at which a clean detection is kept."
        # Levels are steps, so what is known is the first that loses them.
        columns = "over 5% are lost at", "over half are lost at"
        return [
            *envelope_section({self.model: self._reaches}, self._scale, objects, which, columns),
            map_section(self.objects, "kept", [*self._reaches], what),
        ]

    def finding(self) -> Finding:
        said = " ".join(most_lost(self.summary["objects_lost"])) or "No object is ever lost."
        reaches = self._reaches
        if at_once := self._failing_at_once:
            said += f" Under {listed(at_once)}, more than 5% are lost at the mildest level tried."
            return Finding("bad", "Fails at the mildest level", said)
        if any(math.isfinite(one.most) for one in reaches.values()):
            return Finding("warning", "Breaks at stronger levels", said)
        if self.summary["robustness_interval"] is None:
            return Finding("unknown", "Too few images to tell", said)
        return Finding("good", "Holds", said)

    def figures(self) -> list[Figure]:
        summary, (name, *_) = self.summary, self._reaches
        holding = sum(math.isinf(one.most) for one in self._reaches.values())
        images = several(summary["images_scored"], "image")
        figures = [
            Figure(
                f"{summary['robustness']:.2f}",
                "images that match (R̂)",
                interval_basis(summary["robustness_interval"]),
            ),
            Figure(
                f"{summary['objects_lost'][name]} of {len(self._detections)}",
                f"lost under {steps.words(name)}",
                f"clean detections on {images}",
            ),
            Figure(
                f"{holding} of {len(self._reaches)}",
                "transformations held",
                "95% of objects, at every level",
            ),
            Figure(str(summary["failures"]), "violations", "each at its mildest level"),
        ]
        if "map50" in summary:
            change = f"{summary['map50']:.2f} → {summary['mpc']:.2f}"
            figures.append(Figure(change, "mAP50", "from clean to transformed"))
        return figures

    def steps(self) -> Iterator[Step | None]:
        commands, model, lost = self.commands, self.model, self.summary["objects_lost"]
        breaking = [name for name, one in self._reaches.items() if math.isfinite(one.most)]
        for name in [*self._failing_at_once, *breaking][:1]:
            evidence = (
                f"It loses {lost[name]} of {len(self._detections)} objects in all, and more than "
                f"5% at {level_strength(name, self._reaches[name].most)}. Keep the line below "
                "that, or train on images like this one."
            )
            for card in [one for one in self.failures.cards if one.tags["fault"] == name][:1]:
                yield Step(f"Guard against {steps.words(name)}", evidence, card.command, ENVELOPE)
        for name in [name for name in breaking if name in _LIKE][:1]:
            evidence = (
                f"It loses {several(lost[name], 'object')} under {steps.words(name)}. A search "
                "finds the mildest fault that breaks each one, and a retrain can learn from those."
            )
            yield steps.try_faults(commands, model, _LIKE[name], evidence)
        yield steps.strengthen_slice(self.slices, self.failures.cards)
        images, interval = self.summary["images"], self.summary["robustness_interval"]
        preset = self.summary["settings"]["metamorphic"]["preset"]
        if needed := steps.images_needed(images, interval):
            command = commands.run(
                "metamorphic", model, preset=preset, images=needed, out="probe-metamorphic-more"
            )
            at_hand = steps.images_at_hand(
                self.dataset, self.summary["settings"]["metamorphic"]["split"]
            )
            yield steps.more_images(images, needed, interval, at_hand, command)
        yield steps.look_at(next(iter(self.failures.cards), None))
        for faults, evidence in (
            ("surface", "These transformations change the whole frame, and never one object."),
            (
                "camera",
                "A search tries blur, noise and bad light in steps finer than these levels.",
            ),
            ("patch", "A faint patch of colour finds weak spots that transformations pass over."),
        ):
            yield steps.try_faults(commands, model, faults, evidence)
