"""Photographs from the field, relabelled so that the starter is wrong in a known way."""

import shutil

from probe_assets.demo.scenes import render_dataset

UNSEEN_SCREW = "0 0.03 0.04 0.04 0.05\n"
"""A label in a corner, where nothing is."""


def field_photographs(folder):
    """`right.jpg`; `missed.jpg`, with a label too many; `spurious.jpg`, with one too few."""
    scenes = render_dataset(folder / "scenes", {"test": 3}, holders=True, seed=9)
    for part in ("images", "labels"):
        (folder / part).mkdir()
        files = sorted((scenes.parent / "test" / part).iterdir())
        for file, name in zip(files, ("right", "missed", "spurious"), strict=True):
            file.rename(folder / part / f"{name}{file.suffix}")
    missed, spurious = (folder / "labels" / f"{name}.txt" for name in ("missed", "spurious"))
    missed.write_text(UNSEEN_SCREW + missed.read_text())
    spurious.write_text(spurious.read_text().partition("\n")[2])
    (folder / "data.yaml").write_text(scenes.read_text().replace("test/images", "images"))
    shutil.rmtree(scenes.parent)
    return folder
