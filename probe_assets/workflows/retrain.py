"""`probe retrain`: the loop's retrain, with no project."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from probe_assets.catalogue.columns import count_by_fault
from probe_assets.core.errors import ProbeError
from probe_assets.datasets.cases import read_cases
from probe_assets.datasets.reader import read_dataset
from probe_assets.datasets.splits import with_all_splits
from probe_assets.detectors.model import find_model
from probe_assets.execution.context import Context, describe_data
from probe_assets.faults.registry import choose_faults
from probe_assets.report.pages.retrain import write_retrain_page
from probe_assets.search.field_cases import judge_cases, summarise_cases
from probe_assets.settings.command import RETURNED, returned_file
from probe_assets.settings.project import WEIGHTS
from probe_assets.storage.results import Summary
from probe_assets.training.choice import choose_trainer
from probe_assets.training.perturbation_set import find_training_failures
from probe_assets.training.run import TrainingRun, run_training
from probe_assets.training.training_set import with_cases


def retrain(
    model: str | Path, data: Path, out: Path, context: Context, case_data: Sequence[Path] = ()
) -> Summary:
    settings, wanted = context.settings, context.settings.retrain
    faults = choose_faults(wanted.faults, wanted.fault_limits, Path.cwd())
    parent = find_model(model, settings.model)
    is_checkpoint = parent.is_file and parent.path.suffix.lower() == ".pt"
    if not (is_checkpoint or wanted.command):
        remedy = "Give the .pt checkpoint that it was made from, or train it with --command."
        raise ProbeError(model, "can be searched, but not trained further", remedy)
    weights = returned_file(wanted.command) if wanted.command else WEIGHTS
    if parent.path.resolve() in {(out / name).resolve() for name in RETURNED}:
        raise ProbeError(model, "would be replaced by its child", "Choose another --out.")
    dataset = with_all_splits(read_dataset(data, context.progress), context.progress)
    cases = read_cases(case_data, dataset, context.progress)
    learnt = with_cases(dataset, cases)
    if not wanted.command:
        from probe_assets.training.trainer import trainable_network

        trainable_network(parent.path, settings.model)  # Refused now, and not after the search.
    with context.producing(out, "version") as (result, engine):
        old = engine.load(parent, dataset.names)
        failures = find_training_failures(engine, old, learnt.split, wanted, settings)
        result.table("failures", failures)
        run = TrainingRun(parent, learnt, dataset.names, wanted, failures, wanted, wanted.controls)
        trainer = choose_trainer(wanted.command, out, engine, context)
        lineage = run_training(run, trainer, result, context)
        result.summarise(
            {
                "parent": parent.origin,
                "faults": faults.names,
                "failures_by_fault": count_by_fault(failures),
                "model": old.provenance(),
                "data": describe_data(data, learnt.images, dataset),
                **context.recorded("retrain", "patch", "verdicts", "model"),
            }
        )
        if cases.members:
            child = find_model(result.folder / weights, settings.model)
            child = replace(child, origin=str(out / weights))
            judged = {
                "the parent": judge_cases(engine, parent, cases, settings.verdicts),
                "the child": judge_cases(engine, child, cases, settings.verdicts, lineage),
            }
            result.summarise({"field_cases": summarise_cases(cases, judged)})
        write_retrain_page(result, dataset, out / weights, case_data)
    return result.summary
