import re

import pytest

from probe_assets import ProbeError
from probe_assets.core.progress import Progress
from probe_assets.settings.files import load_settings

DATASETS = "datasets: {d: {source: x, follows: none}}\n"
VERSION = DATASETS + "versions: {a: {dataset: d, parent: none, %s}}"
LAUGHS = "a0: &a0 [x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(40))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (
            "search: {evalutions: 3}",
            "`search.evalutions` is not a setting. Did you mean `evaluations`",
        ),
        ("training: {epochs: 3}", "It belongs under `versions.NAME`. Did you mean `retrain`?"),
        (VERSION % "epochs: 3", "It belongs under `versions.a.training`. Correct"),
        (VERSION % "training: {controls: true}", "or under `versions.a`. Correct"),
        ("search: {patch: 2}", "It belongs at the top level. Did you mean `patches`?"),
        ("imgsz: 320", "under `model` or under `retrain` or under `versions.NAME.training`"),
        ("gate: {clean: 0.1}", "It belongs under `gate.tolerances`"),
        ("epsilom: 3", "Did you mean `epsilon`, which belongs under `patch`?"),
        ("search.images: 3", "write `images` indented under `search`"),
        ("search: {zzz: 3}", "`search.zzz` is not a setting. Correct"),
        (VERSION % "training: {learning_rate: 2}", "learning_rate` is 2, but input should be less"),
        (VERSION % "training: {seed: 20240131120000}", "`versions.a.training.seed` is"),
        (VERSION % "training: {hsv_v: 4}", "hsv_v` is 4, but input should be less"),
        (VERSION % "training: {lr0: 0.1}", "`lr0` is not passed on: write `learning_rate`"),
        ("retrain: {controls: [no_catalog]}", "'random_patches' or 'no_catalogue'"),
        ("retrain: {command: 'python t.py {data} {out}'}", "{out}/weights.pt or"),
        ("retrain: {command: 'python t.py {out}/weights.pt'}", "it must name {data}"),
        ("retrain: {command: 'cd x && t {data} {out}/weights.pt'}", "put `&&` in a script"),
        (VERSION % "command: 't {data} {parent} {out}/weights.pt'", "it has no parent"),
        ("search: {images: 0}", "`search.images` is 0"),
        ("search: {images: true}", "not true or false"),
        ("search: {method: best}", "'guided', 'nsga2' or 'random'"),
        ("patch: {radius: [9, 3]}", "lower bound must come first"),
        ("patch: {epsilon: .nan}", "finite"),
        ("model: {confidence_floor: 0.3}", "below verdicts.confidence"),
        ("seed: 1\nseed: 2", "s.yaml:2: is not valid YAML"),
        ("search:\n\timages: 1", "s.yaml:2: is not valid YAML"),
        ("- a", "does not hold"),
        ("a: " + "[" * 99 + "]" * 99, "passes the limit"),
        (LAUGHS, "passes the limit"),
        ("a: !!python/object/apply:os.getcwd []", "is not valid YAML"),
        ("versions: {a: {dataset: d, parent: none}}", "`d` is not in datasets"),
        (DATASETS + "versions: {a: {dataset: d, parent: b}}", "`b` is not in versions"),
        (
            DATASETS + "versions: {a: {dataset: d, parent: b}, b: {dataset: d, parent: a}}",
            "a -> b -> a",
        ),
        (DATASETS + "versions: {a;b: {dataset: d, parent: none}}", "a name is letters"),
        ("gate: {baseline: v7}", "gate.baseline: `v7` is not in versions"),
        ("gate: {tolerances: {claen: 0.1}}", "Did you mean `clean`"),
        ("datasets: {d: {source: x, follows: d}}", "d -> d"),
        (DATASETS + "versions: {a: {dataset: d, parent: none, controls: no_patches}}", "retrained"),
    ],
)
def test_a_bad_setting_is_refused_by_name_in_one_line(tmp_path, text, message):
    (tmp_path / "s.yaml").write_text(text)
    with pytest.raises(ProbeError, match=re.escape(message)) as refusal:
        load_settings(tmp_path / "s.yaml")
    assert "s.yaml" in str(refusal.value)
    assert "\n" not in str(refusal.value)


def test_flags_beat_the_file_which_beats_the_defaults(tmp_path):
    (tmp_path / "s.yaml").write_text("seed: 5\nmodel:\nsearch: {images: 3, split: valid}", "utf-16")
    settings = load_settings(tmp_path / "s.yaml", {"search.images": 9, "seed": None})
    assert (settings.seed, settings.search.images, settings.search.split) == (5, 9, "val")
    assert [settings.search.evaluations_for(objects) for objects in (1, 10)] == [400, 192]


class Notes(Progress):
    def __init__(self):
        self.said = []
        self.note = self.said.append


def test_an_earlier_releases_settings_are_read_and_each_change_is_named():
    given = {"search": {"method": "targeted"}, "gate": {"tolerances": {"spurious": 0.2}}}
    assert load_settings(given, progress=(notes := Notes())) == load_settings(None)
    assert [note.split("`")[1] for note in notes.said] == [
        "search.method",
        "gate.tolerances.spurious",
    ]


def test_a_given_key_that_a_command_does_not_use_is_named():
    given = {"seed": 1, "search": {"split": "val", "images": 2}, "retrain": {}, "compute": {}}
    load_settings(given, progress=(notes := Notes()), used=["seed", "search.split"])
    assert notes.said == ["These settings do not bear on this command: `search.images`, `retrain`."]
