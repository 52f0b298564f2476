"""Which trainer a run gets."""

from pathlib import Path

from probe_assets.detectors.model import Model
from probe_assets.execution.context import Context
from probe_assets.storage.results import work_folder
from probe_assets.training.run import Trainer
from probe_assets.training.with_command import CommandTrainer


def choose_trainer(
    command: str | None, start: Model | None, out: Path, context: Context
) -> Trainer:
    """A start or a device that the trainer cannot use is refused now, and not after a search."""
    if command:
        return CommandTrainer(context, command)
    from probe_assets.detectors.torch_device import available
    from probe_assets.training.with_ultralytics import UltralyticsTrainer, trainable_network

    available(context.settings.compute.device)
    if start:
        trainable_network(start.path, context.settings.model)
    return UltralyticsTrainer(context, work_folder(out))
