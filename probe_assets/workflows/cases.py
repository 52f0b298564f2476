"""`probe cases`: each field case's state on each of some models."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path

import pandas as pd

from probe_assets.advice.commands import Commands
from probe_assets.catalogue.columns import CLEAN_FAILURES, CLEAN_SPURIOUS
from probe_assets.core.paths import shown_path
from probe_assets.datasets.cases import read_cases
from probe_assets.detectors.model import find_model
from probe_assets.execution.context import Context
from probe_assets.execution.lineage import lineage_of
from probe_assets.report.case_sections import cases_gallery, cases_section
from probe_assets.report.page import write_page
from probe_assets.report.picture import write_picture
from probe_assets.report.sections import gallery_section
from probe_assets.search.field_cases import CasesResult, field_cases, judge_cases

_UNKNOWN_TRAINING = (
    "Some weights came from outside, with no record of their training images: these results "
    "assume that the cases were not among them."
)


def cases(
    models: Mapping[str, str | Path], case_data: Sequence[Path], out: Path, context: Context
) -> CasesResult:
    """The pictures are of the last model."""
    settings = context.settings
    found = {
        shown_path(name) if os.path.exists(name) else name: find_model(model, settings.model)
        for name, model in models.items()
    }
    given = read_cases(case_data, None, context.progress)
    with context.producing(out, "cases") as (writer, engine):
        judged = {
            name: judge_cases(engine, model, given, settings.verdicts)
            for name, model in found.items()
        }
        for table, part in ((CLEAN_FAILURES, "wrong"), (CLEAN_SPURIOUS, "spurious")):
            rows = (getattr(one.tables, part).assign(model=name) for name, one in judged.items())
            writer.table(table, pd.concat(rows))
        is_known = all(lineage_of(model).is_complete for model in found.values())
        result = CasesResult(
            field_cases=field_cases(given, judged),
            models=[one.model for one in judged.values()],
            untouched_prelabels=given.untouched,
            notes=[] if is_known else [_UNKNOWN_TRAINING],
            **context.recorded("verdicts", "model"),
        )
        name, last = [*judged.items()][-1]
        names = [model.name for model in result.models]
        replay = Commands(out, models=names, trusts_models=settings.model.trust).replay
        tables = last.tables.wrong, last.tables.spurious
        gallery = cases_gallery(tables, given, settings.verdicts, replay)
        write_picture(writer, gallery)
        sections = [
            *cases_section(result.field_cases),
            *gallery_section(f"Still wrong on {name}", "The images are untouched.", gallery),
        ]
        write_page(writer, result, "Field cases", sections)
        return writer.record(result)
