"""A message names the fix."""

import pandas as pd
import pyarrow as pa
import pytest

from outgrow import OutgrowError
from outgrow.features.columns.images import _content
from outgrow.features.featurizer import KINDS, Featurizer
from outgrow.features.table.frames import read_frame
from outgrow.features.table.selection import select


def test_dates_as_local_text_name_the_conversion():
    days = pd.DataFrame({"day": pd.date_range("2017-06-01", periods=40)})
    typed = days.assign(day=days.day.dt.strftime("%m/%d/%Y"))
    assert "pd.to_datetime" in Featurizer.fit(typed).notes[0]
    with pytest.raises(OutgrowError, match=r"row 0: '06/01/2017' is not a date.*pd\.to_datetime"):
        Featurizer.fit(days).transform(typed)


def test_a_missing_image_says_where_it_was_sought(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(FileNotFoundError) as error:
        _content(pa.scalar("pics/a.png"))
    assert error.value.strerror == f"no such file in {tmp_path}"


@pytest.mark.parametrize(("ending", "asked"), [(".jpg", True), (".jpg is blurred", False)])
def test_image_paths_as_text_are_questioned(ending, asked):
    frame = read_frame({"path": [None, *(f"pics/{row}{ending}" for row in range(5))]})
    assert any("--image" in note for note in select(frame, {"path": "text"}, tuple(KINDS), None, ()).notes) == asked
