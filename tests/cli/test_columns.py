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


def test_a_group_that_is_a_text_stays_a_feature(tmp_path, monkeypatch, outgrow):
    monkeypatch.chdir(tmp_path)
    rows = (f"How heavy is the parcel on shelf number {row // 4} today?,{row % 7},{row % 7 > 2}" for row in range(60))
    Path("data.csv").write_text("\n".join(["prompt,weight,llm", *rows]))
    line = "fit data.csv --teacher llm --group prompt --effort fast --out run --json"
    assert outgrow(line).json["columns"]["used"] == {"weight": "number", "prompt": "text"}
    assert outgrow(f"{line} --ignore prompt").json["columns"]["used"] == {"weight": "number"}
