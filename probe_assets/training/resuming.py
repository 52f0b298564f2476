"""What a training keeps after each epoch, so that a killed one ends with the same weights."""

import io
import random
from pathlib import Path
from typing import Any

import numpy as np
import torch
from pydantic import TypeAdapter

from probe_assets.storage.results import write_atomically
from probe_assets.training.curves import Checkpoint, best_of
from probe_assets.training.effort import Recipe

_CURVES = TypeAdapter(list[Checkpoint])


class Epochs:
    """Ultralytics' own `last.pt` lacks the live weights, and halves the optimiser's precision."""

    def __init__(self, folder: Path, recipe: Recipe) -> None:
        self._folder, self._record, self._recipe = folder, folder / "curves.json", recipe
        self.curves: list[Checkpoint] = []
        if self._record.exists():
            self.curves = _CURVES.validate_json(self._record.read_bytes())

    @property
    def finished(self) -> int:
        return self.curves[-1].epoch if self.curves else 0

    @property
    def kept(self) -> int:
        return best_of(self.curves, self._recipe).epoch

    def weights(self, epoch: int) -> Path:
        return self._folder / f"weights-{epoch}.pt"

    def add(self, row: Checkpoint, trainer: Any) -> None:
        """The record is written last, so it never names a file that is not whole."""
        state = {name: part.state_dict() for name, part in _parts(trainer).items()}
        content = io.BytesIO()
        torch.save(state | {"updates": trainer.ema.updates}, content)
        write_atomically(self._state(row.epoch), content.getvalue())
        self.curves.append(row)
        write_atomically(self._record, _CURVES.dump_json(self.curves))
        needed = {self._record, self._state(self.finished)}
        needed |= {self.weights(self.kept), self.weights(self.finished)}
        for file in set(self._folder.iterdir()) - needed:
            file.unlink()

    def restore(self, trainer: Any) -> None:
        state = torch.load(self._state(self.finished), map_location="cpu", weights_only=True)
        for name, part in _parts(trainer).items():
            part.load_state_dict(state[name])
        trainer.ema.updates, trainer.start_epoch = state["updates"], self.finished
        trainer.scheduler.last_epoch = self.finished - 1
        if hasattr(criterion := trainer.model.criterion, "update"):
            for _ in range(self.finished):
                criterion.update()

    def _state(self, epoch: int) -> Path:
        return self._folder / f"state-{epoch}.pt"


def reseed_loader(loader: Any, seed: int) -> None:
    """An epoch's order and augmentation then owe nothing to the epochs before it."""
    for reseed in (random.seed, np.random.seed, torch.manual_seed, loader.generator.manual_seed):
        reseed(seed)
    loader.reset()


def _parts(trainer: Any) -> dict[str, Any]:
    return {"network": trainer.model, "average": trainer.ema.ema, "optimizer": trainer.optimizer}
