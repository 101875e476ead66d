"""A message names the fix."""

import pandas as pd
import pyarrow as pa
import pytest

from outgrow import OutgrowError
from outgrow.features.images import _content
from outgrow.io.frames import read_frame

from stages import featurize


def test_dates_in_a_frame_that_could_be_read_two_ways_name_the_conversion():
    days = pd.DataFrame({"day": pd.date_range("2017-06-01", periods=10)})
    typed = days.assign(day=days.day.dt.strftime("%m/%d/%Y"))
    assert featurize(typed).used == {"day": "category"}
    assert "pd.to_datetime" in featurize(typed).notes[0]
    with pytest.raises(OutgrowError, match=r"row 0: '06/01/2017' .* could be 06 January 2017 or .*pd\.to_datetime"):
        featurize(days).transform(typed)


def test_a_missing_image_says_where_it_was_sought(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(FileNotFoundError) as error:
        _content(pa.scalar("pics/a.png"))
    assert error.value.strerror == f"no such file in {tmp_path}"


@pytest.mark.parametrize(("ending", "asked"), [(".jpg", True), (".jpg is blurred", False)])
def test_image_paths_as_text_are_questioned(tiny, ending, asked):
    frame = read_frame({"path": [None, *(f"pics/{row}{ending}" for row in range(5))]})
    assert any("--image" in note for note in featurize(frame, {"path": "text"}, tiny).notes) == asked
