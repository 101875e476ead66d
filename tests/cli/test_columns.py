from pathlib import Path

import pytest

from outgrow.io.readers import read_table
from outgrow.schema.fields import Field


def test_image_paths_count_from_the_data_file(tmp_path):
    (tmp_path / "cat.png").touch()
    (tmp_path / "data.csv").write_text("picture,llm\ncat.png,a\n,b\ndog.png,a\n")
    paths = Field("picture", "image").read(read_table(tmp_path / "data.csv"), "picture")
    assert paths.to_pylist() == [str(tmp_path / "cat.png"), "", "dog.png"]


@pytest.mark.parametrize("options", ["", "--features height"])
def test_a_forgotten_gold_column_is_no_feature(fitted, outgrow, options):
    Path("named.csv").write_text(Path("data.csv").read_text().replace("truth", "Gold", 1))
    columns = outgrow(f"fit named.csv --teacher llm --out other --json {options}").json["columns"]
    assert "--gold" in columns["left_out"]["Gold"]
    assert "Gold" not in columns["used"]
