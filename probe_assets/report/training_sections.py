"""How a version's training went."""

from pathlib import Path

import pandas as pd

from probe_assets.report import plots
from probe_assets.report.page import Section


def curves_section(folder: Path, title: str) -> list[Section]:
    """Only a version that Ultralytics trained has curves."""
    if not (folder / "curves.csv").exists():
        return []
    how = (
        "Losses are on the training images, and the shares on the validation images. Epoch 0 is "
        "the start, and the dotted line marks the weights that were kept, after any averaging."
    )
    return [Section(title, how, plots=[plots.training_curves(pd.read_csv(folder / "curves.csv"))])]
