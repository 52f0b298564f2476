# Every key, with its default, is listed in probe-assets' docs/settings.md.
# Keep each top-level key, even when it is empty: dvc.yaml tracks them.
datasets: {}

versions: {}

archived: []

cases: []  # `probe cases add` lists them

frames: {}  # unlabelled, from new cameras: `probe add --frames`

test_sets: {}  # labelled, and each judged apart: `probe add --test-set`

seed: 0

model: {}

patch:
  radius: [8, 80]
  epsilon: 48

verdicts:
  confidence: 0.25
  iou: 0.5
  localization: 0.7

search:
  faults: [patch, everyday]
  images: 40

stability:
  images: 20

metamorphic:
  preset: paper
  images: 50

gate:
  baseline: none  # `probe promote` pins one; until then, each version's parent

study:
  enabled: false

# Where the work runs. No stage depends on this.
compute:
  device: cpu
