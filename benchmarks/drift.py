"""How often `probe drift` is right: its verdict, its causes, its riskiest frames and its speed."""

import resource
import subprocess
import sys
import tempfile
from collections import Counter
from dataclasses import replace

import numpy as np
from drift_beds import THRESHOLDS, by_scene, main, saved
from scipy import stats
from second_painter import FAULTS, NAMES, amount_of, painted, strength

from probe_assets.core.boxes import sides
from probe_assets.drift.assessment import Assessment, Observed
from probe_assets.drift.comparison import compare, scene_means
from probe_assets.evaluation.matching import match

HALVINGS, DRAWS, PAINTED_FRAMES = 300, 100, 24


def part_of(observed, rows):
    samples, rated = ([each[row] for row in rows] for each in (observed.samples, observed.rated))
    return Observed(samples, observed.values[rows], rated, observed.measurer)


def verdicts(bed, rng):
    old, new, names = bed.observe(bed.held_out), bed.observe(bed.shifted), bed.dataset.names
    for name, whole in (("held-out", old), ("shifted", new)):
        answers = Counter()
        for _ in range(HALVINGS):
            scenes = by_scene(whole.samples, rng)
            halves = (part_of(whole, np.concatenate(scenes[side::2])) for side in (0, 1))
            answers[Assessment(*halves, names).drifted] += 1
        print(f"halves of the {name} images: drifted in {answers[True]} of {HALVINGS}")
    for frames in (10, 20, 40, 80):
        draws = [rng.permutation(len(new.samples))[:frames] for _ in range(DRAWS)]
        found = [Assessment(old, part_of(new, rows), names) for rows in draws]
        drifted = sum(one.drifted is True for one in found)
        worse = sum(one.reliability().less_reliable is True for one in found)
        print(f"{frames} frames: drifted in {drifted} of {DRAWS}, less reliable in {worse}")


def risks(bed, _):
    rated, errors = bed.observe(bed.shifted).rated, bed.errors(bed.shifted)
    risk = np.array([one.risk.sum() for one in rated])
    tenth = errors[np.argsort(-risk)[: len(risk) // 10]]
    print(f"the riskiest tenth holds {tenth.mean() / errors.mean():.2f} times its share of errors")
    print(f"rank correlation {stats.spearmanr(risk, errors)[0]:.2f}")
    print(f"mean risk {risk.mean():.1f}, mean errors {errors.mean():.1f}")
    wrong, box_risks, suspect, missed = [], [], [], []
    for one, image in zip(rated, bed.predict(bed.shifted), strict=True):
        own, unfound = one.is_detected, image.truth[~image.are_found(THRESHOLDS)]
        wrong += [*(match(image.truth, one.boxes[own], ious=THRESHOLDS.localization)[:, 0] < 0)]
        box_risks, suspect = [*box_risks, *one.risk[own]], [*suspect, *one.are_suspect[own]]
        missed += [*(match(unfound, one.boxes[~own & one.are_suspect])[:, 0] >= 0)]
    wrong, box_risks, suspect = map(np.array, (wrong, box_risks, suspect))
    auroc = stats.mannwhitneyu(box_risks[wrong], box_risks[~wrong])[0] / wrong.sum() / sum(~wrong)
    print(f"AUROC {auroc:.2f}; wrong: {wrong[suspect].mean():.0%} of {suspect.sum()} suspects,")
    print(
        f"{wrong.mean():.0%} of all boxes; truly missed: {sum(missed)} of {len(missed)} so called"
    )


def causes(bed, rng):
    """The faults go on scenes that the reference lacks. Every other trial is saved as JPEG."""
    pool = [*bed.held_out, *bed.dataset.in_split("val")]
    scenes = by_scene(pool, rng)
    others = [pool[rows[0]] for rows in scenes[:PAINTED_FRAMES]]
    reference = bed.reference_of([pool[row] for row in np.concatenate(scenes[PAINTED_FRAMES:])])
    side, tally = np.median(np.concatenate([sides(one.truth) for one in pool])), Counter()
    trials = [(fault, severity) for fault in FAULTS for severity in (0.5, 0.75, 1)]
    for turn, (fault, severity) in enumerate(trials):
        name, amount, way = NAMES.get(fault, fault), amount_of(fault, severity, side), rng.random()
        if name == "low_resolution" and amount <= 1:
            continue  # Pixels smaller than the frame's own are no fault.
        images = (painted(s.read_image(), s.truth, fault, amount, way, rng)[0] for s in others)
        with saved(images, (".png", ".jpg")[turn % 2]) as samples:
            samples = [replace(a, group=b.group) for a, b in zip(samples, others, strict=True)]
            values = reference.measure(bed.predict(samples).confident(THRESHOLDS))
        new = scene_means(values, [one.group for one in samples])
        is_seen = compare(reference.scenes, new, reference.measurer.columns).is_shifted.any()
        found = reference.explain(new).causes if is_seen else []
        is_first = bool(found) and found[0].name == name
        error = strength(name, found[0].amount) / strength(name, amount) - 1 if is_first else 1
        tally.update(trials=1, named_first=int(is_first), within_a_quarter=int(abs(error) <= 0.25))
        if abs(error) > 0.25:
            print(f"  {name} {amount:.3g}: {[one.description for one in found]}, drifted {is_seen}")
    print(dict(tally))


def speed(bed, _):
    frames, before = next(bed.folder.glob("*-pool/images")), _children_seconds()
    with tempfile.TemporaryDirectory() as folder:
        command = ["drift", bed.weights, bed.folder / "data.yaml", frames, "--out", f"{folder}/out"]
        subprocess.run([sys.executable, "-m", "probe_assets", *command], check=True)
    print(f"{_children_seconds() - before:.0f} CPU seconds for {len([*frames.iterdir()])} frames")


def _children_seconds():
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])


if __name__ == "__main__":
    main(__doc__, {part.__name__: part for part in (verdicts, risks, causes, speed)})
