import numpy as np
import pandas as pd
import pytest

import outgrow
from outgrow.cli import main
from outgrow.workflow.dataset import draw_sample

ROWS = 6000


@pytest.fixture
def large():
    """A table several times the sample, and a teacher that errs on one small cluster."""
    rng = np.random.default_rng(0)
    kind = rng.choice(3, ROWS, p=[0.46, 0.46, 0.08])
    X = pd.DataFrame((5 * np.eye(3)[kind] + rng.normal(size=(ROWS, 3))).round(3), columns=list("abc"))
    truth = np.array(["cat", "dog", "cat"], object)[kind]
    return X, np.where(kind == 2, "dog", truth), truth, np.where(np.arange(ROWS) < 100, truth, None)


@pytest.mark.parametrize("count", [0, -1, 2.5, "3", True])
def test_a_bad_count_is_refused(classes, count):
    data = classes(rows=50, gold=0)
    with pytest.raises(outgrow.OutgrowError, match="whole number"):
        outgrow.StudentClassifier().fit(data.X, data.teacher).suggest(count)


@pytest.mark.parametrize("kind", [outgrow.StudentRegressor, outgrow.StudentClassifier])
def test_the_loop_runs_until_no_row_is_left(classes, kind):
    data = classes(rows=60, gold=0)
    model, sizes = kind(random_state=0).fit(data.X, data.teacher), []
    while len(rows := model.suggest(25)):
        model = model.with_gold(np.where(np.isin(np.arange(60), rows), data.truth, np.nan))
        sizes.append(len(rows))
    assert (sizes, model.labels_.tolist()) == ([25, 25, 10], data.truth.tolist())
    assert model.verdict_["labels"].teacher_error > 0


@pytest.mark.usefixtures("small_sample")
def test_few_changed_rows_are_drawn_from_the_whole_table(large):
    X, teacher, truth, gold = large
    model = outgrow.StudentClassifier(random_state=0).fit(X, teacher, gold=gold)
    rows = model.suggest(60)
    outside = np.setdiff1d(rows, draw_sample(ROWS, model.fit_.work.seed))
    assert len(outside) > 20
    assert (model.labels_[outside] != teacher[outside]).all()
    skipped = rows[np.isin(rows, outside)][0]
    verdict = model.with_gold(
        np.where(np.isin(np.arange(ROWS), rows) & (np.arange(ROWS) != skipped), truth, None)
    ).verdict_
    assert (verdict["labels"].outcome, verdict["labels"].gold_rows, verdict["labels"].skipped) == ("better", 159, 1)
    assert verdict["labels"].teacher_error == pytest.approx(model.verdict_["labels"].teacher_error, abs=0.03)


@pytest.mark.usefixtures("small_sample")
@pytest.mark.parametrize("name", ["data.csv", "data.parquet"])
def test_a_sheet_draws_from_the_whole_file_as_python_does(large, name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    X, teacher, truth, gold = large
    getattr(X.assign(llm=teacher, truth=gold), f"to_{name[5:]}")(name, index=False)
    fit = f"fit {name} --teacher llm --gold truth --out run"
    for line in (fit, "suggest run --rows 60 --out a.csv"):
        with pytest.raises(SystemExit, match="0"):
            main(line.split())
    sheet, model = pd.read_csv("a.csv"), outgrow.StudentClassifier(random_state=0).fit(X, teacher, gold=gold)
    assert sheet.outgrow_row.tolist() == model.suggest(60).tolist()
    assert sheet.a.tolist() == X.a[sheet.outgrow_row].tolist()
    sheet.assign(gold=truth[sheet.outgrow_row]).to_csv("a.csv", index=False)
    with pytest.raises(SystemExit, match="0"):
        main([*fit.split(), "--gold-file", "a.csv"])
    assert outgrow.load("run").verdict_["labels"].gold_rows == 160
