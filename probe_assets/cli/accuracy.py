"""The command that measures a model on untouched images."""

from pathlib import Path

from probe_assets.cli import options as o
from probe_assets.cli.running import measure


def accuracy(
    model: o.Model,
    data: o.OptionalData = None,
    out: o.Out = Path("probe-accuracy"),
    split: o.Split = None,
    imgsz: o.ImageSize = None,
    tile: o.Tile = None,
    tile_overlap: o.TileOverlap = None,
    workers: o.Workers = None,
    device: o.Device = None,
    scheduler: o.Scheduler = None,
    trust: o.Trust = False,
    settings: o.SettingsFile = None,
    as_json: o.Json = False,
) -> None:
    """Measure precision, recall, mAP50 and mAP50-95, by class, on a whole split.

    Example: probe accuracy best.pt data.yaml --out measured
    """
    flags = dict(locals()) | {"split": None}
    from probe_assets.workflows.accuracy import accuracy

    measure(
        lambda i: accuracy(i.models[0], i.data, out, i.context, split), [model], "accuracy", flags
    )
