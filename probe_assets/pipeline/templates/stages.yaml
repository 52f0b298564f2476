# The loop. It follows the `datasets` and `versions` of params.yaml, and needs no editing.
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
      desc: Precision, recall and mAP, by class, on all the held-out images.
      cmd: probe stage accuracy ${key} --revision 1
      deps:
        - data/snapshots/${item.dataset}
        - models/${key}
      params: [model, verdicts]
      outs:
        - results/accuracy/${key}

  search:
    foreach: ${versions}
    do:
      desc: The failure catalogue and robustness score, on held-out images.
      cmd: probe stage search ${key} --revision 1
      deps:
        - data/snapshots/${item.dataset}
        - models/${key}
      params: [seed, model, patch, verdicts, search]
      outs:
        - results/search/${key}

  stability:
    foreach: ${versions}
    do:
      desc: Drift of confidence and localisation under patches that cause no failure.
      cmd: probe stage stability ${key} --revision 1
      deps:
        - data/snapshots/${item.dataset}
        - models/${key}
      params: [seed, model, patch, verdicts, stability]
      outs:
        - results/stability/${key}

  metamorphic:
    foreach: ${versions}
    do:
      desc: Robustness under rotation, tilt, blur, darkness and weather.
      cmd: probe stage metamorphic ${key} --revision 1
      deps:
        - data/snapshots/${item.dataset}
        - models/${key}
      params: [seed, model, verdicts, metamorphic]
      outs:
        - results/metamorphic/${key}

  audit:
    foreach: ${versions}
    do:
      desc: The parent's failures as fixed or still failing, the new ones, and a fresh search.
      cmd: probe stage audit ${key} --revision 1
      deps:
        - data/snapshots/${item.dataset}
        - models/${item.parent}
        - models/${key}
        - results/audit/${item.parent}
        - results/perturbations/${key}
        - results/search/${key}
      params: [seed, model, patch, verdicts, search]
      outs:
        - results/audit/${key}

  gate:
    foreach: ${versions}
    do:
      desc: Whether the version is worse than the pinned baseline, or else than its parent.
      cmd: probe stage gate ${key} --revision 1
      deps:
        - data/snapshots/${item.dataset}
        - models/${key}
        - models/${gate.baseline}
        - results/audit/${key}
        - results/audit/${gate.baseline}
        - waivers.yaml
      params: [seed, model, patch, verdicts, metamorphic, gate]
      outs:
        - results/gate/${key}

  transfer:
    desc: Every version's failures, replayed on every version.
    cmd: probe stage transfer --revision 1
    deps:
      - models
      - results/search
    params: [versions, archived, model, verdicts]
    outs:
      - results/transfer

  study:
    desc: The PROBE paper's tables, NSGA-II against random search.
    cmd: probe stage study --revision 1
    deps:
      - data/snapshots
      - models
    params: [versions, archived, seed, model, patch, verdicts, stability, study]
    outs:
      - results/study

  report:
    desc: One page for the whole project.
    cmd: probe stage report --revision 1
    deps:
      - results/accuracy
      - results/audit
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
