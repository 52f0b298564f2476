"""A metamorphic test's result in plain sentences."""

from collections.abc import Mapping

from probe_assets.core.phrases import Summary, listed, percent


def metamorphic_headline(summary: Summary) -> list[str]:
    shares = summary["by_transformation"]
    lines = [
        *most_lost(summary.get("objects_lost", {})),
        f"R̂ is {summary['robustness']:.2f} (spread {summary['robustness_std']:.2f}) on "
        f"{summary['images_scored']} images.",
    ]
    if (lowest := min(shares.values())) < max(shares.values()):
        names = listed([name for name, share in shares.items() if share == lowest])
        lines[-1] += (
            f" Whole images, where an extra detection counts too, match least often under "
            f"{names}: {lowest:.2f}."
        )
    if blind := summary["images"] - summary["images_scored"]:
        lines.append(f"Images with no clean detection, which are left out: {blind}.")
    if "map50" in summary:
        lines.append(
            f"On these images, mAP50 is {summary['map50']:.2f} when clean and {summary['mpc']:.2f} "
            f"when transformed (mPC): {percent(summary['rpc'])} of it is kept (rPC)."
        )
    return lines


def most_lost(lost: Mapping[str, int]) -> list[str]:
    if not (most := max(lost.values(), default=0)):
        return []
    names = [name for name, count in lost.items() if count == most]
    return [f"The most objects are lost under {listed(names)}: {most}{' each' * (len(names) > 1)}."]
