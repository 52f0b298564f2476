"""`probe mlflow`: a version's scores, training curves and pages, as one MLflow run."""

import importlib.util
import os
import time
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd

from probe_assets.core.errors import ProbeError, describe
from probe_assets.core.identity import digest
from probe_assets.core.offline import go_offline
from probe_assets.pipeline.project import PULL_OR_REPRO, VERSION_RESULTS, Project
from probe_assets.pipeline.scores import scores_of
from probe_assets.pipeline.status import project_status
from probe_assets.report.page import REPORT
from probe_assets.storage.results import Summary

if TYPE_CHECKING:
    from mlflow import MlflowClient

_URI = "MLFLOW_TRACKING_URI"
_CONTENT_TAG = "probe_results"


def log_version(root: Path, name: str, uri: str | None, experiment: str | None) -> Summary:
    project = Project.open(root)
    project.version(name)
    if not (uri := uri or os.environ.get(_URI)):
        remedy = f"Give it, or set {_URI}: a server's address, or sqlite:///mlflow.db."
        raise ProbeError("--uri", "is missing", remedy)
    if not importlib.util.find_spec("mlflow"):
        remedy = 'Install the `mlflow` extra: pip install ".[mlflow]".'
        raise ProbeError("probe mlflow", "MLflow is not installed", remedy)
    version = project_status(root)["versions"][name]
    if "version" not in version:
        raise ProbeError(project.model(name), "is not here yet", PULL_OR_REPRO)
    if version["stale"]:
        cause = f"`{name}` has stale results ({', '.join(version['stale'])})"
        raise ProbeError(root, cause, "Run `dvc repro`, so that they match its settings.")
    results = {
        kind: version[kind]
        for kind in ("version", *VERSION_RESULTS)
        if kind in version and "skipped" not in version[kind]
    }

    go_offline()
    os.environ.setdefault("MLFLOW_HTTP_REQUEST_MAX_RETRIES", "2")  # Its own seven take minutes.
    from mlflow import MlflowClient
    from mlflow.exceptions import MlflowException

    experiment = experiment or root.resolve().name
    try:
        run_id, is_new = _log_once(MlflowClient(uri), experiment, project, name, results)
    except MlflowException as error:
        remedy = "Check the address, and that its server is running."
        raise ProbeError("--uri", f"MLflow failed ({describe(error)})", remedy) from error
    return {"version": name, "experiment": experiment, "run_id": run_id, "is_new": is_new}


def _log_once(
    client: "MlflowClient", experiment: str, project: Project, name: str, results: Summary
) -> tuple[str, bool]:
    from mlflow.entities import Metric, Param

    found = client.get_experiment_by_name(experiment)
    experiment_id = found.experiment_id if found else client.create_experiment(experiment)
    content = digest(name, results)
    same = f"tags.{_CONTENT_TAG} = '{content}' and attributes.status = 'FINISHED'"
    if runs := client.search_runs([experiment_id], same):
        return runs[0].info.run_id, False

    tags = {_CONTENT_TAG: content, "sha256": results["version"].get("sha256")}
    tags["gate"] = results.get("gate", {}).get("verdict")
    tags = {key: value for key, value in tags.items() if value}
    run_id, status = (
        client.create_run(experiment_id, tags=tags, run_name=name).info.run_id,
        "FAILED",
    )
    try:
        now = int(time.time() * 1000)
        points = [*_scores(results), *_curves(project.model(name) / "curves.csv")]
        settings = project.version(name).model_dump(mode="json", exclude_unset=True)
        flat = pd.json_normalize(settings).iloc[0]
        client.log_batch(
            run_id,
            metrics=[Metric(key, value, now, step) for key, value, step in points],
            params=[Param(str(key), str(value)) for key, value in flat.items()],
        )
        for kind in results:
            if (page := project.result(kind, name) / REPORT).exists():
                client.log_artifact(run_id, str(page), kind)
        status = "FINISHED"
    finally:
        client.set_terminated(run_id, status)
    return run_id, True


def _scores(results: Summary) -> Iterator[tuple[str, float, int]]:
    for kind, summary in results.items():
        yield from ((f"{kind}/{key}", value, 0) for key, value in scores_of(summary).items())


def _curves(file: Path) -> Iterator[tuple[str, float, int]]:
    """Only a version that Ultralytics trained has them."""
    if file.exists():
        curves = pd.read_csv(file, index_col="epoch").drop(columns="kept")
        for column in curves:
            points = curves[column].dropna()
            for epoch, value in zip(points.index, points, strict=True):
                yield f"training/{column}", float(value), int(epoch)
