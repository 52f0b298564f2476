"""What a retrain makes of field cases, beside the same retrain without them. It can be resumed.

The cases are validation images that the model gets wrong, chosen by seed.
"""

import argparse
from pathlib import Path

import pandas as pd

from probe_assets.analysis.intervals import mean_interval
from probe_assets.cli.progress import TerminalProgress
from probe_assets.core.phrases import with_interval
from probe_assets.datasets.cases import Case, Cases, write_cases
from probe_assets.datasets.dataset import Dataset, Sample
from probe_assets.datasets.reader import read_dataset
from probe_assets.datasets.splits import pick
from probe_assets.detectors.model import find_model
from probe_assets.execution.context import Context
from probe_assets.execution.engine import Engine
from probe_assets.search.clean_failures import judge_clean_images
from probe_assets.settings.files import load_settings
from probe_assets.settings.root import Settings
from probe_assets.storage.results import writing
from probe_assets.workflows.retrain import retrain

DEFAULTS = Settings()
COLUMNS = (
    "model",
    "cases right",
    "their objects right",
    "other wrong validation images right",
    "their objects right",
    "test objects right",
)


def look(engine: Engine, weights: Path, dataset: Dataset) -> tuple[pd.DataFrame, set[str]]:
    """Every held-out object, and the images on which something is wrong or spurious."""
    samples = [*dataset.in_split("val"), *dataset.in_split("test")]
    model = engine.load(find_model(weights, DEFAULTS.model), dataset.names)
    objects, spurious = judge_clean_images(engine, model, samples, DEFAULTS.verdicts)
    objects["right"] = (objects["verdict"] == "correct").astype(float)
    return objects, {*objects.loc[objects["right"] == 0, "image"], *spurious["image"]}


def on(objects: pd.DataFrame, samples: list[Sample]) -> pd.DataFrame:
    return objects[objects["image"].isin([sample.name for sample in samples])]


def counted(samples: list[Sample], objects: pd.DataFrame, wrong: set[str]) -> list[str]:
    """The images that are wholly right, and their objects that are."""
    right = on(objects, samples)["right"]
    images = sum(sample.name not in wrong for sample in samples)
    return [f"{images} of {len(samples)}", f"{right.sum():.0f} of {len(right)}"]


def change(new: pd.DataFrame, old: pd.DataFrame) -> str:
    """Paired by object, and resampled by scene."""
    gains = new["right"] - old["right"]
    return with_interval(gains.mean(), mean_interval(gains, new["group"]), "+.3f")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path)
    parser.add_argument("data", type=Path)
    parser.add_argument("--cases", type=int, default=10)
    parser.add_argument("--epochs", type=int, default=4)
    parser.add_argument("--images", type=int, default=30, help="training images to search")
    parser.add_argument("--evaluations", type=int, default=64)
    parser.add_argument("--no-control", action="store_true", help="skip the retrain without cases")
    parser.add_argument("--workers", type=int)
    parser.add_argument("--out", type=Path, default=Path(".probe/benchmarks/cases"))
    options = parser.parse_args()
    out = options.out
    overrides = {
        f"retrain.{key}": vars(options)[key] for key in ("epochs", "images", "evaluations")
    }
    settings = load_settings(None, overrides | {"compute.workers": options.workers})

    with TerminalProgress() as progress:
        dataset = read_dataset(options.data, progress)
        with Engine(settings.compute, out / "units", progress) as engine:
            _, wrong = look(engine, options.model, dataset)
        failed = [sample for sample in dataset.in_split("val") if sample.name in wrong]
        if not failed:
            parser.error("the model is wrong on no validation image")
        cases = pick(failed, options.cases, DEFAULTS.seed)
        others = [sample for sample in failed if sample not in cases]
        with writing(out / "cases", "snapshot") as result:
            members = tuple(Case(sample, "", False, options.data) for sample in cases)
            write_cases(Cases(dataset.names, members), result)

        models = {"the parent": options.model}
        control: dict[str, list[Path]] = {} if options.no_control else {"without cases": []}
        for name, given in ({"with cases": [out / "cases"]} | control).items():
            folder = out / name.replace(" ", "-")
            if not folder.exists():
                retrain(
                    options.model, options.data, folder, Context(settings, progress, out), given
                )
            models[name] = folder / "weights.pt"
        with Engine(settings.compute, out / "units", progress) as engine:
            looks = {name: look(engine, weights, dataset) for name, weights in models.items()}

    tests = {name: on(objects, dataset.in_split("test")) for name, (objects, _) in looks.items()}
    rivals = ["the parent", *control]
    header = [*COLUMNS, *(f"change from {rival}" for rival in rivals)]
    print(f"| {' | '.join(header)} |", "| --- " * len(header) + "|", sep="\n")
    for name, (objects, wrong) in looks.items():
        test = tests[name]
        cells = [
            *counted(cases, objects, wrong),
            *counted(others, objects, wrong),
            f"{test['right'].sum():.0f} of {len(test)} ({test['right'].mean():.3f})",
            *(change(test, tests[rival]) for rival in rivals),
        ]
        print(f"| {name} | {' | '.join(cells)} |")


if __name__ == "__main__":
    main()
