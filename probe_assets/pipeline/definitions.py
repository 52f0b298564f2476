"""What `dagster dev` loads: the project in the current folder."""

from pathlib import Path

from probe_assets.pipeline.orchestration import build_definitions

defs = build_definitions(Path.cwd())
