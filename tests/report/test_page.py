import re
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest

from outgrow import OutgrowError, StudentClassifier, load
from outgrow.report import render_report, write_report


def badges(page):
    return re.findall(r'class="badge">(\w+)<', page.html)


def test_the_page_leads_with_the_verdicts_and_their_intervals(classes, read):
    page = render_report(classes.model, data=classes.data)
    text = read(page).text
    assert badges(page) == ["Better", "Better"]
    for verdict in classes.model.verdict_.values():
        assert f"better by {100 * verdict.low:.1f} to {100 * verdict.high:.1f} points" in text
    headings = ["What is in your data", "How the teacher was", "Where the teacher is", "What to do next"]
    assert [text.rindex(each) for each in headings] == sorted(text.rindex(each) for each in headings)
    assert text.index("Contains rows of your data") < text.index("The student") < text.index(headings[0])
    assert "Look into shop = secret-north" in text
    assert "same (the same on every row)" in text


def test_users_text_stays_text_and_nothing_is_fetched(classes, read):
    reading = read(render_report(classes.model, data=classes.data))
    names = [tag for tag, _ in reading.tags]
    assert names.count("script") == 1
    assert "img" not in names
    assert [value for _, found in reading.tags for key, value in found.items() if key in ("src", "href")] == ["data:,"]
    for name in classes.model.classes_:
        assert name in reading.text


def test_without_rows_no_cell_is_left(classes, read):
    assert any("secret" in note for note in classes.model.notes_)
    page = render_report(classes.model, data=classes.data, rows=False)
    assert "secret" not in page.html
    assert not read(page).table
    assert "Contains no data rows" in page.html
    assert badges(page) == ["Better", "Better"]


def test_a_reason_for_leaving_a_column_out_may_quote_a_cell(classes):
    fit, featurizer = classes.model.fit_, classes.model.featurizer_
    schema = replace(featurizer.schema, left_out={"scan": "files that are not here, such as 'secret.png'"})
    model = replace(fit, model=replace(fit.model, featurizer=replace(featurizer, schema=schema)))
    assert "secret.png" in render_report(model).html
    assert "secret" not in render_report(model, rows=False).html


@pytest.mark.parametrize("job", ["classes", "numbers", "panel"])
@pytest.mark.parametrize(("gold", "outcome"), [(0, "Unverified"), (1, "Inconclusive"), (12, "Inconclusive")])
def test_little_gold_claims_nothing(request, read, job, gold, outcome):
    job = request.getfixturevalue(job)
    model = job.with_gold(np.random.default_rng(0).choice(len(job.truth), gold, replace=False))
    page = render_report(model, data=job.data)
    text = read(page).text
    assert badges(page) == [outcome] * 2
    assert "model.suggest(" in text
    assert not re.search(
        r"\b(beats?|Use the new|nan|inf|None|against gold|after gold|distrusted|commonest|within|Quote)\b", text
    )


def test_gold_that_is_not_random_is_named_and_scores_nothing(numbers, read):
    model = numbers.with_gold(np.argsort(numbers.teacher)[:60])
    page = render_report(model, data=numbers.data)
    text = read(page).text
    assert badges(page) == ["Unverified"] * 2
    assert model.verdict_["labels"].reason in text
    assert "no random gold · 60 other gold rows" in text
    assert "picked_gold" in text
    assert "95%" not in text


def test_many_classes_make_a_small_page(read):
    rng = np.random.default_rng(0)
    truth = np.arange(900) % 300
    gold = np.where(rng.random(900) < 0.05, truth, np.nan)
    model = StudentClassifier(random_state=0).fit(rng.normal(size=(900, 2)), truth, gold=gold)
    page = render_report(model)
    assert f"never checked {300 - len(set(truth[~np.isnan(gold)]))} classes" in read(page).text
    assert len(page.html) < 100_000


def test_a_saved_work_model_gives_the_same_page(numbers, tmp_path):
    numbers.model.save_work(tmp_path / "work")
    write_report(load(tmp_path / "work"), tmp_path / "new" / "report.html", data=numbers.data)
    written = (tmp_path / "new" / "report.html").read_text(encoding="utf-8")
    assert written == render_report(numbers.model, data=numbers.data).html


def test_mistakes_are_named_and_leave_the_earlier_page(numbers, tmp_path):
    path = tmp_path / "report.html"
    path.write_text("earlier")
    numbers.model.save(tmp_path / "model")
    for model, data, message in [
        (StudentClassifier(), None, "Call fit first"),
        (load(tmp_path / "model"), None, "prediction only"),
        (numbers.model, numbers.data[:10], "data has 10 rows and the model was fitted on 400"),
    ]:
        with pytest.raises(OutgrowError, match=message):
            write_report(model, path, data=data)
    assert path.read_text() == "earlier"


def test_a_notebook_gets_the_page_in_a_frame(classes, read):
    page = render_report(classes.model, data=classes.data)
    ((tag, attributes),) = read(replace(page, html=page._repr_html_())).tags
    assert (tag, attributes["sandbox"], attributes["srcdoc"]) == ("iframe", "allow-scripts", page.html)


def test_the_report_imports_no_slow_library():
    code = "import sys, outgrow.report; print({'matplotlib', 'sklearn', 'scipy.stats', 'PIL'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
