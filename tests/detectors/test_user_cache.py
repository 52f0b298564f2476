import json
import os

import pytest

from probe_assets.detectors.user_cache import downloads_folder, keep_within_cap


@pytest.fixture
def downloads(tmp_path, monkeypatch):
    """Three models of 100 bytes; the first was used longest ago."""
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    folders = [downloads_folder() / f"models--lab--{name}" for name in "cab"]
    for age, folder in enumerate(folders):
        folder.mkdir(parents=True)
        (folder / "weights").write_bytes(bytes(100))
        os.utime(folder, (age, age))
    return folders


def test_the_least_recently_used_goes_first_and_never_the_one_in_use(downloads):
    keep_within_cap(downloads[0], cap_bytes=200)
    assert [folder.exists() for folder in downloads] == [True, False, True]
    keep_within_cap(downloads[0], cap_bytes=1)
    assert [folder.exists() for folder in downloads] == [True, False, False]


def test_the_command_shows_the_cache_and_clears_only_that(downloads, probe, tmp_path):
    (theirs := tmp_path / "cache/theirs").mkdir()
    (theirs / "weights").touch()
    (downloads_folder().parent / "link").symlink_to(theirs)
    assert json.loads(probe("cache", "--json")[1])["bytes"] == 300
    assert "holds 0 MB" in probe("cache", "--clear")[1]
    assert not downloads_folder().exists() and (theirs / "weights").exists()
