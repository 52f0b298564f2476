"""`probe count`: count a model's detections on held-out images."""

from pathlib import Path

from probe_assets.datasets.reader import read_dataset
from probe_assets.detectors.model import find_model
from probe_assets.evaluation.predictions import predict
from probe_assets.execution.context import Context
from probe_assets.report.page import write_page
from probe_assets.storage.records import Finding, Result
from probe_assets.workflows.command import Command, Stage, flags
from probe_assets.workflows.command.inputs import Data, Model


class CountResult(Result):
    kind: str = "count"
    detections: int

    def scores(self) -> dict[str, float | None]:
        return {"detections": self.detections}


def count(model: Model, data: Data, out: Path, context: Context) -> CountResult:
    dataset = read_dataset(data, context.progress)
    images = [sample for sample in dataset.samples if sample.split == "test"]
    with context.producing(out, "count") as (writer, engine):
        loaded = engine.load(find_model(model, context.settings.model), dataset.names)
        found = sum(len(one.clean) for one in predict(engine, loaded, images))
        finding = Finding(tone="good" if found else "bad", label="counted", sentence=f"{found}.")
        result = CountResult(detections=found, finding=finding)
        write_page(writer, result, "Detections", [])
        return writer.record(result)


COMMAND = Command(
    count,
    example="probe count best.pt data.yaml",
    settings=("model",),
    flags=flags.RUNNING,
    stage=Stage("The number of detections.", check="Does it detect anything?"),
)
