import pandas as pd

from probe_assets.execution.lineage import SEEN_COLUMNS, Lineage
from tests.support import sample_of


def test_a_seen_image_gives_away_the_scene_that_it_is_in_today():
    recorded = pd.DataFrame([("a", "a", "its scene then")], columns=SEEN_COLUMNS)
    seen, neighbour = (sample_of(name=name, group="its scene now") for name in "ab")
    other = sample_of(name="c")
    assert Lineage(recorded, True).unseen([neighbour, other], among=[seen]) == [other]
