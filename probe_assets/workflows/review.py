"""`probe export` for a review tool: every failure of a result, the held-out ones too."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from probe_assets.catalogue.reading import Sources, read_findings, shown_at
from probe_assets.catalogue.review.failures import failure_item
from probe_assets.catalogue.review.item import Item
from probe_assets.catalogue.review.results import ReviewResult
from probe_assets.catalogue.review.writing import TOOLS, write_items
from probe_assets.core.errors import ProbeError
from probe_assets.core.progress import Progress
from probe_assets.core.verdicts import Thresholds
from probe_assets.datasets.dataset import Dataset, Sample
from probe_assets.datasets.splits import training_images, with_all_splits
from probe_assets.execution.context import Context
from probe_assets.storage.results import writing

__all__ = ["TOOLS", "review", "trainable_images"]


def review(
    catalogue: Path, data: Path | None, out: Path, tool: str, context: Context
) -> ReviewResult:
    rows = read_findings(catalogue)
    if not rows:
        raise ProbeError(catalogue, "holds no failure", "There is nothing to review.")
    sources = Sources(catalogue, data)
    present = [row for row in rows if sources.holds(row)]
    if not present:
        sources.sample_of(rows[0])  # Raises, and names the image.
    # A field case names its own dataset, and whether it may be learnt from is the project's affair.
    dataset = sources.dataset_of(next((row for row in present if "data" not in row), present[0]))
    trainable: set[str] = set()
    with suppress(ProbeError):  # It has no labelled training image.
        trainable = {sample.sha256 for sample in trainable_images(dataset, Progress())}
    thresholds = Thresholds(confidence=shown_at(catalogue))

    def painted() -> Iterator[tuple[Item, bytes]]:
        context.progress.start("Exporting", len(present))
        for number, row in enumerate(present, start=1):
            yield failure_item(
                number,
                row,
                sources.sample_of(row),
                sources.dataset_of(row).names,
                thresholds=thresholds,
                is_training_image="data" not in row and row["image_sha256"] in trainable,
            )
            context.progress.advance()

    gone = len(rows) - len(present)
    note = f"{gone} failures are on images that the dataset lacks, and are left out."
    with writing(out, "review", replace=context.replace) as writer:
        items = write_items(painted(), dataset.names, tool, writer.folder)
        barred = sum(not item.for_training for item in items)
        result = ReviewResult(
            format=tool, images=len(items), not_for_training=barred, notes=[note] if gone else []
        )
        return writer.record(result)


def trainable_images(dataset: Dataset, progress: Progress) -> list[Sample]:
    """As a retrain would choose them."""
    has_training_split = bool(dataset.in_split("train"))
    return training_images(dataset if has_training_split else with_all_splits(dataset, progress))
