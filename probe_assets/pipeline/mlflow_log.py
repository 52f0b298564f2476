"""`probe mlflow`: a version's scores, training curves and pages, as one MLflow run."""

import importlib.util
import os
import time
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd

from probe_assets.core.errors import ProbeError, describe
from probe_assets.core.identity import digest
from probe_assets.core.offline import go_offline
from probe_assets.pipeline.graph import read_stages
from probe_assets.pipeline.project import PULL_OR_REPRO, Project
from probe_assets.pipeline.results import typed_result
from probe_assets.report.page import REPORT
from probe_assets.settings.project import CURVES
from probe_assets.storage.records import Result, Skipped
from probe_assets.storage.results import stored_kind

if TYPE_CHECKING:
    from mlflow import MlflowClient

_URI = "MLFLOW_TRACKING_URI"
_CONTENT_TAG = "probe_results"


class LoggedRun(Result):
    kind: str = "mlflow"
    version: str
    experiment: str
    run_id: str
    is_new: bool

    def headline(self) -> list[str]:
        verb = "is logged" if self.is_new else "was logged already"
        return [f"{self.version} {verb}, as run {self.run_id} of `{self.experiment}`."]


def log_version(root: Path, name: str, uri: str | None, experiment: str | None) -> LoggedRun:
    project = Project.open(root).up_to_date()
    project.version(name)
    if not (uri := uri or os.environ.get(_URI)):
        remedy = f"Give it, or set {_URI}: a server's address, or sqlite:///mlflow.db."
        raise ProbeError("--uri", "is missing", remedy)
    if not importlib.util.find_spec("mlflow"):
        remedy = 'Install the `mlflow` extra: pip install ".[mlflow]".'
        raise ProbeError("probe mlflow", "MLflow is not installed", remedy)
    if not stored_kind(project.model(name)):
        raise ProbeError(project.model(name), "is not here yet", PULL_OR_REPRO)
    stages = [one for one in read_stages(project, check=True) if one.version == name]
    if stale := [one.name for one in stages if one.is_stale]:
        cause = f"`{name}` has stale results ({', '.join(stale)})"
        raise ProbeError(root, cause, "Run `dvc repro`, so that they match its settings.")
    stored = {one.out: typed_result(one.out) for one in stages}
    results = {out: one for out, one in stored.items() if not isinstance(one, Skipped)}

    go_offline()
    os.environ.setdefault("MLFLOW_HTTP_REQUEST_MAX_RETRIES", "2")  # Its own seven take minutes.
    import mlflow

    experiment = experiment or root.resolve().name
    # Up to 3.6, MLflow sends artifacts to the global address, and not to the client's.
    earlier = mlflow.get_tracking_uri()
    mlflow.set_tracking_uri(uri)
    try:
        run_id, is_new = _log_once(mlflow.MlflowClient(uri), experiment, project, name, results)
    except mlflow.MlflowException as error:
        remedy = "Check the address, and that its server is running."
        raise ProbeError("--uri", f"MLflow failed ({describe(error)})", remedy) from error
    finally:
        mlflow.set_tracking_uri(earlier)
    return LoggedRun(version=name, experiment=experiment, run_id=run_id, is_new=is_new)


def _log_once(
    client: "MlflowClient",
    experiment: str,
    project: Project,
    name: str,
    results: Mapping[Path, Result],
) -> tuple[str, bool]:
    from mlflow.entities import Metric, Param

    found = client.get_experiment_by_name(experiment)
    # A local database has no place for files, and would put them wherever this is run.
    is_local = str(client.tracking_uri).startswith("sqlite:")
    pages = (project.root.resolve() / "mlruns").as_uri() if is_local else None
    experiment_id = found.experiment_id if found else client.create_experiment(experiment, pages)
    dumps = {one.kind: one.dump() for one in results.values()}
    content = digest(name, dumps)
    same = f"tags.{_CONTENT_TAG} = '{content}' and attributes.status = 'FINISHED'"
    if runs := client.search_runs([experiment_id], same):
        return runs[0].info.run_id, False

    verdict = dumps.get("gate", {}).get("verdict")
    tags = {_CONTENT_TAG: content, "sha256": dumps["version"].get("sha256"), "gate": verdict}
    tags = {key: value for key, value in tags.items() if value}
    run_id = client.create_run(experiment_id, tags=tags, run_name=name).info.run_id
    status = "FAILED"
    try:
        now = int(time.time() * 1000)
        points = [*_scores(results.values()), *_curves(project.model(name) / CURVES)]
        settings = project.version(name).model_dump(mode="json", exclude_unset=True)
        flat = pd.json_normalize(settings).iloc[0]
        client.log_batch(
            run_id,
            metrics=[Metric(key, value, now, step) for key, value, step in points],
            params=[Param(str(key), str(value)) for key, value in flat.items()],
        )
        for folder, result in results.items():
            for page in folder.rglob(REPORT):
                client.log_artifact(
                    run_id, str(page), str(result.kind / page.parent.relative_to(folder))
                )
        status = "FINISHED"
    finally:
        client.set_terminated(run_id, status)
    return run_id, True


def _scores(results: Iterable[Result]) -> Iterator[tuple[str, float, int]]:
    for result in results:
        scores = result.scores().items()
        yield from (
            (f"{result.kind}/{key}", value, 0) for key, value in scores if value is not None
        )


def _curves(file: Path) -> Iterator[tuple[str, float, int]]:
    """Only a version that Ultralytics trained has them."""
    if file.exists():
        curves = pd.read_csv(file, index_col="epoch").drop(columns="kept")
        for column in curves:
            points = curves[column].dropna()
            for epoch, value in zip(points.index, points, strict=True):
                yield f"training/{column}", float(value), int(epoch)
