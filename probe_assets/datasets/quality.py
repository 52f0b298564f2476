"""Run Great Expectations suites, and write their Data Docs.

The tables hold numbers and flags only: Data Docs do not escape every value that they show.
"""

import logging
import sys
import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from probe_assets.storage.records import Record

DATA_DOCS = "data_docs"
_SITE_BUILDER = "great_expectations.render.renderer.site_builder"


@dataclass(frozen=True)
class Rule:
    """Every value of a column lies between two bounds."""

    column: str
    low: float | None
    high: float | None
    meaning: str
    is_fatal: bool = True
    strictly_above: bool = False


@dataclass(frozen=True)
class Suite:
    name: str
    table: pd.DataFrame
    rules: Sequence[Rule]


class RuleOutcome(Record):
    suite: str
    rule: str
    fatal: bool
    passed: bool
    offending_rows: int | None = None


def validate(suites: Sequence[Suite], folder: Path) -> list[RuleOutcome]:
    from probe_assets.datasets.data_docs import RUN, remove_stamps, site_config

    logging.getLogger(_SITE_BUILDER).addFilter(_raise_write_errors)
    with warnings.catch_warnings(action="ignore"):
        context = _context(site_config(folder / DATA_DOCS))
        source = context.data_sources.add_pandas("probe")
        outcomes = [row for suite in suites for row in _run(suite, source, context, RUN)]
        context.build_data_docs()
    remove_stamps(folder / DATA_DOCS)
    return outcomes


def _raise_write_errors(_: logging.LogRecord) -> bool:
    """On a full disk the site builder logs the error, and carries on with pages missing."""
    if isinstance(error := sys.exception(), OSError):
        raise error
    return True


def _context(pages: dict[str, Any]) -> Any:
    import great_expectations as gx
    from great_expectations.data_context.types import base

    config = base.DataContextConfig(
        store_backend_defaults=base.InMemoryStoreBackendDefaults(),
        data_docs_sites={"probe": pages},
        progress_bars=base.ProgressBarsConfig(globally=False),
        analytics_enabled=False,
    )
    return gx.get_context(project_config=config, mode="ephemeral")


def _run(suite: Suite, source: Any, context: Any, run_id: Any) -> list[RuleOutcome]:
    import great_expectations as gx
    from great_expectations.expectations.core import expect_column_values_to_be_between as between
    from great_expectations.expectations.metadata_types import FailureSeverity

    expectations = [
        between.ExpectColumnValuesToBeBetween(
            column=rule.column,
            min_value=rule.low,
            max_value=rule.high,
            strict_min=rule.strictly_above,
            description=rule.meaning,
            severity=FailureSeverity.CRITICAL if rule.is_fatal else FailureSeverity.WARNING,
        )
        for rule in suite.rules
    ]
    definition = gx.ValidationDefinition(
        name=suite.name,
        data=source.add_dataframe_asset(suite.name).add_batch_definition_whole_dataframe("all"),
        suite=context.suites.add(gx.ExpectationSuite(suite.name, expectations=expectations)),
    )
    # The expectation passes over a missing value, and we must not.
    table = suite.table.astype("float64").fillna(float("-inf"))
    run = context.validation_definitions.add(definition).run(
        batch_parameters={"dataframe": table}, run_id=run_id
    )
    results = {result.expectation_config.kwargs["column"]: result for result in run.results}
    return [
        RuleOutcome(
            suite=suite.name,
            rule=rule.meaning,
            fatal=rule.is_fatal,
            passed=bool(results[rule.column].success),
            offending_rows=results[rule.column].result.get("unexpected_count"),
        )
        for rule in suite.rules
    ]
