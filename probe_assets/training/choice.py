"""Which trainer a run gets."""

from pathlib import Path

from probe_assets.execution.context import Context
from probe_assets.execution.engine import Engine
from probe_assets.storage.results import work_folder
from probe_assets.training.run import Trainer
from probe_assets.training.with_command import CommandTrainer


def choose_trainer(command: str | None, out: Path, engine: Engine, context: Context) -> Trainer:
    if command:
        return CommandTrainer(context, engine, command)
    from probe_assets.training.with_ultralytics import UltralyticsTrainer

    return UltralyticsTrainer(context, engine, work_folder(out))
