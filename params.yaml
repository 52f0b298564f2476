# The demo: three versions of a screw detector, on rendered laptops.
# docs/settings.md lists every key. The efforts here are small, to suit two cores.
datasets:
  basic: # screws and empty holes
    render: {train: 32, test: 16, holders: false, seed: 1}
    follows: none
  enriched: # adds holders, and more clutter
    render: {train: 128, test: 16, holders: true, seed: 2}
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
    perturbations: {faults: [patch, everyday], images: 20, evaluations: 96}
    training: {epochs: 4, separation: 0}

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
  images: 10
  evaluations: 128

stability:
  images: 4
  patches: 24

metamorphic:
  preset: paper
  images: 4
  levels: 3

gate:
  baseline: none
  images: 10
  evaluations: 128

study:
  enabled: true
  images: 2
  transfer_images: 1
  runs: 2
  generations: 4
  population: 8

# Where the work runs. No stage depends on this.
compute:
  device: cpu
