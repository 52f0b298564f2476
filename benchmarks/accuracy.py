"""mAP and TIDE's costs beside the libraries that give them, and the time that an interval takes.

`pip install hotcoco faster-coco-eval` adds their rows.
"""

import contextlib
import io
import time
from importlib import import_module
from importlib.util import find_spec
from typing import Any

import numpy as np
from accuracy_inputs import DEFAULTS, parser_for, predictions_for

from probe_assets.core.arrays import CLASS, CONFIDENCE, Floats
from probe_assets.evaluation.accuracy import measure_accuracy
from probe_assets.evaluation.errors import error_costs
from probe_assets.evaluation.predictions import Predictions

LIBRARIES = {
    "pycocotools": ("pycocotools.coco", "pycocotools.cocoeval", "COCOeval"),
    "faster_coco_eval": ("faster_coco_eval", "faster_coco_eval", "COCOeval_faster"),
    "hotcoco": ("hotcoco", "hotcoco", "COCOeval"),
}
TIDE_NAMES = ("Cls", "Loc", "Both", "Dupe", "Bkg", "Miss")
RESAMPLES = 1000


def evaluation_by(library: str, predictions: Predictions) -> Any:
    def entry(image: int, box: Floats) -> dict[str, Any]:
        size = box[2:4] - box[:2]
        place = {"bbox": [*box[:2].tolist(), *size.tolist()], "area": float(size.prod())}
        return {"image_id": image, "category_id": int(box[CLASS]), **place}

    datasets, evaluations, name = LIBRARIES[library]
    labels = [entry(n, box) for n, image in enumerate(predictions) for box in image.truth]
    truth = import_module(datasets).COCO()
    truth.dataset = {
        "images": [
            {"id": n, "width": s.width, "height": s.height}
            for n, s in enumerate(predictions.samples)
        ],
        "categories": [{"id": one, "name": str(one)} for one in predictions.rankings],
        "annotations": [label | {"id": n, "iscrowd": 0} for n, label in enumerate(labels, start=1)],
    }
    truth.createIndex()
    found = [
        entry(n, box) | {"score": float(box[CONFIDENCE])}
        for n, image in enumerate(predictions)
        for box in image.clean
    ]
    evaluation = getattr(import_module(evaluations), name)(truth, truth.loadRes(found), "bbox")
    wanted = evaluation.params
    wanted.maxDets, wanted.areaRng, wanted.areaRngLbl = [3000], [[0, 1e10]], ["all"]
    evaluation.params = wanted
    return evaluation


def main() -> None:
    predictions = predictions_for(parser_for(__doc__, ["test"]).parse_args())
    start = time.process_time()
    own = measure_accuracy(predictions, DEFAULTS.verdicts)
    print(f"| code | mAP50 | mAP50-95 | CPU seconds for {RESAMPLES} resamples |")
    print("| --- | --- | --- | --- |")
    print(f"| probe | {own.map50:.6f} | {own.map50_95:.6f} | {time.process_time() - start:.1f} |")
    for library in filter(find_spec, LIBRARIES):
        with contextlib.redirect_stdout(io.StringIO()):
            evaluation = evaluation_by(library, predictions)
            start = time.process_time()  # None weights images, so each resample is evaluated anew.
            evaluation.evaluate()
            evaluation.accumulate()
        seconds = RESAMPLES * (time.process_time() - start)
        precisions = np.asarray(evaluation.eval["precision"])[..., 0, 0]
        means = np.nanmean(np.where(precisions < 0, np.nan, precisions), axis=(1, 2))
        print(f"| {library} | {means[0]:.6f} | {means.mean():.6f} | {seconds:.0f}, from one |")

    if find_spec("hotcoco"):
        evaluation = evaluation_by("hotcoco", predictions)
        evaluation.evaluate()
        theirs = evaluation.tide_errors()["delta_ap"]
        costs = error_costs(predictions, DEFAULTS.verdicts)
        print("\n| error | cost in mAP50 | by hotcoco |\n| --- | --- | --- |")
        for (kind, cost), name in zip(costs.items(), TIDE_NAMES, strict=True):
            print(f"| {kind} | {cost.map50_cost:.4f} | {theirs[name]:.4f} |")


if __name__ == "__main__":
    main()
