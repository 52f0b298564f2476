# The demo: three versions of a screw detector, on rendered laptops.
# docs/settings.md lists every key. The efforts here are small, to suit two cores.
datasets:
  basic: # screws and empty holes
    render: {train: 32, val: 8, test: 8, holders: false, seed: 1}
    follows: none
  enriched: # adds holders, and more clutter
    # The gate needs about 60 test scenes to rule out a loss of 0.05.
    render: {train: 96, val: 24, test: 64, holders: true, seed: 2}
    follows: none

versions:
  v1:
    dataset: basic
    parent: none
    weights: models/starter/weights.pt
    training: {epochs: 2, batch: 16, learning_rate: 0.0003}
  v2: # the enriched dataset
    dataset: enriched
    parent: none
    weights: models/starter/weights.pt
    training: {epochs: 2, batch: 16, learning_rate: 0.0003}
  v3: # v2, retrained on its own failures
    dataset: enriched
    parent: v2
    perturbations: {faults: [patch, everyday], images: 12, evaluations: 56}
    training: {epochs: 4, learning_rate: 0.0003, separation: 0}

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
  method: guided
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
