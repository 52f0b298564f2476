# The loop. It follows params.yaml, and needs no editing. `probe upgrade` writes these stages
# again for a new release, and keeps your own stages and comments.
# A dataset's source and a version's `weights` are copied in once, and are not dependencies:
# new images get a new key and a new checkpoint a new name, so that history stays as it was.
# Likewise only a version's own settings retrain it; the project-wide ones just measure it again.
stages:
  placeholders:
    desc: What `none` stands for, since a stage cannot leave a dependency out.
    cmd: probe stage placeholders --revision 1
    outs:
      - data/snapshots/none
      - models/none
      - results/audit/none
      - data/frames/none
      - data/test_sets/none

  snapshot:
    foreach: ${datasets}
    do:
      desc: The dataset, validated and frozen.
      cmd: probe stage snapshot ${key} --revision 1
      deps:
        - data/snapshots/${item.follows}
      params:
        - datasets.${key}
      outs:
        - data/snapshots/${key}

  frames:
    foreach: ${frames}
    do:
      desc: A camera's frames, without labels, frozen.
      cmd: probe stage frames ${key} --revision 1
      params:
        - frames.${key}
      outs:
        - data/frames/${key}

  test_set:
    foreach: ${test_sets}
    do:
      desc: Labelled images that are judged apart, frozen.
      cmd: probe stage test_set ${key} --revision 1
      params:
        - test_sets.${key}
      outs:
        - data/test_sets/${key}

  perturbations:
    foreach: ${versions}
    do:
      desc: The parent's failures on training images, for this version to learn from.
      cmd: probe stage perturbations ${key} --revision 1
      deps:
        - data/snapshots/${item.dataset}
        - models/${item.parent}
      params:
        - versions.${key}
      outs:
        - results/perturbations/${key}

  model:
    foreach: ${versions}
    do:
      desc: The version's weights, imported, trained, or retrained on its parent's failures.
      cmd: probe stage model ${key} --revision 1
      deps:
        - data/snapshots/${item.dataset}
        - models/${item.parent}
        - results/perturbations/${key}
      params:
        - versions.${key}
      outs:
        - models/${key}

  accuracy:
    foreach: ${versions}
    do:
      desc: Accuracy on held-out images, with its errors by kind and doubtful labels.
      cmd: probe stage accuracy ${key} --revision 2
      deps:
        - data/snapshots/${item.dataset}
        - data/test_sets
        - models/${key}
      params: [seed, model, verdicts, test_sets]
      outs:
        - results/accuracy/${key}

  audit:
    foreach: ${versions}
    do:
      desc: Which of its parent's failures a version fixes, and what it breaks instead.
      cmd: probe stage audit ${key} --revision 2
      deps:
        - data/snapshots/${item.dataset}
        - data/test_sets
        - models/${item.parent}
        - models/${key}
        - results/audit/${item.parent}
        - results/perturbations/${key}
        - results/search/${key}
      params: [seed, search, patch, verdicts, model, cases, test_sets]
      outs:
        - results/audit/${key}

  drift:
    foreach: ${versions}
    do:
      desc: How the newest frames differ from the held-out images, and which to label.
      cmd: probe stage drift ${key} --revision 2
      deps:
        - data/frames
        - data/snapshots/${item.dataset}
        - models/${key}
      params: [seed, model, verdicts, frames, archived]
      outs:
        - results/drift/${key}

  gate:
    foreach: ${versions}
    do:
      desc: Whether the version may replace its baseline, and what it lost.
      cmd: probe stage gate ${key} --revision 2
      deps:
        - data/snapshots/${item.dataset}
        - data/test_sets
        - models/${gate.baseline}
        - models/${key}
        - results/audit/${gate.baseline}
        - results/audit/${key}
        - waivers.yaml
      params: [seed, gate, metamorphic, patch, verdicts, model, search, cases, test_sets]
      outs:
        - results/gate/${key}

  metamorphic:
    foreach: ${versions}
    do:
      desc: How its detections hold when the frame is turned, tilted, blurred or darkened.
      cmd: probe stage metamorphic ${key} --revision 2
      deps:
        - data/snapshots/${item.dataset}
        - models/${key}
      params: [seed, metamorphic, verdicts, model]
      outs:
        - results/metamorphic/${key}

  search:
    foreach: ${versions}
    do:
      desc: The failure catalogue and robustness score, on held-out images.
      cmd: probe stage search ${key} --revision 2
      deps:
        - data/snapshots/${item.dataset}
        - models/${key}
      params: [seed, search, patch, verdicts, model]
      outs:
        - results/search/${key}

  stability:
    foreach: ${versions}
    do:
      desc: Drift of confidence and localisation under patches that cause no failure.
      cmd: probe stage stability ${key} --revision 2
      deps:
        - data/snapshots/${item.dataset}
        - models/${key}
      params: [seed, model, patch, verdicts, stability]
      outs:
        - results/stability/${key}

  cases:
    desc: The field cases, and each one's state on every version.
    cmd: probe stage cases --revision 2
    deps: [models]
    params: [cases, versions, archived, model, verdicts]
    outs:
      - results/cases

  transfer:
    desc: Every version's failures, replayed on every version.
    cmd: probe stage transfer --revision 2
    deps:
      - models
      - results/search
    params: [versions, archived, model, verdicts]
    outs:
      - results/transfer

  study:
    desc: The PROBE paper's tables, NSGA-II against random search.
    cmd: probe stage study --revision 2
    deps:
      - data/snapshots
      - models
    params: [versions, archived, seed, model, patch, verdicts, stability, study]
    outs:
      - results/study

  report:
    desc: One page for the whole project.
    cmd: probe stage report --revision 2
    deps:
      - results/accuracy
      - results/audit
      - results/cases
      - results/drift
      - results/gate
      - results/metamorphic
      - results/search
      - results/stability
      - results/study
      - results/transfer
    params: [versions, archived]
    outs:
      - results/report
    metrics:
      - results/metrics.json:
          cache: false
    plots:
      - results/robustness.csv:
          cache: false
          template: bar_horizontal
          x: robustness
          y: version

plots:
  - results/report/hold_curves.svg
  - results/report/curves.csv:
      title: The newest training, on validation images
      x: epoch
      y: [clean_share, hold_rate, map50_95]
