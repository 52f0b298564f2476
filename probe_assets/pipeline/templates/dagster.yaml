telemetry:
  enabled: false

# DVC locks the project while a stage runs.
concurrency:
  runs:
    max_concurrent_runs: 1
