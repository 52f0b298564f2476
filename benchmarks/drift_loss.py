"""Why `probe drift` gives no figure for the loss of accuracy.

A line is fitted from the model's own measures to its true loss of mAP50-95, on the held-out images
under the product's faults. It is then tried on each fault that it was not fitted on, and on the
real shift.
"""

from dataclasses import replace

import numpy as np
from drift_beds import SETTINGS, THRESHOLDS, main, saved

from probe_assets.core.arrays import CONFIDENCE
from probe_assets.datasets.splits import pick
from probe_assets.detectors.model import find_model
from probe_assets.drift.causes import SCALE
from probe_assets.drift.painting import ladders, paint
from probe_assets.drift.views import predict_in_view, rate_boxes
from probe_assets.evaluation.accuracy import with_faint_detections
from probe_assets.evaluation.average_precision import mean_average_precision

IMAGES, RUNGS = 32, (4, 6)
MEASURES = ("confidence", "disagreement", "count")
FITS = (("confidence",), ("disagreement",), MEASURES)


def measured(bed, samples, truths):
    """mAP50-95 in points, then `MEASURES`."""
    plain, other = bed.predict(samples), predict_in_view(bed.engine, bed.model, samples)
    rated = [rate_boxes(*views, THRESHOLDS) for views in zip(plain, other, strict=True)]
    confident = np.vstack(plain.confident(THRESHOLDS).detections)
    return np.array(
        [
            100 * mean_average_precision(truths, plain.detections)[1],
            confident[:, CONFIDENCE].sum() / max(len(confident), 1),
            1 - np.concatenate([one.is_steady for one in rated]).mean(),
            np.log1p(len(confident) / len(samples)),
        ]
    )


def loss(bed, rng):
    faint = find_model(bed.weights, with_faint_detections(SETTINGS.model))
    bed.model = bed.engine.load(faint, bed.dataset.names)
    some = pick(bed.held_out, IMAGES, seed=0)
    truths, names, changes = [one.truth for one in some], [], []
    clean = measured(bed, some, truths)
    for name, amounts in ladders(bed.reference.measurer.side):
        for amount in amounts[[*RUNGS]] if name != SCALE else ():
            with saved(paint(one.read_image(), name, amount, None, rng) for one in some) as samples:
                samples = [replace(one, group=one.name) for one in samples]
                changes.append(measured(bed, samples, truths) - clean)
                names.append(name)
    old, new = (measured(bed, one, [s.truth for s in one]) for one in (bed.held_out, bed.shifted))
    changes, names, real = np.array(changes), np.array(names), new - old
    for fit in FITS:
        columns = [1 + MEASURES.index(measure) for measure in fit]

        def estimate(known, unknown, columns=columns):
            return unknown[..., columns] @ np.linalg.lstsq(known[:, columns], known[:, 0])[0]

        errors = np.concatenate(
            [
                estimate(changes[names != name], changes[names == name]) - changes[names == name, 0]
                for name in np.unique(names)
            ]
        )
        guess, margin = estimate(changes, real), 2 * np.sqrt(np.mean(errors**2))
        print(
            f"{'+'.join(fit)}: off by {abs(errors).mean():.1f} points on faults left out; on the "
            f"real shift {guess:.1f} ({guess - margin:.1f} to {guess + margin:.1f}), "
            f"truly {real[0]:.1f}"
        )


if __name__ == "__main__":
    main(__doc__, {"loss": loss})
