"""Spread units over a pool, and keep each finished one so that a killed run can resume."""

import json
import math
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import BrokenExecutor, Future
from dataclasses import dataclass
from difflib import get_close_matches
from functools import cached_property
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path
from typing import Any, Self

from probe_assets.core.errors import ProbeError
from probe_assets.core.identity import digest
from probe_assets.core.progress import Progress
from probe_assets.core.text_files import name_key
from probe_assets.datasets.dataset import Sample
from probe_assets.detectors.base import batches
from probe_assets.detectors.class_map import ClassMap, match_classes
from probe_assets.detectors.model import Model
from probe_assets.execution import worker
from probe_assets.execution.pools import Pool, open_pool
from probe_assets.execution.running import Running
from probe_assets.execution.unit import Tables, Unit
from probe_assets.settings.model import ComputeSettings
from probe_assets.storage.records import ModelRecord
from probe_assets.storage.results import write_atomically

REVISION = 7
"""Raise this when a change to any job would change its result."""
_SHAPE_RESULTS = ("probe-assets", "ultralytics", "onnxruntime", "onnxruntime-gpu")


@dataclass(frozen=True)
class LoadedModel:
    """A model that a worker has opened, matched to one dataset's classes."""

    model: Model
    names: dict[int, str]
    classes: ClassMap
    preprocessing: dict[str, Any]
    has_gradients: bool = False
    images_at_once: int = 1

    def record(self) -> ModelRecord:
        floor = {"confidence_floor": self.model.settings.confidence_floor}
        return ModelRecord(
            name=self.model.name,
            sha256=self.model.sha256,
            classes=list(self.names.values()),
            preprocessing=floor | self.preprocessing,
        )


class Engine:
    def __init__(self, compute: ComputeSettings, cache: Path, progress: Progress) -> None:
        self.progress = progress
        self._compute, self._cache = compute, cache
        self._release = [REVISION, compute.device, *map(_installed, _SHAPE_RESULTS)]
        self._cards: dict[str, Any] = {}
        self._running = Running(progress)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if "_pool" in vars(self):
            self._pool.close(abandon_work=bool(self._running))
        self._running.close()

    def load(self, model: Model, dataset_names: dict[int, str]) -> LoadedModel:
        key = digest(self._release, model.key)
        card = self._cards.get(key) or self._kept(key)
        if card is None:
            # Asking every worker makes them all pay their start-up now, side by side.
            asked = [
                self._pool.submit(worker.describe_model, model, self._compute.device)
                for _ in range(self._pool.size)
            ]
            self._running.add(asked[0], f"opening {model.origin}")
            card = self._result(self._running.next_finished(self._pool))
        for note in card["notes"]:
            self.progress.note(f"{model.origin}: {note}")
        names = dict(card["names"])
        classes = match_classes(names, dataset_names, model.settings.classes, model.origin)
        if key not in self._cards:
            self._check_confidences(model, classes)
        self._cards[key] = card
        abilities = card["has_gradients"], card["images_at_once"]
        return LoadedModel(model, names, classes, card["preprocessing"], *abilities)

    def run(
        self,
        loaded: LoadedModel,
        units: Sequence[Unit],
        task: str,
        on_finished: Callable[[Sample, Tables], None] = lambda sample, tables: None,
    ) -> list[Tables]:
        """Results in the order of the units, whichever worker ran them and whenever."""
        keys = [self._key(loaded, unit) for unit in units]
        results: list[Any] = [self._kept(key) if key else None for key in keys]
        missing = [index for index, result in enumerate(results) if result is None]
        if not missing:
            return results
        if len(missing) < len(units):
            self.progress.note(f"{task}: {len(units) - len(missing)} finished units are reused.")
        self.progress.start(task, sum(units[index].job.cost() for index in missing))

        # Longest first, so that no core idles at the end; few in flight, so that memory is flat.
        missing.sort(key=lambda index: -units[index].job.cost())
        missing.insert(0, missing.pop())  # But the shortest gives the user an early result.
        at_once = min(loaded.images_at_once, math.ceil(len(missing) / self._pool.size))
        waiting = deque(batches(missing, at_once))
        submitted: dict[Future[list[Tables]], Sequence[int]] = {}
        while waiting or submitted:
            while waiting and len(submitted) < 2 * self._pool.size:
                indexes = waiting.popleft()
                submitted[self._submit(loaded, [units[index] for index in indexes])] = indexes
            future = self._running.next_finished(self._pool)
            for index, tables in zip(submitted.pop(future), self._result(future), strict=True):
                results[index] = self._keep(loaded.model, keys[index], tables)
                on_finished(units[index].sample, results[index])
        return results

    @cached_property
    def _pool(self) -> Pool:
        return open_pool(self._compute, self.progress)

    def _check_confidences(self, model: Model, classes: ClassMap) -> None:
        """A misspelt class would get the default. Another name may be that of a later version."""
        verdicts = model.settings.verdicts
        given = verdicts.confidence if isinstance(verdicts.confidence, dict) else {}
        left_out = {*map(name_key, classes.names.values())} - {*map(name_key, given)}
        for name in verdicts.unknown_classes(classes.names):
            cause = f"names `{name}`, which neither {model.origin} nor the dataset has"
            if near := get_close_matches(name, left_out, n=1):
                raise ProbeError("verdicts.confidence", cause, f"Is it `{near[0]}`?")
            self.progress.note(f"`verdicts.confidence` {cause}.")

    def _submit(self, loaded: LoadedModel, units: Sequence[Unit]) -> Future[list[Tables]]:
        contents = [unit.sample.read_bytes() for unit in units]
        steps_file = self._running.new_steps_file()
        arguments = self._compute.device, loaded.classes, units, contents, steps_file
        future = self._pool.submit(worker.run_units, loaded.model, *arguments)
        description = f"running {loaded.model.origin} on {units[0].sample.name}"
        self._running.add(future, description, sum(u.job.cost() for u in units), steps_file)
        return future

    def _key(self, loaded: LoadedModel, unit: Unit) -> str | None:
        if loaded.model.sha256 is None or not unit.job.is_repeatable():
            return None
        sample = unit.sample
        labels = sample.truth.tolist(), sample.objects.tolist(), sample.crowds.tolist()
        parts = loaded.model.key, repr(loaded.classes), sample.sha256, labels, repr(unit.job)
        return digest(self._release, *parts)

    def _kept(self, key: str) -> Any:
        try:
            return json.loads((self._cache / f"{key}.json").read_bytes())
        except (OSError, ValueError):
            return None

    def _keep(self, model: Model, key: str | None, tables: Tables) -> Any:
        """Returns the tables as a resumed run would read them."""
        content = json.dumps(tables)
        if key:
            self._keep_card(model)
            write_atomically(self._cache / f"{key}.json", content.encode())
        return json.loads(content)

    def _keep_card(self, model: Model) -> None:
        """Only beside a finished unit, so that input refused earlier leaves nothing behind."""
        key = digest(self._release, model.key)
        if not (path := self._cache / f"{key}.json").exists():
            write_atomically(path, json.dumps(self._cards[key]).encode())

    @staticmethod
    def _result(future: Future[Any]) -> Any:
        try:
            return future.result()
        except SystemExit as error:  # Raised here, it would pass for the command's own status.
            cause = f"your own code called sys.exit({error.code!r}) in a worker"
            raise ProbeError("probe", cause, "Make it return, or raise an exception.") from error
        except Exception as error:
            if isinstance(error, BrokenExecutor) or type(error).__name__ == "KilledWorker":
                remedy = "If memory ran out, lower --workers. Run again to resume."
                raise ProbeError("--workers", "a worker was killed", remedy) from error
            raise


def _installed(package: str) -> str | None:
    try:
        return version(package)
    except PackageNotFoundError:
        return None
