"""The sensor that takes checkpoints and frames which are dropped into `inbox/`."""

import json
from pathlib import Path

import dagster as dg

from probe_assets.core.identity import digest
from probe_assets.pipeline.orchestration.admission import Arrival, loose_images, refusal_of
from probe_assets.pipeline.orchestration.mirror import SENSOR_SECONDS
from probe_assets.pipeline.project import Project


def inbox_sensor(
    project: Project, checkpoints: dg.JobDefinition, frames: dg.JobDefinition
) -> dg.SensorDefinition:
    def request(path: Path, stamp: str) -> dg.RunRequest:
        job, op = (checkpoints, "admit") if path.suffix.lower() == ".pt" else (frames, "measure")
        config = dg.RunConfig({op: Arrival(file=str(path.relative_to(project.inbox)))})
        return dg.RunRequest(f"{path.name} {stamp}", config, job_name=job.name)

    @dg.sensor(
        jobs=[checkpoints, frames],
        minimum_interval_seconds=SENSOR_SECONDS,
        default_status=dg.DefaultSensorStatus.RUNNING,
    )
    def inbox(context: dg.SensorEvaluationContext) -> dg.SensorResult:
        """Takes a .pt file, images, a folder of them or a video, once it has stopped changing."""
        before, now, requests, refusals = json.loads(context.cursor or "{}"), {}, [], []
        for path, files in _arrivals(project.inbox).items():
            stamp = digest([(f.name, f.lstat().st_size, f.lstat().st_mtime_ns) for f in files])[:16]
            last_stamp, is_taken = before.get(path.name, (None, False))
            now[path.name] = stamp, stamp == last_stamp
            if stamp == last_stamp and not is_taken:
                requests.append(request(path, stamp))  # Even if refused: a failed run is seen.
            elif stamp == last_stamp and (refusal := refusal_of(path)):
                refusals.append(str(refusal))
        reason = None if requests else " ".join(refusals) or "Nothing new is in inbox/."
        return dg.SensorResult(requests, reason, json.dumps(now))

    return inbox


def _arrivals(inbox: Path) -> dict[Path, list[Path]]:
    """With each one's files. Images that lie in the inbox itself are one set of frames."""
    loose = loose_images(inbox)
    others = sorted({*inbox.glob("[!.]*")} - {*loose})
    found = {one: sorted(one.rglob("*")) if one.is_dir() else [one] for one in others}
    return {path: files for path, files in (found | {inbox: loose}).items() if files}
