"""The metamorphic paper's robustness, and mean average precision under its transformations."""

from itertools import chain

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from probe_assets.core.arrays import Floats
from probe_assets.evaluation.average_precision import Ranking
from probe_assets.evaluation.matching import FALSE
from probe_assets.metamorphic.job import CLEAN
from probe_assets.settings.measuring import MetamorphicSettings


def draw_robustness(trials: pd.DataFrame, settings: MetamorphicSettings, seed: int) -> Floats:
    """R for each draw of images, from the table: the detector is not run again."""
    per_image, rng = share_matching(trials).to_numpy(), np.random.default_rng(seed)
    too_few = len(per_image) <= settings.draw_size
    return np.array(
        [rng.choice(per_image, settings.draw_size, too_few).mean() for _ in range(settings.draws)]
    )


def average_precision(confidences: ArrayLike, hits: ArrayLike, objects: int) -> float:
    order = np.argsort(-np.asarray(confidences), kind="stable")
    taken = np.where(np.asarray(hits, dtype=bool)[order, None], 0, FALSE)
    ranking = Ranking(np.array([objects]), order * 0, np.asarray(confidences)[order], taken)
    return float(ranking.average_precisions()[0, 0])


def precision_table(ranked: pd.DataFrame) -> pd.DataFrame:
    """AP for each transformation, level and class that has an object."""
    key = ["transformation", "level", "class"]
    rows = [
        (*label, average_precision([*chain(*part["confidences"])], [*chain(*part["hits"])], count))
        for label, part in ranked.groupby(key, sort=False)
        if (count := int(part["objects"].sum()))
    ]
    return pd.DataFrame(rows, columns=[*key, "ap50"])


def summarise_precision(precision: pd.DataFrame) -> dict[str, object]:
    """mPC is mAP averaged over levels, then over transformations; rPC is mPC over clean mAP."""
    by_level = precision.groupby(["transformation", "level"], sort=False)["ap50"].mean()
    by_name = by_level.groupby("transformation", sort=False).mean()
    clean, under = float(by_name[CLEAN.name]), by_name.drop(CLEAN.name)
    return {
        "map50": clean,
        "mpc": float(under.mean()),
        "rpc": float(under.mean() / clean) if clean else None,
        "map50_by_transformation": under.to_dict(),
    }


def share_kept(objects: pd.DataFrame, by: list[str]) -> "pd.Series[float]":
    """The share of levels at which clean detections are kept; transformations weigh the same."""
    kept = objects.assign(kept=objects["levels_kept"] / objects["levels_in_frame"])
    return kept.groupby([*by, "transformation"])["kept"].mean().groupby(by).mean()


def share_matching(trials: pd.DataFrame) -> "pd.Series[float]":
    """Each image's C, averaged over the transformations."""
    shares = trials.groupby(["image", "group", "transformation"])["matches"].mean()
    return shares.groupby(["image", "group"]).mean()
