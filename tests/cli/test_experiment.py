import json
from functools import partial

import numpy as np
import pytest
import typer
from PIL import Image
from typer.testing import CliRunner

from outgrow import OutgrowError
from outgrow.cli.experiment import experiment
from outgrow.experiments import neural, synthetic


@pytest.fixture
def run(tmp_path):
    app = typer.Typer()
    app.command()(experiment)
    return lambda *words: CliRunner().invoke(app, [*words, "--runs", "2", "--out", str(tmp_path / "out")])


def test_synthetic_prints_the_json_that_it_writes_beside_its_figures(run, tmp_path):
    result = json.loads(run("synthetic", "--noise", "spectral", "--json").stdout)
    out = tmp_path / "out"
    assert result == json.loads((out / "synthetic-spectral.json").read_text())
    assert result["teacher_risk"] == pytest.approx(0.44)
    assert [row["modes"] for row in result["rows"]] == list(range(1, 11))
    assert {"measured", "predicted", "printed"} < set(result["rows"][0])
    for name in ("synthetic-spectral", "synthetic-spectral-modes"):
        assert (out / f"{name}.pdf").read_bytes().startswith(b"%PDF")
        with Image.open(out / f"{name}.png") as image:
            assert np.asarray(image).std() > 10


def test_an_earlier_run_is_replaced_and_an_edited_file_stops_the_next_before_it_starts(run, tmp_path, monkeypatch):
    assert [run("synthetic", "--seed", seed).exit_code for seed in "01"] == [0, 0]
    (tmp_path / "out/synthetic-modes.pdf").write_text("annotated")
    monkeypatch.delattr(synthetic, "run")
    assert "synthetic-modes.pdf has been changed" in str(run("synthetic").exception)
    assert (tmp_path / "out/synthetic-modes.pdf").read_text() == "annotated"


def test_cifar_prints_a_table(run, tmp_path):
    records = np.random.default_rng(0).integers(0, 256, (90, 3073), np.uint8)
    records[:, 0] = [3, 5] * 45
    (tmp_path / "test_batch.bin").write_bytes(records.tobytes())
    printed = run("cifar", "--data", str(tmp_path)).stdout
    assert "1.92250" in printed
    assert "The data has 90 images" in printed


def test_neural_has_a_row_for_each_width_and_time(run, tmp_path, monkeypatch):
    monkeypatch.setattr(neural, "run", partial(neural.run, widths=(8, 32), times=(1, 2)))
    assert "learns features" in run("neural").stdout
    rows = json.loads((tmp_path / "out" / "neural.json").read_text())["rows"]
    assert [(row["width"], row["time"]) for row in rows] == [(8, 1), (8, 2), (32, 1), (32, 2)]


@pytest.mark.parametrize(("words", "message"), [(["cifar"], "Download"), (["synthetic", "--data", "x"], "Leave out")])
def test_data_is_never_substituted_or_ignored(words, message, run, tmp_path):
    error = run(*words).exception
    assert isinstance(error, OutgrowError)
    assert message in str(error)
    assert not (tmp_path / "out").exists()
