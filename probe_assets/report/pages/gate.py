"""The gate's page."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import islice
from pathlib import Path

import pandas as pd

from probe_assets.analysis.slices import compare_slices
from probe_assets.catalogue.columns import OBJECT_KEY
from probe_assets.core.phrases import Summary, several
from probe_assets.datasets.snapshot import BOX_COLUMNS
from probe_assets.gate.field_cases import CANDIDATE
from probe_assets.gate.outcomes import FAILED, INCONCLUSIVE, NOT_APPLICABLE, PASSED, WARNING
from probe_assets.report import gate_sentences as sentences
from probe_assets.report import sections, steps
from probe_assets.report.briefing import Briefing, Figure, Finding, Step, Tone, first_steps
from probe_assets.report.cards import Card
from probe_assets.report.case_sections import cases_section
from probe_assets.report.commands import faults_flag
from probe_assets.report.envelope_sections import change_map_section
from probe_assets.report.gallery import Gallery
from probe_assets.report.gate_outputs import checks_section, junit, markdown
from probe_assets.report.page import Section, Table, write_page
from probe_assets.report.pages.stored import Stored
from probe_assets.report.picture import PICTURE, write_picture
from probe_assets.storage.results import ResultWriter

_TONES: dict[str, tuple[Tone, str]] = {
    PASSED: ("good", "Passed"),
    FAILED: ("bad", "Failed"),
    INCONCLUSIVE: ("unknown", "Cannot tell"),
}
_FIGURES = 5
_UNITS = {
    "spurious": (".2f", "per image"),
    "search": (".2f", "robustness"),
    "metamorphic": (".0%", "match"),
    "fixed": (".0%", "stay fixed"),
}
"""The other checks are shares of objects that are right."""


@dataclass(frozen=True)
class GatePage(Stored):
    options: Mapping[str, Sequence[Path]] = field(default_factory=dict)
    """The `failures`, `waivers` and `cases` that it was given, so that it can be run again."""
    failing_cases: Gallery = field(default_factory=lambda: Gallery([]))

    @property
    def models(self) -> tuple[str, str]:
        return self.summary["candidate"]["name"], self.summary["baseline"]["name"]

    @cached_property
    def regressions(self) -> Gallery:
        return self.gallery(self.table("failures"))

    @cached_property
    def spurious(self) -> Gallery:
        return self.gallery(self.table("spurious"))

    @cached_property
    def decisive(self) -> Gallery:
        """The cards that show why it failed, before those of a mere warning."""
        failed = {check["check"] for check in self._checks(FAILED)}
        cards = [*self.regressions.drawn, *self.spurious.drawn]
        cards.sort(key=lambda card: card.tags["check"] not in failed)
        return Gallery([*self.failing_cases.drawn, *cards])

    @property
    def worst(self) -> Card | None:
        return next(iter(self.decisive.cards), None)

    def _checks(self, status: str) -> list[Summary]:
        return [check for check in self.summary["checks"] if check["status"] == status]

    def finding(self) -> Finding:
        tone, label = _TONES[self.summary["verdict"]]
        if tone == "good" and self._checks(WARNING):
            tone, label = "warning", "Passed with a warning"
        return Finding(tone, label, sentences.verdict_sentence(self.summary))

    def figures(self) -> list[Figure]:
        """For each kind of check, the part that went wrong, or else the whole."""
        checks = self.summary["checks"]
        shown: dict[str, Summary] = {}
        wrong = [one for status in (FAILED, INCONCLUSIVE, WARNING) for one in self._checks(status)]
        for check in (*wrong, *(one for one in checks if not (one["class"] or one["fault"]))):
            if check["pairs"]:
                shown.setdefault(check["check"], check)
        figures = [*map(_figure, shown.values())]
        judged = [
            one for one in (*checks, *self.summary["rules"]) if one["status"] != NOT_APPLICABLE
        ]
        passed = sum(one["status"] == PASSED for one in judged)
        failed = sum(one["status"] == FAILED for one in judged)
        figures += [
            Figure(f"{passed} of {len(judged)}", "Checks passed", f"{failed} failed"),
            Figure(str(self.summary["images"]), "Held-out images", "that the gate may use"),
            Figure(str(len(self.regressions.cards)), "Regressions", "named on this page"),
        ]
        return figures[:_FIGURES]

    def steps(self) -> Iterator[Step | None]:
        yield from self.steps_to_pass()
        (new, old), commands = self.models, self.commands
        states = [case["by_model"][CANDIDATE] for case in self.summary["field_cases"]]
        if open_cases := [state for state in states if not state["right"]]:
            evidence = f"The candidate gets {len(open_cases)} of the field cases wrong."
            if new.lower().endswith(".pt") and self.dataset.in_split("train"):
                command = commands.retrain(new, cases=[*self.options.get("cases", ())])
                yield Step("Retrain on the field cases", evidence, command, "Field cases")
        measured = [check for check in self.summary["checks"] if check["pairs"] and check["limit"]]
        if measured and not self.summary["identical"]:
            evidence = (
                "The gate looks only for losses. An audit also shows what was fixed, and how "
                "strong a fault each model withstands."
            )
            command = commands.run("audit", old, new, faults="everyday")
            yield Step("See what changed", evidence, command)
        evidence = "No worse is not the same as good"
        for check in measured:
            if check["check"] == "everyday" and not (check["class"] or check["fault"]):
                evidence += f": {1 - check['candidate']:.0%} of objects fail under random faults"
        evidence += ". A search shows what breaks the candidate, and how easily."
        yield steps.try_faults(commands, new, "everyday", evidence)
        yield steps.try_transformations(commands, new)
        yield steps.check_data(commands)

    def steps_to_pass(self) -> Iterator[Step | None]:
        """What stands between the candidate and a clear pass."""
        summary, new = self.summary, self.models[0]
        broken = [rule for rule in summary["rules"] if rule["status"] == FAILED]
        wrong = [*self._checks(FAILED), *self._checks(WARNING)]
        if summary["verdict"] == INCONCLUSIVE:
            images = sentences.effort_to_settle(summary) or summary["settings"]["gate"]["images"]
            options = {name: [*paths] for name, paths in self.options.items()}
            faults = faults_flag(summary["faults"])
            command = self.commands.run(
                "gate", *self.models, faults=faults, images=images, **options
            )
            first = {**self._checks(INCONCLUSIVE)[0], "more_images": None}  # Said once, below.
            evidence = f"{sentences.describe_check(first)} "
            yield Step(
                "Give it more images",
                evidence + sentences.how_to_settle(summary),
                command,
                "Checks",
            )
        for rule in broken:
            if rule["rule"] == "lacked_class":
                evidence = f"{rule['message']} If it is only renamed, map it in `model.classes`."
                yield Step("Compare the class names", evidence, self.commands.check(), "Checks")
        shown = ((check, card) for check in wrong for card in self.decisive.cards)
        for check, card in islice((pair for pair in shown if _shows(*pair)), 1):
            evidence = f"{sentences.describe_check(check)} If a label is wrong, waive it."
            title = f"See what was lost: {sentences.check_title(check)}"
            yield Step(title, evidence, card.command, "Regressions")
        if broken and self.worst:
            yield Step(
                "See what broke the rule", broken[0]["message"], self.worst.command, "Checks"
            )
        for check in [one for one in self._checks(FAILED) if one["fault"]][:1]:
            evidence = sentences.describe_check(check)
            yield steps.harden(
                self.commands, new, self.dataset, "patch,everyday", check["fault"], evidence
            )

    def comparison_sections(self) -> list[Section]:
        pairs = self.table("pairs").dropna(subset="object").astype({"object": "int64"})
        clean = pairs[(pairs["check"] == "clean") & pairs["class"].notna()]
        if clean.empty:
            return []
        clean = clean.rename(columns={"class": "true_class"}).merge(self._boxes(), on=OBJECT_KEY)
        slices = compare_slices(clean, self.dataset.samples, "candidate")
        parts = sections.slices_section(slices, "candidate's share of objects right when clean")
        holds = pairs[(pairs["check"] == "everyday") & pairs["fault"].notna()]
        if len(holds := holds.merge(clean[[*OBJECT_KEY, "true_class"]])):
            faults = [*holds.groupby("fault")["candidate"].mean().sort_values().index]
            what = "The hold rate under random faults. The checks alone decide the verdict."
            parts.insert(0, change_map_section(holds, "baseline", "candidate", faults, what))
        return parts

    def _boxes(self) -> pd.DataFrame:
        rows = [
            (sample.name, number, *box[:4])
            for sample in self.dataset.samples
            for number, box in zip(sample.objects.tolist(), sample.truth.tolist(), strict=True)
        ]
        return pd.DataFrame(rows, columns=[*OBJECT_KEY, *BOX_COLUMNS])


def write_gate_page(result: ResultWriter, page: GatePage, open_cases: Gallery) -> None:
    """With the files for a pull request and a CI server."""
    summary, (candidate, baseline) = page.summary, page.models
    write_picture(result, page.decisive)
    result.text("junit.xml", junit(summary))
    result.text("summary.md", markdown(summary, (result.folder / PICTURE).exists()))
    waivers = [list(waiver.values()) for waiver in summary["waivers"]]
    table = Table(["id", "image", "object", "reason", "pairs left out"], waivers)
    parts = [
        *sections.gallery_section(
            "Regressions", "The old model is the baseline.", page.regressions
        ),
        *sections.gallery_section(
            "Spurious detections", "The candidate's, on clean images.", page.spurious
        ),
        checks_section("Checks", summary),
        *cases_section(summary["field_cases"]),
        *sections.gallery_section(
            "Open field cases", "The candidate's, on untouched images.", open_cases
        ),
        *page.comparison_sections(),
        *([Section("Waivers", "These are not counted.", tables=[table])] if waivers else []),
    ]
    briefing = Briefing(page.finding(), page.figures(), page.worst, first_steps(page.steps()))
    write_page(result, f"{candidate} at the gate, against {baseline}", parts, briefing)


def _figure(check: Summary) -> Figure:
    form, unit = _UNITS.get(check["check"], (".1%", "right"))
    return Figure(
        " → ".join(format(check[side], form) for side in ("baseline", "candidate")),
        sentences.check_title(check),
        f"{unit}, on {several(check['images'], 'image')}: {check['status'].replace('_', ' ')}",
    )


def _shows(check: Summary, card: Card) -> bool:
    return all(check[tag] in (None, card.tags.get(tag)) for tag in ("check", "class", "fault"))
