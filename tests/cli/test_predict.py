from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from outgrow import StudentRegressor


def test_new_rows_with_columns_in_another_order(fitted, outgrow, animals, as_typed):
    frame, truth = animals(200, 1)
    frame = frame[["pen", "weight", "height", "llm"]].rename(columns={"llm": "other"}).rename(columns=str.upper)
    frame.to_json("new.jsonl", orient="records", lines=True)
    for teacher in ("", "--teacher other"):
        assert outgrow(f"predict run/model.outgrow new.jsonl {teacher} --out out.csv").status == 0
        out = as_typed("out.csv")
        pd.testing.assert_frame_equal(out.iloc[:, :4], frame, check_dtype=False)
        assert np.mean(out.outgrow_label != truth) < 0.2


def test_one_row_is_read_as_in_the_fit_and_a_far_one_is_flagged(fitted, outgrow, as_typed):
    Path("one.csv").write_text("height,weight,pen\n1,01,12\n")
    outgrow("predict run one.csv --out out.csv")
    assert as_typed("out.csv").iloc[0, :-1].tolist() == ["1", "01", "12", "None"]
    Path("far.csv").write_text("height,weight,pen\n1,1,12\n-500,1,12\n")
    assert "far from the training rows" in outgrow("predict run far.csv --out out.csv").out
    assert as_typed("out.csv").outgrow_unfamiliar.tolist() == ["false", "true"]


@pytest.mark.parametrize(
    ("content", "line", "message"),
    [
        ("height,pen\n1,a\n", "run new.csv --out out.csv", "no column 'weight'"),
        ("height,weight,pen\ntall,1,a\n", "run new.csv --out out.csv", "line 2: 'tall' in column 'height'"),
        ("height,weight,pen\n1,1,a\n", "run new.csv --out ./new.csv", "would overwrite the input"),
        ("height,weight,pen\n1,1,a\n", "run new.csv --out run/model.outgrow", "would overwrite the input"),
        ("height,weight,pen\n1,1,a\n", "new.csv data.csv --out out.csv", "not an outgrow model"),
        ("height,weight,pen\n1,1,a\n", "new.csv run/model.outgrow --out out.csv", "predict run/model.outgrow new.csv"),
        ("height,weight,pen\n1,1,a\n", "new.csv run --out out.csv", "The model comes first"),
        ("mine\n", "run data.csv --out new.csv", "not an earlier output"),
        ("height,weight,pen\n1,1,a\n", "run data.csv --out new.csv", "not an earlier output"),
        ("outgrow_sheet,gold\nv1-a,cat\n", "run data.csv --out new.csv", "not an earlier output"),
        ("", "run data.csv --teacher llm --teacher truth --out out.csv", "fitted with 1 teacher"),
    ],
)
def test_mistakes(fitted, outgrow, content, line, message):
    Path("new.csv").write_text(content)
    result = outgrow(f"predict {line}")
    assert (result.status, Path("out.csv").exists(), Path("new.csv").read_text()) == (2, False, content)
    assert message in result.err


def test_a_model_saved_from_python(tmp_path, monkeypatch, outgrow):
    monkeypatch.chdir(tmp_path)
    frame = pd.DataFrame({"x": np.linspace(0, 1, 60), "code": ["01", "1", "b"] * 20})
    model = StudentRegressor(random_state=0).fit(frame, frame.x + (frame.code == "01"))
    model.save("m.outgrow")
    frame[:2].to_csv("new.csv", index=False, sep=";", decimal=",")
    outgrow("predict m.outgrow new.csv --out out.csv")
    np.testing.assert_allclose(pd.read_csv("out.csv").outgrow_label, model.predict(frame[:2]), atol=1e-5)


@pytest.mark.parametrize("name", ["out.tsv", "out.parquet", "out.xlsx", "out.json", "out.jsonl"])
def test_an_earlier_output_is_replaced_and_no_other_file(fitted, outgrow, name):
    assert [outgrow(f"predict run data.csv --out {name}").status for _ in range(2)] == [0, 0]
    edited = Path(name).read_bytes() + b"\n"
    Path(name).write_bytes(edited)
    assert "not an earlier output" in outgrow(f"predict run data.csv --out {name}").err
    assert Path(name).read_bytes() == edited


def test_the_labels_of_a_fit_are_not_replaced_by_predictions(fitted, outgrow):
    before = Path("run/labels.csv").read_bytes()
    assert "not an earlier output" in outgrow("predict run data.csv --out run/labels.csv").err
    assert Path("run/labels.csv").read_bytes() == before
