# The demo: a screw detector on rendered laptops has two children, one hardened and one adapted.
# docs/settings.md lists every key. The efforts here are small, to suit two cores.
datasets:
  enriched: # line 1: screws, empty holes and holders
    # The gate needs about 60 test scenes to rule out a loss of 0.05.
    render: {train: 96, val: 24, test: 64, seed: 2}
    follows: none

frames: # without labels
  line2: # a warmer lamp and a softer lens
    render: {train: 0, test: 40, seed: 3, new_camera: true}

test_sets: # other laptops under that camera, with labels; never trained on
  line2:
    render: {train: 0, test: 64, seed: 4, new_camera: true}

versions:
  v1: # the model on the line
    dataset: enriched
    parent: none
    weights: models/starter/weights.pt
  v2: # v1, retrained on its own failures
    dataset: enriched
    parent: v1
    perturbations: {images: 12, evaluations: 56}
    training: {epochs: 4, learning_rate: 0.0003}
  v3: # v1, adapted to line 2 from its frames alone
    dataset: enriched
    parent: v1
    frames: line2

cases: []

archived: []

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
  images: 8
  evaluations: 70
  draws: 2

stability:
  images: 3
  patches: 16

metamorphic:
  preset: paper
  images: 5
  levels: 2

gate:
  baseline: none
  images: 40
  draws: 1
  levels: 1

study:
  enabled: true
  images: 2
  transfer_images: 1
  runs: 2
  generations: 2
  population: 8

# Where the work runs. No stage depends on this.
compute:
  device: cpu
