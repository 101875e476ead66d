from dataclasses import replace

import numpy as np
from sklearn.base import clone

from outgrow.report import render_report, rows
from outgrow.report.facts import Facts
from outgrow.student.spectrum import BandFinding
from outgrow.workflow import dataset


def test_the_table_holds_exactly_the_changed_rows(classes, read):
    labels = classes.model.labels_
    changed = set(np.flatnonzero(labels != classes.teacher).tolist()) - {7}
    reading = read(render_report(classes.model, data={"remark": classes.data["remark"].to_pylist()}))
    assert {int(row[0]) for row in reading.table} == changed
    for row, content, said, label, sure in reading.table:
        assert f"r{row}x" in content
        assert (said, label) == (classes.teacher[int(row)], labels[int(row)])
        assert (sure == "gold") == (int(row) in classes.model.fit_.gold.design.rows)
    assert f"on {len(changed)} rows" in reading.text
    assert "no answer on 1 row," in reading.text


def test_several_teachers_are_compared_by_their_vote(panel):
    model = panel.with_gold([])
    ones, zeros = (np.sum(panel.teacher == value, axis=0) for value in (1, 0))
    changed = {each.row for each in rows.find_changes(Facts.of(model, quoting=True)).sample}
    assert changed - set(np.flatnonzero(ones == zeros)) == set(
        np.flatnonzero((model.labels_ != (ones > zeros)) & (ones != zeros))
    )


def test_many_rows_are_sampled_and_numbers_keep_the_digits_that_differ(numbers, monkeypatch):
    monkeypatch.setattr(dataset, "SAMPLE_ROWS", 200)
    model = clone(numbers.model).fit(numbers.data, numbers.teacher, gold=numbers.gold(np.arange(0, 400, 5)))
    monkeypatch.setattr(rows, "MOST_CHANGES", 50)
    changes = rows.find_changes(Facts.of(model, quoting=True))
    assert changes.sentence.startswith("In a random sample of 200 rows")
    assert len(changes.sample) == 50
    for each in changes.sample:
        shown = float(each.label.replace(",", "")) - float(each.teacher.replace(",", ""))
        assert np.isclose(shown, model.labels_[each.row] - numbers.teacher[each.row], rtol=0.1)


def test_only_bands_that_gold_turned_well_down_are_shown(classes):
    facts = Facts.of(classes.model, quoting=True)
    band = BandFinding("rbf", 3, 9, weight=-0.5, effect=0.1, code=0, low_rows=(1, 2), high_rows=(3, 4))
    bands = band, replace(band, effect=1e-4), replace(band, weight=0.5)
    (exhibit,) = rows.find_exhibits(replace(facts, slices=(), spectrum=replace(facts.spectrum, bands=bands)))
    assert "modes 3 to 9" in exhibit.about
    assert "modes" not in exhibit.title
    towards = f"Rows that it leans to call “{classes.model.classes_[0]}”"
    assert exhibit.lists == {towards: (3, 4), "Rows that it leans not to": (1, 2)}
