"""A candidate's stored form: a `kind`, and its numbers as JSON. Neither may ever change."""

import json
from pathlib import Path

from probe_assets.core.errors import ProbeError, describe
from probe_assets.core.plugins import is_plugin
from probe_assets.faults.built_in import EVERYDAY
from probe_assets.faults.patch import PATCH, PATCHES, patches_from_json
from probe_assets.faults.protocol import Candidate
from probe_assets.faults.scenarios.transformations import TRANSFORMATION, Scenario
from probe_assets.faults.users_own import load_fault_class


def kind_of(candidate: Candidate) -> str:
    """Only patches are stored several at a time, or none at all for a clean image."""
    return candidate[0].kind if len(candidate) == 1 else PATCHES


def fault_name(kind: str) -> str:
    """As in `--faults` and `by_fault`."""
    return PATCH if kind == PATCHES else kind


def candidate_to_json(candidate: Candidate) -> str:
    if len(candidate) == 1:
        return json.dumps(candidate[0].stored())
    return json.dumps({PATCHES: [patch.stored() for patch in candidate]})


def load_candidate(kind: str, text: str, image_sha256: str, folder: Path) -> Candidate:
    """`folder` is where users' own faults and transformations are imported from."""
    if fault_name(kind) == PATCH:
        return patches_from_json(text)
    if kind == TRANSFORMATION:
        return (Scenario(**json.loads(text)).on(image_sha256, folder),)
    if kind not in EVERYDAY and not is_plugin(kind):
        raise ProbeError(kind, "is a fault that this release lacks", "Upgrade probe-assets.")
    fault_class = EVERYDAY.get(kind) or load_fault_class(kind, folder)
    try:
        return (fault_class(**json.loads(text)),)
    except TypeError as error:
        cause = f"no longer takes the numbers that were stored ({describe(error)})"
        raise ProbeError(kind, cause, "Restore its fields, or search again.") from error


def runs_users_code(text: str) -> bool:
    return is_plugin(json.loads(text).get("name", ""))
