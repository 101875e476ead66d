"""An untidy table gives the same labels in Python, on the command line and streamed, and one model serves all."""

import contextlib

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import outgrow as library
from outgrow.io import blocks
from outgrow.student import weak
from outgrow.workflow import dataset

ROWS = 600
NUMBERS = ["{:.2f}", " {:.2f} kg", "${:,.2f}", "{:.1f}%", "{:.3e}"]
DAYS = ["%Y-%m-%d", "%d.%m.%Y", "%m/%d/%Y %H:%M", "%d %b %Y"]
CLASSES = ["{}", " {}.", "**{}**", "Label: {}", '{{"answer": "{}"}}']
AMOUNTS = ["{:.2f}", "Rating: {:.2f}", "{:.2f} points"]
BLANKS = ["", "NA", "n/a", "null"]


@st.composite
def untidy_tables(draw):
    """Cells as text, as a person or a program might have typed them; and whether the answers are numbers."""
    rng = np.random.default_rng(draw(st.integers(0, 1000)))
    a, b, c, noise = rng.normal(size=(4, ROWS))
    marks = str.maketrans(",.", ".,") if draw(st.booleans()) else {}
    blank, numeric = draw(st.sampled_from(BLANKS)), draw(st.booleans())

    def written(values, forms):
        form = draw(st.sampled_from(forms))
        return np.where(rng.random(ROWS) < 0.05, blank, [form.format(value).translate(marks) for value in values])

    days = pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.integers(400 * 24, size=ROWS), "h")
    table = {
        "id": np.arange(ROWS).astype(str),
        "weight": written(70 + 9 * a, NUMBERS),
        "price": written(1500 + 400 * b, NUMBERS),
        "day": days.strftime(draw(st.sampled_from(DAYS))),
        "depot": [rng.choice([name, f" {name.upper()}"]) for name in np.where(c > 0, "north", "007")],
        "site": rng.choice(["NA", "1", "1.0", *map(str, range(2, draw(st.sampled_from([150, 9000]))))], ROWS),
    }
    truth, said = a + b / 2, a + b / 2 + 0.5 * c + 0.3 * noise
    if numeric:
        table["llm"], gold = written(5 + said, AMOUNTS), written(5 + truth, ["{:.2f}"])
    else:
        names = np.array(["late", "on time", "early"])[np.digitize([truth, said], [-0.5, 0.5])]
        table["llm"], gold = [rng.choice(CLASSES).format(name) for name in names[1]], names[0]
    table["llm"] = np.where(rng.random(ROWS) < 0.03, "I cannot say", table["llm"])
    return pd.DataFrame(table | {"truth": np.where(rng.random(ROWS) < 0.12, gold, blank)}), numeric


@settings(max_examples=6, derandomize=True, deadline=None, database=None)
@given(untidy_tables(), st.sampled_from(",;\t"), st.booleans())
def test_python_the_command_and_a_stream_agree(tmp_path_factory, outgrow, untidy, separator, grouped):
    (table, numeric), folder = untidy, tmp_path_factory.mktemp("untidy")
    X, line = (
        table.drop(columns=["llm", "truth", "site"]),
        f"--teacher llm --gold truth --{'group' if grouped else 'ignore'} site",
    )
    with contextlib.chdir(folder), pytest.MonkeyPatch.context() as patch:
        patch.setattr(dataset, "SAMPLE_ROWS", 400)
        patch.setattr(blocks, "BLOCK_ROWS", 128)
        patch.setattr(weak, "LANDMARKS", 64)
        table.to_csv("data.csv", index=False, sep=separator)
        table.to_parquet("data.parquet", row_group_size=100)
        kind = library.StudentRegressor if numeric else library.StudentClassifier
        model = kind(random_state=0).fit(X, table.llm, table.truth, groups=table.site if grouped else None)
        summaries = {"held": outgrow(f"fit data.csv {line} --out held --json").json}
        patch.setattr(blocks, "HELD_BYTES", 0)
        summaries["text"] = outgrow(f"fit data.csv {line} --out text --json").json
        summaries["parquet"] = outgrow(f"fit data.parquet {line} --out parquet --json").json
        model.save("python.outgrow")
        assert outgrow("predict python.outgrow data.csv --out out.csv").status == 0

        def same(labels, expected):
            assert list(labels) == pytest.approx(list(expected), abs=1e-3)

        assert model.featurizer_.used == {"weight": "number", "price": "number", "day": "date", "depot": "category"}
        same(pd.read_csv("out.csv").outgrow_label, model.predict(X))
        for name, summary in summaries.items():
            labels = (
                pd.read_parquet("parquet/labels.parquet") if name == "parquet" else pd.read_csv(f"{name}/labels.csv")
            )
            same(labels.outgrow_label, model.labels_)
            same(library.load(name).predict(X), model.predict(X))
            assert summary["verdict"]["labels"]["low"] == pytest.approx(model.verdict_["labels"].low, abs=1e-3)


def test_a_stream_tops_its_sample_up_with_the_rows_of_a_rare_teacher(outgrow, small_blocks):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(6000, 2)), columns=["a", "b"])
    teacher = (X.a + rng.normal(size=6000) / 3).where(rng.random(6000) < 0.01)
    X.assign(teacher=teacher).to_parquet("data.parquet")
    assert outgrow("fit data.parquet --teacher teacher --out run").status == 0
    expected = library.StudentRegressor(random_state=0).fit(X, teacher).labels_
    assert list(pd.read_parquet("run/labels.parquet").outgrow_label) == pytest.approx(list(expected), abs=1e-3)
