import pandas as pd
import pyarrow as pa
import pytest

from outgrow.io.tables import Table
from outgrow.workflow.blinding import names_models
from outgrow.workflow.fitting import run_fit
from outgrow.workflow.request import Request
from outgrow.workflow.roles import Roles
from outgrow.workflow.suggesting import run_suggest


@pytest.mark.parametrize(
    ("name", "values", "beside_text", "alone"),
    [
        ("author", ["gpt-4o", "meta-llama/Llama-3-70B", "human"], True, True),
        ("writer", ["Claude Sonnet 4", "Gemini 1.5 Pro"], True, True),
        ("model_a", ["M11", "M22"], True, False),
        ("systemName", ["ours", "baseline"], True, False),
        ("model", ["Corolla", "Golf"], True, False),
        ("model_year", ["2019", "2020"], False, False),
        ("system", ["You are a helpful and brief assistant."], False, False),
        ("species", ["llama", "alpaca", "falcon"], False, False),
        ("question", ["Is GPT-4 better than Llama 3 at sums?"], False, False),
    ],
)
def test_a_column_names_a_model_by_its_cells_or_by_its_name(name, values, beside_text, alone):
    table = Table.of(pa.table({name: values}), "data")
    assert [names_models(table, name, beside_work=flag) for flag in (True, False)] == [beside_text, alone]


def test_a_sheet_withholds_models_and_raw_answers_and_says_so(tmp_path):
    columns = {"size": [1.5, 2.5, 0.5, 4.5, 3.5] * 12, "model": ["gpt-4o", "llama-3", "llama-3"] * 20}
    frame = pd.DataFrame(columns | {"llm_raw": ["hm", "hm", "well", "well"] * 15, "llm": ["yes", "no"] * 30})
    frame.to_csv(tmp_path / "data.csv", index=False)
    run_fit(Request(tmp_path / "data.csv", tmp_path / "run", Roles(("llm",))), lambda *_: None, lambda step: None)
    notes = run_suggest(tmp_path / "run", 5, tmp_path / "a.csv")[2]
    assert list(pd.read_csv(tmp_path / "a.csv"))[3:] == ["size", "gold"]
    assert [note.split("'")[1] for note in notes if "not shown" in note] == ["model", "llm_raw"]
