"""The page of `probe accuracy`."""

from collections.abc import Iterator, Mapping

import numpy as np
import pandas as pd
from matplotlib.figure import Figure as Drawing

from probe_assets.catalogue.failure import StoredRow
from probe_assets.core.arrays import CLASS, CONFIDENCE, Floats
from probe_assets.core.boxes import areas, pairwise_iou
from probe_assets.core.errors import printable
from probe_assets.core.phrases import percent
from probe_assets.core.verdicts import Thresholds
from probe_assets.datasets.snapshot import BOX_COLUMNS
from probe_assets.evaluation.accuracy import Figures
from probe_assets.evaluation.agreement import SAME_CONFIDENCE, SAME_IOU
from probe_assets.evaluation.errors import Confusion, Error, ErrorKind, find_errors
from probe_assets.evaluation.label_doubts import SUGGESTED_BOX, DoubtKind
from probe_assets.evaluation.predictions import ImagePredictions, Predictions
from probe_assets.evaluation.result import (
    ERROR_NAMES,
    FIGURE_NAMES,
    AccuracyResult,
    with_spread,
)
from probe_assets.report.briefing import Exhibit, Figure, interval_basis
from probe_assets.report.canvas import colour, panels, plot
from probe_assets.report.cards import Panel, boxed_picture
from probe_assets.report.page import PictureRow, Section, Shaded, Status, Table, write_page
from probe_assets.storage.results import ResultWriter

DOUBTS = "Doubtful labels"
_IN_A_ROW = 6
_CURVES_IN_A_PLOT, _PLOTS_IN_A_ROW = 7, 2
_CURVE_POINTS = 200
_MOST_CONFUSED = 15
_TOUCHING_IOU = 0.05
_LEGEND = "Dashed boxes are labels, and orange ones are what the model found."
_DOUBT_TITLES = {
    DoubtKind.MISSING: "A label may be missing",
    DoubtKind.CLASS: "The class may be wrong",
    DoubtKind.BOX: "The box may be out of place",
    DoubtKind.REPEATED: "The label may be repeated",
}


def write_accuracy_page(
    writer: ResultWriter,
    result: AccuracyResult,
    predictions: Predictions,
    thresholds: Thresholds,
    doubts: pd.DataFrame,
    changed: pd.DataFrame | None,
) -> None:
    images = {image.sample.name: image for image in predictions.confident(thresholds)}
    errors = _error_pictures(images)
    sections = [
        *_comparison(result, images, changed),
        *_thresholds(result),
        *_test_sets(result),
        _by_class(result, predictions, thresholds),
        _errors(result, errors),
        *_doubts(doubts, images),
    ]
    figures = [
        Figure(f"{value:.2f}", name, interval_basis(getattr(result, f"{key}_interval")))
        for key, name in FIGURE_NAMES.items()
        if (value := getattr(result, key)) is not None
    ]
    figures.append(
        Figure(str(result.false_detections), "false detections", f"on {result.images} images")
    )
    costliest = max(errors, key=lambda kind: result.errors[kind].map50_cost or 0, default=None)
    exhibit = None
    if costliest:
        exhibit = Exhibit(
            "The costliest errors",
            errors[costliest][:2],
            f"{ERROR_NAMES[costliest].capitalize()}: {result.errors[costliest].count}.",
            legend=_LEGEND,
        )
    write_page(writer, result, f"Accuracy of {result.model.name}", sections, figures, exhibit)


@plot
def precision_recall(predictions: Predictions, thresholds: Thresholds) -> Drawing:
    shown = [pair for pair in predictions.rankings.items() if pair[1].objects.any()]
    plots = -(-len(shown) // _CURVES_IN_A_PLOT)
    columns = min(plots, _PLOTS_IN_A_ROW)
    figure, sides = panels(columns, (5.5, 3.3), rows=-(-plots // columns))
    for index, (class_id, ranking) in enumerate(shown):
        axes, name = sides[index // _CURVES_IN_A_PLOT], predictions.classes.names[class_id]
        confidence, recall, precision = ranking.curve()
        corners = np.flatnonzero(np.diff(recall, prepend=0))
        corners = corners[::-1][:: len(corners) // _CURVE_POINTS + 1]
        axes.plot(recall[corners], precision[corners], color=colour(index), label=printable(name))
        shipped = np.flatnonzero(confidence >= thresholds.confidence_of(name))[-1:]
        axes.plot(recall[shipped], precision[shipped], "o", color=colour(index))
        axes.set(xlabel="recall", ylabel="precision", xlim=(0, 1.02), ylim=(0, 1.02))
        axes.legend(loc="lower left")
    for axes in sides[plots:]:
        axes.set_visible(False)
    return figure


def _figures_table(title: str, rows: Mapping[str, Figures], form: str = ".3f") -> Table:
    header = [title, "objects", *FIGURE_NAMES.values(), "false detections"]
    return Table(
        header,
        [
            [
                name,
                one.objects,
                *(with_spread(one, key, form) for key in FIGURE_NAMES),
                one.false_detections,
            ]
            for name, one in rows.items()
        ],
    )


def _by_class(result: AccuracyResult, predictions: Predictions, thresholds: Thresholds) -> Section:
    floor = result.model.preprocessing.get("confidence_floor")
    counted = f"above a confidence of {floor:g}" if floor else "that the model gives"
    how_to_read = (
        "Precision and recall count confident detections at an IoU of 0.5, and a dot marks them on "
        f"each curve. mAP is COCO's, of every detection {counted}. Brackets hold 95% intervals, "
        "by scene."
    )
    plots = [precision_recall(predictions, thresholds)] if result.objects else []
    return Section("By class", how_to_read, plots, [_figures_table("class", result.by_class)])


def _test_sets(result: AccuracyResult) -> Iterator[Section]:
    if sets := result.by_test_set:
        tables = [_figures_table("test set", sets)]
        if changes := {name: one.against.change for name, one in sets.items() if one.against}:
            tables.append(_figures_table("change on", changes, "+.3f"))
        yield Section("Test sets", "Each is measured on its own.", tables=tables)


def _comparison(
    result: AccuracyResult, images: Mapping[str, ImagePredictions], changed: pd.DataFrame | None
) -> Iterator[Section]:
    if not result.against or changed is None:
        return
    how_to_read = (
        "Each figure is this model's less the other's, with a paired interval. Two boxes agree if "
        f"they have one class, an IoU of {SAME_IOU} and confidences within {SAME_CONFIDENCE}. "
        f"changed_objects.parquet lists every object that is gained or lost. {_LEGEND}"
    )
    change = result.against.change
    pictures = [
        PictureRow(
            f"Objects {kind}: {len(rows)}",
            [
                _picture(
                    images[row["image"]],
                    _box(row),
                    f"was {row['old_verdict']}, now {row['new_verdict']}",
                )
                for row in rows.head(_IN_A_ROW).to_dict("records")
            ],
        )
        for kind, rows in changed.groupby("change", sort=False)
    ]
    tables = [_figures_table("change in", {"all classes": change, **change.by_class}, "+.3f")]
    yield Section(f"Against {result.against.model.name}", how_to_read, tables=tables, rows=pictures)


def _thresholds(result: AccuracyResult) -> Iterator[Section]:
    if not (target := result.target):
        return
    how_to_read = (
        f"Each confidence was chosen on validation scenes, to give a {target.measure} of at least "
        f"{target.share:g} on new scenes like them, with {target.certainty:.0%} certainty. Where "
        "that cannot be promised, the row gives the best promise that can. A class that is too "
        "rare needs more validation scenes, and one that is out of reach needs a better model."
    )
    header = [
        "class",
        "status",
        "confidence",
        "promised",
        "scenes",
        "test recall",
        "test precision",
    ]
    rows = [
        [
            name,
            Status(one.status.replace("_", " "), "good" if one.status == "promised" else "warning"),
            *(one.confidence, percent(one.promised), one.scenes),
            *map(percent, (one.test_recall, one.test_precision)),
        ]
        for name, one in result.thresholds.items()
    ]
    code = result.thresholds_yaml
    lines = ["Paste these lines into your settings, or into a project's params.yaml."] * bool(code)
    yield Section("Thresholds", how_to_read, tables=[Table(header, rows)], lines=lines, code=code)


def _errors(result: AccuracyResult, pictures: Mapping[ErrorKind, list[Panel]]) -> Section:
    how_to_read = (
        "Counts are of confident detections. A cost is what mAP50 would gain if that kind alone "
        f"were mended, so the costs do not add up. {_LEGEND}"
    )
    costs = [
        [ERROR_NAMES[kind], one.count, with_spread(one, "map50_cost")]
        for kind, one in result.errors.items()
    ]
    tables = [Table(["error", "count", "cost in mAP50"], costs)]
    tables += [_confusion(result.confusion)] if result.confusion else []
    rows = [PictureRow(ERROR_NAMES[kind].capitalize(), some) for kind, some in pictures.items()]
    return Section("Errors", how_to_read, tables=tables, rows=rows)


def _confusion(confusion: Confusion) -> Table:
    """Of many classes, those that are most often wrong."""
    counts, names = np.array(confusion.counts), [*confusion.classes, "nothing"]
    wrong = counts.sum(axis=0) + counts.sum(axis=1) - 2 * counts.diagonal()
    shown = [*sorted(np.argsort(-wrong[:-1], kind="stable")[:_MOST_CONFUSED]), -1]
    shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    rows = [
        [names[row], *(Shaded(str(counts[row, at]), shares[row, at]) for at in shown)]
        for row in shown
    ]
    return Table(["labelled ↓, found as →", *(names[at] for at in shown)], rows)


def _error_pictures(images: Mapping[str, ImagePredictions]) -> dict[ErrorKind, list[Panel]]:
    """The surest or largest of each kind, one a scene before any scene has a second."""
    found = [(image, error) for image in images.values() for error in find_errors(image)]
    found.sort(key=lambda pair: -_plainness(*pair))
    pictures = {}
    for kind in ErrorKind:
        own = [pair for pair in found if pair[1].kind is kind]
        turns = (
            pd.Series(groups := [image.sample.group for image, _ in own]).groupby(groups).cumcount()
        )
        if own:
            pictures[kind] = [
                _error_picture(*own[at]) for at in np.argsort(turns, kind="stable")[:_IN_A_ROW]
            ]
    return pictures


def _plainness(image: ImagePredictions, error: Error) -> float:
    if error.detection is None:
        return float(areas(image.truth)[error.label])
    return float(image.clean[error.detection, CONFIDENCE])


def _error_picture(image: ImagePredictions, error: Error) -> Panel:
    if error.detection is None:
        box = image.truth[error.label]
        return _picture(image, box, image.classes.names[int(box[CLASS])], found=image.clean[:0])
    box = image.clean[error.detection]
    title = f"{image.classes.names[int(box[CLASS])]} {box[CONFIDENCE]:.2f}"
    return _picture(image, box, title, found=box[None])


def _doubts(doubts: pd.DataFrame, images: Mapping[str, ImagePredictions]) -> Iterator[Section]:
    if doubts.empty:
        return
    how_to_read = (
        "Where the model is sure and the label differs, either may be at fault. These are the "
        f"first of the {len(doubts)} in label_doubts.parquet, each with its score. {_LEGEND}"
    )
    rows = [
        PictureRow(title, [_doubt_picture(images[row["image"]], row) for row in first])
        for kind, title in _DOUBT_TITLES.items()
        if (first := doubts[doubts["kind"] == kind].head(_IN_A_ROW).to_dict("records"))
    ]
    yield Section(DOUBTS, how_to_read, rows=rows)


def _doubt_picture(image: ImagePredictions, row: StoredRow) -> Panel:
    classes = dict.fromkeys(row[side] for side in ("labelled_class", "suggested_class"))
    title = f"{' → '.join(filter(pd.notna, classes))} {row['score']:.2f}"
    suggested = np.array([[row[edge] for edge in SUGGESTED_BOX]])
    return _picture(image, _box(row), title, found=suggested[np.isfinite(suggested[:, 0])])


def _box(row: StoredRow) -> Floats:
    return np.array([row[edge] for edge in BOX_COLUMNS])


def _picture(
    image: ImagePredictions, focus: Floats, title: str, found: Floats | None = None
) -> Panel:
    """With the labels that touch the focus and, unless `found` is given, the detections that do."""

    def touching(boxes: Floats) -> Floats:
        return np.asarray(boxes[pairwise_iou(boxes, focus[None])[:, 0] > _TOUCHING_IOU])

    return boxed_picture(
        image.sample.read_image(),
        title,
        image.sample.name,
        labels=touching(image.sample.truth),
        found=touching(image.clean) if found is None else found,
        focus=focus,
    )
