import mlflow
import pandas as pd
import pytest

from probe_assets import ProbeError, log_to_mlflow
from probe_assets.storage.results import read_result
from tests import support


def test_a_version_is_logged_once_with_its_scores_curves_and_pages(
    project, probe, tmp_path, monkeypatch
):
    monkeypatch.chdir(project)
    monkeypatch.delenv("MLFLOW_TRACKING_URI", raising=False)
    assert "--uri: is missing" in probe("mlflow", "v2")[2]
    uri = f"sqlite:///{tmp_path}/mlflow.db"
    status, out, errors = probe("mlflow", "v2", "--uri", uri)
    assert status == 0, errors
    again = log_to_mlflow("v2", uri=uri)
    assert not again["is_new"] and again["run_id"] in out

    client = mlflow.MlflowClient(uri)
    (run,) = client.search_runs([client.get_experiment_by_name("my project").experiment_id])
    search, audit = (read_result(project / "results" / kind / "v2") for kind in ("search", "audit"))
    assert run.data.metrics["search/robustness"] == search["robustness"]
    assert (
        run.data.metrics["search/robustness_sticker"] == search["by_fault"]["sticker"]["robustness"]
    )
    assert run.data.metrics["audit/gain"] == audit["fresh_search"]["gain"]
    assert (run.info.run_name, run.data.params["training.epochs"]) == ("v2", "1")
    curve = pd.read_csv("models/v2/curves.csv", index_col="epoch")["box_loss"].dropna()
    points = client.get_metric_history(run.info.run_id, "training/box_loss")
    assert len(points) and {one.step: one.value for one in points} == curve.to_dict()
    page = client.download_artifacts(run.info.run_id, "search/report.html", str(tmp_path))
    assert (tmp_path / page).read_bytes() == (
        project / "results/search/v2/report.html"
    ).read_bytes()

    assert run.info.artifact_uri.startswith((project / "mlruns").as_uri())
    assert mlflow.get_tracking_uri() != uri
    assert "mlruns" not in support.run("git", "status", "--short", cwd=project).stdout

    params = project / "params.yaml"
    params.write_text(params.read_text().replace("batch: 4\n", "batch: 2\n"))
    with pytest.raises(ProbeError, match="stale results"):
        log_to_mlflow("v2", uri=uri)
