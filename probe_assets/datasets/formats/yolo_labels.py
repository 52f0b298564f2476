"""The lines of a YOLO label file."""

import re
from pathlib import Path

from probe_assets.core import limits
from probe_assets.core.errors import ProbeError
from probe_assets.core.text_files import name_key, read_text
from probe_assets.datasets.formats.values import around_points, parse_number, parse_whole
from probe_assets.datasets.listing import Corners, Labels, RawBox, refuse_too_many

_LAYOUT = "Write `class x_centre y_centre width height`, each as a share of the image, 0 to 1."
_JUST_OUTSIDE = 0.1
_CLEARLY_PIXELS = 2.0
_TRACKED = re.compile(r"\d+(?: [01](?:\.\d+)?){5} ([1-9]\d*)")
"""What Ultralytics saves when it tracks: a class, a box, a confidence and a track id."""


class LabelParser:
    def __init__(self, names: dict[int, str], *, keypoints: bool = False) -> None:
        self.names = names
        self._ids = {name_key(name): class_id for class_id, name in names.items()}
        self._keypoints = keypoints

    def read(self, path: Path) -> Labels:
        unread = Labels(path)
        with unread.problems.collecting("bad_label"):
            lines = map(str.strip, read_text(path, limits.LABEL_FILE_BYTES).split("\n"))
            rows = [(n, row) for n, row in enumerate(lines, 1) if row and row[0] != "#"]
            return self.parse(rows, path)
        return unread

    def parse(self, rows: list[tuple[int, str]], path: Path) -> Labels:
        """`rows` come with their line numbers."""
        refuse_too_many(len(rows), path)
        labels, longer_lines = Labels(path, normalised=True), []
        track_ids = [None if self._keypoints else _TRACKED.fullmatch(row) for _, row in rows]
        is_tracked = all(track_ids) and any(found[1] != "1" for found in track_ids if found)
        for position, (number, row) in enumerate(rows):
            with labels.problems.collecting("bad_label", number):
                label, values = self._fields(row, path)
                shape = values[:4] if is_tracked else self._without_score(values)
                xyxy = self._corners(shape, path)
                labels.boxes.append(RawBox(self._class_name(label, path), xyxy, position, number))
                longer_lines += [number] * (shape != values)
        if longer_lines:
            cause = "has a last column that is not used: a confidence, a track id or an angle"
            remedy = "Review predictions before you trust them; give turned boxes as corners."
            labels.warn("predicted_label", cause, remedy, longer_lines[0])
        elif rows and all(track_ids):
            cause = "is read as triangles, but may hold boxes with a confidence and track id 1"
            labels.warn("predicted_label", cause, "If so, remove those two.", rows[0][0])
        return labels

    def _fields(self, row: str, path: Path) -> tuple[str, list[float]]:
        row = row.split(" #")[0].strip(" ,;")
        fields = re.split(r",?[\s;]+", row)
        if len(fields) < 5:
            fields = re.split(r"\s*,\s*|[\s;]+", row)
        fields = [field.strip("\"'") for field in fields]
        # A class may be given by a name of several words, some of them numbers.
        counts = range(2, min(len(fields) - 4, 8) + 1)
        words = max((n for n in counts if name_key(" ".join(fields[:n])) in self._ids), default=1)
        values = []
        for field in fields[words:]:
            if (value := parse_number(field)) is None:
                raise ProbeError(path, f"{field[:40]!r} is not a number", _LAYOUT)
            values.append(value)
        return " ".join(fields[:words]), values

    def _class_name(self, label: str, path: Path) -> str:
        class_id = parse_whole(label)
        if class_id is None:
            class_id = self._ids.get(name_key(label))
        if class_id is None or class_id not in self.names:
            cause = f"class {label[:40]!r} is not among the dataset's {len(self.names)} names"
            raise ProbeError(path, cause, "Correct it (ids start at 0), or add it to the names.")
        return self.names[class_id]

    def _without_score(self, values: list[float]) -> list[float]:
        """A box or a polygon has an even count. Keypoints may add three numbers each."""
        could_be_pose = len(values) % 3 == 1 or (self._keypoints and len(values) > 5)
        return values[:-1] if len(values) > 4 and len(values) % 2 and not could_be_pose else values

    def _corners(self, values: list[float], path: Path) -> Corners | None:
        is_box = len(values) == 4 or (len(values) > 5 and (self._keypoints or _is_pose(values)))
        if not is_box and (len(values) < 6 or len(values) % 2):
            cause = f"{len(values)} numbers after the class make neither a box nor a polygon"
            raise ProbeError(path, cause, _LAYOUT)
        geometry = values[:4] if is_box else values
        if max(geometry) >= _CLEARLY_PIXELS:
            remedy = "Divide x values by the image's width, and y values by its height."
            raise ProbeError(path, f"{max(geometry):g} looks like pixels, not 0 to 1", remedy)
        worst = max(geometry, key=lambda value: abs(value - 0.5))
        if not -_JUST_OUTSIDE <= worst <= 1 + _JUST_OUTSIDE:
            raise ProbeError(path, f"{worst:g} is far outside 0 to 1", _LAYOUT)
        if not is_box:
            return around_points(values)
        x, y, width, height = geometry
        return x - width / 2, y - height / 2, x + width / 2, y + height / 2


def _is_pose(values: list[float]) -> bool:
    """Without `kpt_shape`, keypoints are known by their visibility of 0, 1 or 2."""
    visibilities = set(values[6::3])
    return len(values) % 3 == 1 and 2 in visibilities and visibilities <= {0, 1, 2}
