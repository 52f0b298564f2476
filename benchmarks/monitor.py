"""What `Monitor` costs, how often it cries wolf, how soon it sees a shift, and what it catches."""

import time
from functools import cache
from itertools import chain, islice, pairwise

import cv2
import numpy as np
from drift_beds import THRESHOLDS, main, saved
from second_painter import painted

from probe_assets.drift.monitor import FRAMES_BETWEEN_FALSE_ALARMS, Monitor
from probe_assets.drift.sequential import Calibration, SequentialTest
from probe_assets.evaluation.average_precision import mean_average_precision

REFERENCES, STEPS, PIXEL_FRAMES, TRIALS = 5, 10_000, 20_000, 20
BLUR_IMAGES, FRAMES_A_BLUR, BLURS = 32, 100, np.arange(0.2, 2.7, 0.2)


@cache
def profile_of(bed):
    return bed.reference.profile(bed.model, THRESHOLDS)


def monitor_of(bed):
    return Monitor(profile_of(bed), FRAMES_BETWEEN_FALSE_ALARMS)


def frames_of(bed, samples):
    return [(one.sample.read_image(), one.clean) for one in bed.predict(samples)]


def shuffled(frames, rng, count):
    return [frames[row] for row in rng.integers(len(frames), size=count)]


def lingering(frames, rng, run):
    """Each scene stays for a run of frames, which shake and have noise and scores of their own."""
    noise = rng.normal(0, 1.5, (400, 400, 3)).round().astype(np.int16)
    for image, found in frames:
        height, width = image.shape[:2]
        padded = cv2.copyMakeBorder(image, 2, 2, 2, 2, cv2.BORDER_REFLECT)
        for (x, y), (u, v) in zip(*(rng.integers(n, size=(run, 2)) for n in (5, 64)), strict=True):
            moved, grain = padded[y:, x:][:height, :width], noise[v:, u:][:height, :width]
            boxes = found + np.array([2 - x, 2 - y, 2 - x, 2 - y, 0, 0])
            boxes[:, 4] += rng.normal(0, 0.02, len(boxes))
            yield cv2.add(moved, grain, dtype=cv2.CV_8U), boxes


def conveyor(frames, step=8):
    """The scenes pass side by side. Each join is softened, or it would be the sharpest edge."""
    for (first, early), (second, late) in pairwise(frames):
        width, strip = first.shape[1], np.hstack([first, second])
        share = np.linspace(0, 1, 32)[:, None]
        before, after = (np.hstack([one, one[:, ::-1]]) for one in (first, second[:, ::-1]))
        join = np.s_[:, width - 16 : width + 16]
        strip[join] = before[join] * (1 - share) + after[join] * share
        found = np.vstack([early, late + np.array([width, 0, width, 0, 0, 0])])
        for left in range(0, width, step):
            boxes = found - np.array([left, 0, left, 0, 0, 0])
            boxes = boxes[abs(boxes[:, 0] + boxes[:, 2] - width) < width]
            boxes[:, [0, 2]] = boxes[:, [0, 2]].clip(0, width)
            yield strip[:, left : left + width], boxes


def cost(bed, rng):
    large = [
        (cv2.resize(image, None, fx=2, fy=2), found * [2, 2, 2, 2, 1, 1])
        for image, found in frames_of(bed, [*bed.held_out[:30], *bed.shifted[:30]])
    ]
    for name, frames in (("steady", large[:30]), ("drifted", large[30:])):
        monitor, stream = monitor_of(bed), shuffled(frames, rng, 1000)
        start = time.process_time()
        for frame in stream:
            monitor.update(*frame)
        print(f"{name}: {time.process_time() - start:.2f} ms of CPU for a frame of 640 px")


def false_alarms(bed, rng):
    """Each reference is drawn at random from the old camera's images, and the rest are streamed."""
    every, counts = bed.dataset.samples, {}
    for turn in range(REFERENCES):
        groups = rng.permutation(sorted({one.group for one in every}))[: len(bed.reference.scenes)]
        reference = bed.reference_of([one for one in every if one.group in groups])
        others = [one for one in every if one.group not in groups]
        calibration, frames = reference.calibration(), frames_of(bed, others)
        values = reference.measure(bed.predict(others).confident(THRESHOLDS))
        share = PIXEL_FRAMES // REFERENCES

        def measured(stream, measurer=reference.measurer):
            for image, found in stream:
                yield measurer.measure(image, found[THRESHOLDS.are_confident(found)])

        streams = {
            "a new scene each frame": shuffled(values, rng, STEPS),
            "scenes in their own order": np.resize(values, (STEPS, values.shape[1])),
            "runs of 10 equal frames": np.repeat(shuffled(values, rng, STEPS // 10), 10, axis=0),
            "runs of 30 shaking frames": measured(
                lingering(shuffled(frames, rng, share // 30), rng, 30)
            ),
            "a conveyor": measured(islice(conveyor(shuffled(frames, rng, share)), share)),
        }
        # A conveyor's reference is of that conveyor too: its frames straddle two images.
        straddling = islice(conveyor(frames_of(bed, reference.predictions.samples)), 0, None, 41)
        own = Calibration.of(np.array([*measured(straddling)]), reference.measurer.negligible)
        for name, stream in streams.items():
            known, tally = own if name == "a conveyor" else calibration, [0, 0]
            test = SequentialTest(known, FRAMES_BETWEEN_FALSE_ALARMS)
            for row in stream:
                was_alarmed = test.is_alarmed
                test.update(row)
                tally = [tally[0] + (test.is_alarmed and not was_alarmed), tally[1] + 1]
            counts[name] = np.add(counts[name] if turn else 0, tally)
    for name, (alarms, frames) in counts.items():
        print(f"{name}: {alarms} false alarms in {frames:,} frames")


def first_alarm(bed, before, after):
    monitor = monitor_of(bed)
    for number, frame in enumerate(chain(before, after), start=1 - len(before)):
        if (status := monitor.update(*frame)).drifted:
            return number, [cause.description for cause in status.causes]
    return np.inf, []


def delay(bed, rng):
    old, new = frames_of(bed, bed.held_out), frames_of(bed, bed.shifted)
    for run in (1, 10):
        delays = []
        for _ in range(TRIALS):
            stream = [new[row] for row in rng.permutation(len(new))]
            after = lingering(stream[:40], rng, run) if run > 1 else stream
            delays.append(first_alarm(bed, shuffled(old, rng, 10), after)[0])
        print(f"runs of {run}: frames to the alarm (inf for none): {sorted(delays)}")


def slow_blur(bed, rng):
    """The lens's sigma grows by 0.2 px every 100 frames, until the model has lost 5 points."""
    some = [bed.held_out[row] for row in rng.permutation(len(bed.held_out))[:BLUR_IMAGES]]
    truths, stages, losses = [one.truth for one in some], [], []
    clean = mean_average_precision(truths, bed.predict(some).detections)[1]
    for sigma in BLURS:
        images = (painted(s.read_image(), s.truth, "defocus", sigma, 0, rng)[0] for s in some)
        with saved(images) as samples:
            stages.append(frames_of(bed, samples))
        losses.append(100 * (clean - mean_average_precision(truths, [f for _, f in stages[-1]])[1]))
        if losses[-1] > 5:
            break
    print(
        "points lost:", {f"{s:.1f}": round(lost, 1) for s, lost in zip(BLURS, losses, strict=False)}
    )
    for run in (1, 10):
        caught = []
        for _ in range(5):
            scenes = (shuffled(stage, rng, FRAMES_A_BLUR // run) for stage in stages)
            stream = (frame for stage in scenes for frame in stage for _ in range(run))
            number, causes = first_alarm(bed, [], stream)
            stage = min(number - 1, FRAMES_A_BLUR * len(stages) - 1) // FRAMES_A_BLUR
            caught.append(
                "never" if np.isinf(number) else f"{BLURS[int(stage)]:.1f} px {causes[:1]}"
            )
        print(f"runs of {run}: caught at {caught}")


def doubtful(bed, rng):
    """The first of four passes over the images is not counted."""
    for name, samples in (("held-out", bed.held_out), ("shifted", bed.shifted)):
        frames, monitor = frames_of(bed, samples), monitor_of(bed)
        order = np.concatenate([rng.permutation(len(frames)) for _ in range(4)])
        marked = np.array([monitor.update(*frames[row]).doubtful for row in order])[len(frames) :]
        errors = bed.errors(samples)[order[len(frames) :]]
        caught = errors[marked].sum() / errors.sum()
        print(f"{name}: it marks {marked.mean():.1%} of frames, with {caught:.1%} of the errors")


if __name__ == "__main__":
    main(__doc__, {one.__name__: one for one in (cost, false_alarms, delay, slow_blur, doubtful)})
