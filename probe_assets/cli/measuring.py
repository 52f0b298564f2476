"""The commands that measure models. They need no project."""

from pathlib import Path
from typing import Annotated, Any

from typer import Exit, Option

from probe_assets.cli import options as o
from probe_assets.cli.running import measure
from probe_assets.core.errors import ProbeError


def search(
    model: o.Model,
    data: o.OptionalData = None,
    out: o.Out = Path("probe-search"),
    split: o.Split = None,
    images: o.Images = None,
    faults: o.Faults = None,
    method: o.Method = None,
    evaluations: o.Evaluations = None,
    patches: o.Patches = None,
    warm_start: Annotated[
        Path | None, Option(metavar="DIR", help="Try an earlier search's patches first.")
    ] = None,
    imgsz: o.ImageSize = None,
    tile: o.Tile = None,
    tile_overlap: o.TileOverlap = None,
    seed: o.Seed = None,
    workers: o.Workers = None,
    device: o.Device = None,
    scheduler: o.Scheduler = None,
    trust: o.Trust = False,
    settings: o.SettingsFile = None,
    as_json: o.Json = False,
) -> None:
    """Find the mildest faults that break a model, and catalogue them. No labels are needed.

    Example: probe search best.pt data.yaml --faults everyday --out found
    """
    flags = dict(locals())
    from probe_assets.workflows.search import search

    measure(
        lambda i: search(i.models[0], i.data, out, i.context, warm_start), [model], "search", flags
    )


def metamorphic(
    model: o.Model,
    data: o.OptionalData = None,
    out: o.Out = Path("probe-metamorphic"),
    split: o.Split = None,
    images: o.Images = None,
    preset: Annotated[
        str | None, Option(metavar="P", help="paper (the default) or indoor.")
    ] = None,
    imgsz: o.ImageSize = None,
    tile: o.Tile = None,
    tile_overlap: o.TileOverlap = None,
    seed: o.Seed = None,
    workers: o.Workers = None,
    device: o.Device = None,
    scheduler: o.Scheduler = None,
    trust: o.Trust = False,
    settings: o.SettingsFile = None,
    as_json: o.Json = False,
) -> None:
    """Test a model under rotation, tilt, blur, darkness and weather. No labels are needed.

    Example: probe metamorphic best.pt photos/ --out scenarios --preset indoor
    """
    flags = dict(locals())
    from probe_assets.workflows.metamorphic import metamorphic

    measure(
        lambda i: metamorphic(i.models[0], i.data, out, i.context), [model], "metamorphic", flags
    )


def audit(
    old: o.Model,
    new: o.Model,
    data: o.OptionalData = None,
    out: o.Out = Path("probe-audit"),
    failures: o.Failures = None,
    split: o.Split = None,
    images: o.Images = None,
    faults: o.Faults = None,
    method: o.Method = None,
    evaluations: o.Evaluations = None,
    patches: o.Patches = None,
    imgsz: o.ImageSize = None,
    tile: o.Tile = None,
    tile_overlap: o.TileOverlap = None,
    seed: o.Seed = None,
    workers: o.Workers = None,
    device: o.Device = None,
    scheduler: o.Scheduler = None,
    trust: o.Trust = False,
    settings: o.SettingsFile = None,
    as_json: o.Json = False,
) -> None:
    """Show which of an old model's failures a new one fixes, and what it breaks instead.

    Example: probe audit last-week.pt best.pt data.yaml --out audited
    """
    flags = dict(locals())
    from probe_assets.workflows.audit import audit

    measure(
        lambda i: audit(i.models[0], i.models[1], i.data, out, i.context, failures or ()),
        [old, new],
        "search",
        flags,
    )


def gate(
    candidate: o.Model,
    baseline: o.Model,
    data: o.OptionalData = None,
    out: o.Out = Path("probe-gate"),
    failures: o.Failures = None,
    waivers: Annotated[
        Path | None, Option(metavar="FILE", help="Accepted failures; in a project, waivers.yaml.")
    ] = None,
    cases: o.Cases = None,
    cache: Annotated[
        Path | None, Option(metavar="DIR", help="Keep both models' measurements here, for reuse.")
    ] = None,
    split: o.Split = None,
    images: Annotated[
        int | None, Option(metavar="N", help="The most images to search and transform.")
    ] = None,
    faults: o.Faults = None,
    method: o.Method = None,
    evaluations: o.Evaluations = None,
    patches: o.Patches = None,
    imgsz: o.ImageSize = None,
    tile: o.Tile = None,
    tile_overlap: o.TileOverlap = None,
    seed: o.Seed = None,
    workers: o.Workers = None,
    device: o.Device = None,
    scheduler: o.Scheduler = None,
    trust: o.Trust = False,
    settings: o.SettingsFile = None,
    as_json: o.Json = False,
) -> None:
    """Exit 1 if a candidate is worse than the baseline, and 2 if that cannot be told.

    Example: probe gate best.pt last-week.pt data.yaml --out gated
    """
    flags = dict(locals())
    from probe_assets.pipeline.inputs import Inputs, gate_defaults
    from probe_assets.report.gate_sentences import how_to_settle
    from probe_assets.workflows.gate import gate

    def run(i: Inputs) -> dict[str, Any]:
        lineage, own_waivers = gate_defaults(i, baseline)
        new, old = i.models
        return gate(
            new,
            old,
            i.data,
            out,
            i.context,
            earlier=failures or (),
            waiver_file=waivers or own_waivers,
            lineage=lineage,
            cache=cache,
            case_data=i.cases(cases),
        )

    summary = measure(run, [candidate, baseline], "gate", flags)
    if summary["verdict"] == "inconclusive":
        raise ProbeError(out, "the gate is inconclusive", how_to_settle(summary))
    raise Exit(1 if summary["verdict"] == "failed" else 0)


def study(
    model: o.Model,
    data: o.OptionalData = None,
    out: o.Out = Path("probe-study"),
    also: Annotated[
        list[str] | None, Option(metavar="MODEL", help="Another model to study; repeatable.")
    ] = None,
    preset: Annotated[str | None, Option(metavar="P", help="quick (the default) or paper.")] = None,
    images: o.Images = None,
    runs: Annotated[int | None, Option(metavar="N", help="Seeded runs per image.")] = None,
    generations: Annotated[int | None, Option(metavar="N", help="Of 40 evaluations each.")] = None,
    imgsz: o.ImageSize = None,
    tile: o.Tile = None,
    tile_overlap: o.TileOverlap = None,
    seed: o.Seed = None,
    workers: o.Workers = None,
    device: o.Device = None,
    scheduler: o.Scheduler = None,
    trust: o.Trust = False,
    settings: o.SettingsFile = None,
    as_json: o.Json = False,
) -> None:
    """Repeat the PROBE paper's experiments: NSGA-II against random search.

    Example: probe study best.pt data.yaml --also last-week.pt --out studied
    """
    flags = dict(locals())
    from probe_assets.workflows.study import study_on_one_dataset

    measure(
        lambda i: study_on_one_dataset(i.models, i.data, out, i.context),
        [model, *(also or ())],
        "study",
        flags,
    )
