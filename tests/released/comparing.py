"""Compare what today's code writes with what a release wrote. Additions are always allowed."""

import json

import cv2
import pandas as pd
import pytest

_FREE_TO_CHANGE = ("format_version", "release", "settings", "settings_sha256", "notes", "files")


def summary_of(folder):
    return json.loads((folder / "summary.json").read_text())


def pixels_of(path):
    return cv2.imread(str(path)).tobytes()


def leaves(content, path=()):
    """Nested maps and lists, as a flat map from each value's path to the value."""
    if not isinstance(content, dict | list) or not content:
        return {} if content == {} else {path: content}
    pairs = content.items() if isinstance(content, dict) else enumerate(content)
    found = {} if isinstance(content, dict) else {(*path, "length"): len(content)}
    for key, value in pairs:
        found |= leaves(value, (*path, key))
    return found


def assert_holds(new, old, tolerance=0):
    """Every value of `old` is in `new`, in the same place."""
    found, moved = leaves(new), []
    for path, value in leaves(old).items():
        close = pytest.approx(value, tolerance, tolerance) if isinstance(value, float) else value
        if (now := found.get(path, "<gone>")) != close:
            moved.append(f"{'.'.join(map(str, path))} was {value!r}, and is {now!r}")
    assert not moved, "\n".join(moved[:20])


def assert_same_form(new, old):
    """Its files, its tables' columns and their types, and its summary's keys."""
    assert set(summary_of(old)["files"]) <= set(summary_of(new)["files"])
    assert _keys(_expected(old, new)) <= _keys(summary_of(new))
    for table in old.glob("*.parquet"):
        before, after = (pd.read_parquet(one / table.name).dtypes for one in (old, new))
        assert dict(before).items() <= dict(after).items(), table.name


def assert_same_result(new, old, tolerance):
    assert_same_form(new, old)
    assert_holds(summary_of(new), _expected(old, new), tolerance)
    for table in old.glob("*.parquet"):
        before, after = (pd.read_parquet(one / table.name) for one in (old, new))
        if table.stem == "hold_curve" and summary_of(new)["robustness_interval"] is None:
            before = before.drop(columns=["low", "high"])
        pd.testing.assert_frame_equal(
            after[before.columns], before, rtol=tolerance, atol=tolerance, obj=table.name
        )


def _expected(old, new):
    """Format 1 gave intervals from as few as two groups, which was wrong."""

    def corrected(content, now):
        if not isinstance(content, dict) or not isinstance(now, dict):
            return content
        return {
            key: None if is_withdrawn(key, now) else corrected(value, now.get(key))
            for key, value in content.items()
        }

    def is_withdrawn(key, now):
        return stored["format_version"] == 1 and key.endswith("_interval") and now[key] is None

    stored = summary_of(old)
    kept = {key: value for key, value in stored.items() if key not in _FREE_TO_CHANGE}
    return corrected(kept, summary_of(new))


def _keys(summary):
    """Those of a list's items count wherever in the list they are."""
    paths = leaves({key: value for key, value in summary.items() if key not in _FREE_TO_CHANGE})
    named = {tuple(key for key in path if isinstance(key, str)) for path in paths}
    return {path[:end] for path in named for end in range(len(path) + 1)}
