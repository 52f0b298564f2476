"""One page, and one file of metrics, for a whole project."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from probe_assets.core.store import Summary, read_summary, read_table, write_atomically, writing
from probe_assets.report.headlines import headline
from probe_assets.report.page import REPORT, Section, Table, write_page
from probe_assets.report.sections import hold_section, stability_section, transfer_section

KINDS = ("search", "stability", "metamorphic", "audit")


@dataclass(frozen=True)
class VersionResults:
    dataset: str
    model: Path
    results: Mapping[str, Path]
    """A folder for each of `KINDS`."""


def overview(
    versions: Mapping[str, VersionResults], transfer: Path, study: Path, out: Path, metrics: Path
) -> Summary:
    found = {
        name: {kind: read_summary(version.results[kind], kind) for kind in KINDS}
        | {"version": read_summary(version.model, "version")}
        for name, version in versions.items()
    }
    scores = {name: _metrics(results) for name, results in found.items()}
    lineage = [
        [
            name,
            one["version"]["parent"],
            versions[name].dataset,
            *headline(one["version"]),
            scores[name]["robustness"],
            scores[name].get("metamorphic_robustness"),
        ]
        for name, one in found.items()
    ]
    curves = {name: read_table(v.results["search"], "hold_curve") for name, v in versions.items()}
    sections = [
        Section(
            "Versions",
            "Scores compare only between versions that share a dataset; audits see to that.",
            tables=[
                Table(["version", "parent", "dataset", "origin", "robustness score", "R̂"], lineage)
            ],
        ),
        hold_section(curves, {name: one["search"] for name, one in found.items()}),
        transfer_section(read_table(transfer, "matrix")),
        stability_section({name: one["stability"]["per_object"] for name, one in found.items()}),
        Section(
            "The PROBE study",
            "NSGA-II against random search, at equal evaluations.",
            lines=headline(read_summary(study, "study")),
        ),
        Section(
            "More",
            "Each of these pages has the pictures and the detail.",
            lines=[
                (folder / REPORT).as_posix()
                for folder in (*(f for v in versions.values() for f in v.results.values()), study)
                if (folder / REPORT).exists()
            ],
        ),
    ]
    with writing(out, "project") as result:
        result.summarise(
            {
                "versions": found,
                "notes": [
                    *dict.fromkeys(
                        note for one in found.values() for note in one["search"]["notes"]
                    )
                ],
            }
        )
        latest = [*found][-1]
        lead = headline({"kind": "project", "versions": {latest: found[latest]}})
        write_page(result, "The project's versions", sections, lead)
        write_atomically(metrics, (json.dumps(scores, indent=2) + "\n").encode())
    return result.summary


def _metrics(results: Mapping[str, Summary]) -> dict[str, float]:
    search, audit = results["search"], results["audit"]
    metrics = {
        "robustness": search["robustness"],
        "clean_accuracy": search["clean_correct"] / search["objects"],
        "broken": search["broken"],
        "metamorphic_robustness": results["metamorphic"]["robustness"],
        "gain_over_parent": audit.get("fresh_search", {}).get("gain"),
    }
    return {name: round(value, 4) for name, value in metrics.items() if value is not None}
