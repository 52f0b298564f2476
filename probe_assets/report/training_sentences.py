"""What validation said of a training, and how accurate a model is."""

from probe_assets.core.phrases import Summary, with_interval

_STOPS = {
    "limit": "The loop ran all of its generations.",
    "gate_failed": "The loop stopped, because {last} failed the gate.",
    "worse": "The loop stopped, because {last} is less robust than its parent.",
    "no_clear_gain": "The loop stopped, because {last} is not clearly more robust than its parent.",
}


def validation_lines(summary: Summary) -> list[str]:
    has_epochs = "kept_epoch" in summary
    if not (validation := summary.get("validation")):
        return ["Nothing was validated, so the last epoch is kept unchecked."] * has_epochs
    kept, start = validation["kept"], validation["start"]
    earlier = "its parent" if summary["origin"] == "retrained" else "its start"
    share = kept.get("parent_share")
    how = f", averaged with {share:.0%} of its parent's weights" if share else ""
    line = f"Epoch {kept['epoch']} of {summary['epochs_run']} is kept{how}. " if has_epochs else ""
    line += f"It is right on {kept['right']} of {validation['objects']} validation objects"
    line += f", against {start['right']} for {earlier}." if start else "."
    if "hold_rate" in kept:
        line += f" Under random faults, {kept['hold_rate']:.0%} of objects hold"
        line += f", against {start['hold_rate']:.0%}." if start else "."
    if not validation["loses_clean_accuracy"]:
        return [line]
    fewer = -kept["clean_change"]
    lost = f"{fewer} fewer right objects" if fewer > 0 else "a lower mAP50-95"
    lost += f" than {earlier}"
    if not has_epochs:
        return [line, f"Warning: it lost clean accuracy, with {lost}."]
    return [
        line,
        f"Warning: every epoch lost clean accuracy. The one that lost least is kept, with {lost}. "
        "Try more epochs, or a lower `learning_rate`.",
    ]


def loop_headline(summary: Summary) -> list[str]:
    made = summary["generations"]
    lines = [
        f"{one['version']} scores {one['robustness']:.2f}, a change of "
        f"{with_interval(one['gain'], one['gain_interval'], '+.2f')}. The gate: {one['verdict']}."
        + " It lost clean accuracy on validation images."
        * bool(one["loses_clean_accuracy"])
        for one in made
    ]
    best = f"The last to gain without failing the gate is {summary['best']}."
    if summary["best"] == summary["start"]:
        best = f"Keep {summary['start']}."
    stopped = _STOPS[summary["stopped"]].format(last=made[-1]["version"])
    return [*lines, f"{stopped} {best}", "`dvc repro` runs the other stages, and the report."]


def accuracy_headline(summary: Summary) -> list[str]:
    def figures(one: Summary) -> str:
        named = {"precision": "precision", "recall": "recall", "map50": "mAP50"}
        return ", ".join(
            f"{name} {'n/a' if one[key] is None else format(one[key], '.3f')}"
            for key, name in (named | {"map50_95": "mAP50-95"}).items()
        )

    classes = summary["by_class"]
    weakest = sorted(
        (name for name in classes if classes[name]["objects"]),
        key=lambda name: classes[name]["map50_95"],
    )[:5]
    return [
        f"On {summary['objects']} objects in {summary['images']} images: {figures(summary)}.",
        *(f"  {name}: {figures(classes[name])}." for name in weakest if len(classes) > 1),
    ]
