"""What validation said of a training, and how accurate a model is."""

from probe_assets.report.numbers import Summary


def kept_epoch(summary: Summary) -> list[str]:
    if "kept_epoch" not in summary:
        return []
    if not (validation := summary["validation"]):
        return ["Nothing was validated, so the last epoch is kept unchecked."]
    kept, start = validation["kept"], validation["start"]
    earlier = "its parent" if summary["origin"] == "retrained" else "its start"
    right = f"{kept['right']} of {validation['objects']} validation objects"
    line = f"Epoch {kept['epoch']} of {summary['epochs_run']} is kept. It is right on {right}"
    line += f", against {start['right']} for {earlier}." if start else "."
    if "hold_rate" in kept:
        line += f" Under random faults, {kept['hold_rate']:.0%} of objects hold"
        line += f", against {start['hold_rate']:.0%}." if start else "."
    if not validation["loses_clean_accuracy"]:
        return [line]
    return [
        line,
        f"Warning: every epoch lost clean accuracy against {earlier}. This one lost least: "
        f"{-kept['clean_change']} on balance. Try more epochs, or a lower `learning_rate`.",
    ]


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
