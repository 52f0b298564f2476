"""What to do after the gate."""

from collections.abc import Iterator, Mapping

from probe_assets.advice import steps
from probe_assets.advice.commands import Commands, faults_flag
from probe_assets.advice.steps import step
from probe_assets.core.phrases import several
from probe_assets.datasets.dataset import Dataset
from probe_assets.gate.check import within_effort
from probe_assets.gate.checks import CHECKS
from probe_assets.gate.field_cases import CANDIDATE
from probe_assets.gate.records import FAILED, INCONCLUSIVE, WRONG, CheckOutcome, Rule
from probe_assets.gate.result import GateResult
from probe_assets.storage.records import Step

Options = Mapping[str, object]
"""The further inputs that the gate was given, by their flags, so that it can be run again."""


def next_steps(
    result: GateResult, commands: Commands, dataset: Dataset, options: Options
) -> Iterator[Step | None]:
    yield from steps_to_pass(result, commands, dataset, options)
    new, old = result.candidate.name, result.baseline.name
    if not result.passed and new.lower().endswith(".onnx") and result.agreement is not None:
        evidence = f"{result.agreement:.0%} of the boxes agree. If it is an export, this says why."
        yield step("Compare the boxes", evidence, commands.run("accuracy", new, against=old))
    states = (case.by_model[CANDIDATE] for case in result.field_cases if not case.held_out)
    unlearnt = sum(not (one.right or one.trained_on) for one in states)
    if unlearnt and new.lower().endswith(".pt") and dataset.in_split("train"):
        evidence = f"The candidate errs on {several(unlearnt, 'case')} that it has not learnt from."
        command = commands.retrain(new, cases=options["cases"])
        yield step("Retrain on the field cases", evidence, command, "Field cases")
    if not result.identical:
        evidence = (
            "The gate looks only for losses. An audit also shows what was fixed, and how "
            "strong a fault each model withstands."
        )
        sets = [f"{name}={one.data.name}" for name, one in result.by_test_set.items()]
        command = commands.run("audit", old, new, faults=faults_flag(result.faults), test_set=sets)
        yield step("See what changed", evidence, command)
    if result.passed:
        evidence = "No worse is not the same as good"
        if (everyday := result.whole("everyday")) and everyday.candidate is not None:
            evidence += f": {1 - everyday.candidate:.0%} of objects fail under random faults"
        evidence += ". A search shows what breaks the candidate, and how easily."
        yield steps.try_faults(commands, new, "everyday", evidence)
        yield steps.try_transformations(commands, new)
    yield steps.check_data(commands)


def steps_to_pass(
    result: GateResult, commands: Commands, dataset: Dataset, options: Options | None = None
) -> Iterator[Step | None]:
    """What stands between the candidate and a clear pass."""
    new, wrong = result.candidate.name, result.having(*WRONG)
    if result.verdict == INCONCLUSIVE:
        images = _effort_to_settle(result) or result.settings["gate"]["images"]
        given = {"faults": faults_flag(result.faults), "images": images, **(options or {})}
        command = commands.run("gate", new, result.baseline.name, **given)
        yield step(
            "Give it more images", f"{wrong[0].message} {how_to_settle(result)}", command, "Checks"
        )
    for rule in (one for one in result.rules if one.rule == "lacked_class"):
        evidence = f"{rule.message} If it is only renamed, map it in `model.classes`."
        yield step("Compare the class names", evidence, commands.check(), "Checks")
    for first in result.regressions[:1]:
        causes = (one.message for one in wrong if isinstance(one, Rule) or first.is_behind(one))
        cause = next(causes, None) or " ".join(result.lost_objects())
        evidence = f"{cause} {first.sentence} If a label is wrong, waive it.".strip()
        yield step("See what was lost", evidence, commands.replay(first.id), "What was lost")
    for one in result.checks:
        if one.status == FAILED and one.fault:
            yield steps.harden(commands, new, dataset, "patch,everyday", one.fault, one.message)


def how_to_settle(result: GateResult) -> str:
    still_open = [one for one in result.checks if one.status == INCONCLUSIVE]
    if all(one.is_likely_loss for one in still_open):
        return "Mend that loss, or add images of the same kind to show that it is chance."
    still_open = [one for one in still_open if not one.is_likely_loss]
    if not all(one.more_images for one in still_open):
        return "Give it more images, from more scenes, on which both models detect something."
    missing, effort = max(map(_needed, still_open)) - result.images, _effort_to_settle(result)
    ways = [f"add about {missing} held-out images of new scenes to DATA"] * (missing > 0)
    ways += [f"raise --images to about {effort}"] * bool(effort)
    return f"To settle it, {', and '.join(ways) or 'add images from other photographs'}."


def _effort_to_settle(result: GateResult) -> int | None:
    """What `--images` must be raised to, if that is what holds a check back."""
    limited = (one for one in result.checks if CHECKS[one.check].images is within_effort)
    most = max((_needed(one) for one in limited if one.status == INCONCLUSIVE), default=0)
    return most if most > result.settings["gate"]["images"] else None


def _needed(outcome: CheckOutcome) -> int:
    return (outcome.images or 0) + (outcome.more_images or 0)
