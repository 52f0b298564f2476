"""Fields that the tables of every kind of job share."""

from probe_assets.core.arrays import CLASS, Detections, Floats
from probe_assets.core.boxes import pairwise_iou
from probe_assets.execution.unit import KnownObjects, Row

_NEAR_IOU = 0.2
_MOST_NEAR = 6


def box_fields(box: Floats) -> Row:
    return dict(zip(("x1", "y1", "x2", "y2"), box[:4].tolist(), strict=True))


def object_fields(tested: KnownObjects, row: int) -> Row:
    box = tested.truth[row]
    true_class = tested.classes.names[int(box[CLASS])]
    return {"object": int(tested.objects[row]), "true_class": true_class, **box_fields(box)}


def detections_near(tested: KnownObjects, detections: Detections, box: Floats) -> list[Row]:
    """What the model saw round a box, so that a report can draw it without the model."""
    near = detections[pairwise_iou(detections, box[None])[:, 0] > _NEAR_IOU][:_MOST_NEAR]
    return [
        {
            "xyxy": [round(edge, 2) for edge in xyxy],
            "confidence": round(confidence, 4),
            "class": tested.classes.names[int(class_id)],
        }
        for *xyxy, confidence, class_id in near.tolist()
    ]
