import os
from pathlib import Path

import pytest

from probe_assets.advice.commands import command_line
from probe_assets.core.paths import real_path, shown_path, with_shown_paths


@pytest.fixture
def top(tmp_path, monkeypatch):
    for folder in ("home/alice/work", "mnt/bob"):
        (tmp_path / folder).mkdir(parents=True)
    monkeypatch.setenv("HOME", str(tmp_path / "home/alice"))
    return tmp_path


@pytest.mark.parametrize(
    ("cwd", "typed", "shown"),
    [
        ("home/alice/work", "{}/home/alice/work/runs/best.pt", "runs/best.pt"),
        ("home/alice/work", "../best.pt", "../best.pt"),
        ("home/alice/work", "{}/home/alice/models/best.pt", "~/models/best.pt"),
        ("home", "alice/best.pt", "~/best.pt"),
        ("home", "{}/home/alice/best.pt", "~/best.pt"),
        ("mnt/bob", "../../home/alice/best.pt", "~/best.pt"),
        ("home/alice/work", "{}/mnt/bob/best.pt", "@*/best.pt"),
    ],
)
def test_a_shown_path_names_no_user_and_leads_back_to_the_file(cwd, typed, shown, top, monkeypatch):
    monkeypatch.chdir(top / cwd)
    name = shown_path(typed.format(top))
    assert Path(name).match(shown) and len(Path(name).parts) == len(Path(shown).parts)
    assert os.path.abspath(real_path(name)) == os.path.abspath(typed.format(top))
    assert shown_path(name) == name


def test_files_of_one_name_in_hidden_folders_stay_apart(top):
    assert shown_path(top / "mnt/bob/best.pt") != shown_path(top / "mnt/best.pt")


@pytest.mark.parametrize("text", ["my.models:factory", "org/model", "@000000/best.pt"])
def test_other_names_stay_as_they_are(text):
    assert real_path(shown_path(text)) == text


def test_a_command_hides_the_path_of_a_test_set_too(top):
    line = command_line("gate", "--test-set", f"night={top}/home/alice/a=b")
    assert line == "probe gate --test-set 'night=~/a=b'"


def test_a_command_line_loses_its_private_folders(top):
    home = top / "home/alice"
    typed = f"{home}/bin/python '{home}/my code/train.py' --log={home}/log {{out}}/weights.pt a/b"
    shown = "~/bin/python '~/my code/train.py' --log=~/log {out}/weights.pt a/b"
    assert with_shown_paths(typed) == shown
