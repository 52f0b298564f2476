"""The arguments and the one pass of the model that the benchmarks of accuracy share."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from probe_assets.cli.progress import TerminalProgress
from probe_assets.datasets.reader import read_dataset
from probe_assets.detectors.model import find_model
from probe_assets.evaluation.accuracy import with_faint_detections
from probe_assets.evaluation.predictions import Predictions, predict
from probe_assets.execution.engine import Engine
from probe_assets.settings.root import Settings

DEFAULTS = Settings()


def parser_for(description: str | None, splits: list[str]) -> ArgumentParser:
    parser = ArgumentParser(description=description)
    parser.add_argument("model")
    parser.add_argument("data", type=Path)
    parser.add_argument("--splits", nargs="+", default=splits)
    parser.add_argument("--cache", type=Path, default=Path(".probe/benchmarks"))
    return parser


def predictions_for(options: Namespace) -> Predictions:
    progress = TerminalProgress()
    with progress, Engine(DEFAULTS.compute, options.cache, progress) as engine:
        dataset = read_dataset(options.data, progress)
        model = find_model(options.model, with_faint_detections(DEFAULTS.model))
        samples = [sample for split in options.splits for sample in dataset.in_split(split)]
        return predict(engine, engine.load(model, dataset.names), samples)
