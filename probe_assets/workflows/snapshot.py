"""Freeze a dataset, once it has passed its suites."""

import tempfile
from dataclasses import replace
from pathlib import Path

from probe_assets.analysis.guard import guard
from probe_assets.analysis.suites import snapshot_suites
from probe_assets.core.identity import digest
from probe_assets.datasets.dataset import Dataset
from probe_assets.datasets.leaks import FATAL_LEAKS
from probe_assets.datasets.merging import appended, following
from probe_assets.datasets.reader import read_dataset
from probe_assets.datasets.results import SnapshotResult
from probe_assets.datasets.snapshot import read_snapshot, write_snapshot
from probe_assets.datasets.splits import with_all_splits
from probe_assets.demo.scenes import render_dataset
from probe_assets.execution.context import Context
from probe_assets.settings.project import DatasetSettings
from probe_assets.storage.results import writing


def snapshot(
    source: DatasetSettings, out: Path, context: Context, previous: Path | None = None
) -> SnapshotResult:
    with tempfile.TemporaryDirectory(prefix="probe-scenes-") as scratch:
        data = Path(source.source or scratch).expanduser()
        if scenes := source.render:
            counts = {"train": scenes.train, "val": scenes.val, "test": scenes.test}
            render_dataset(
                data, counts, holders=scenes.holders, seed=scenes.seed, new_camera=scenes.new_camera
            )
        as_read = read_dataset(data, context.progress)
        earlier = read_snapshot(previous) if previous else None
        if earlier and source.appends:
            dataset = appended(earlier, as_read, f"appended-{out.name}", context.progress)
        else:
            dataset = with_all_splits(as_read, context.progress)
        if earlier:
            dataset = following(dataset, earlier, context.progress)
        dataset = replace(dataset, samples=tuple(s for s in dataset.samples if s.split))
        leak = next((p.as_error() for p in dataset.problems if p.code in FATAL_LEAKS), None)
        with writing(out, "snapshot", replace=context.replace) as writer:
            quality = guard(snapshot_suites(dataset), writer, out, context, explanation=leak)
            more = {"quality": quality, "source_sha256": source_digest(as_read)}
            return writer.record(write_snapshot(dataset, writer).model_copy(update=more))


def source_digest(dataset: Dataset) -> str:
    """Of all that a snapshot is made from: images, their names, splits and groups, and labels."""
    samples = [
        (s.name, s.sha256, s.split, s.group, *(a.tolist() for a in (s.truth, s.objects, s.crowds)))
        for s in dataset.samples
    ]
    return digest(sorted(dataset.names.items()), samples)
