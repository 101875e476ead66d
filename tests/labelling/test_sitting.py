import io
import json
from dataclasses import replace
from pathlib import Path

import pandas as pd
import pytest
from PIL import Image

from outgrow.cli.reporting import fit_and_report
from outgrow.errors import OutgrowError
from outgrow.io import blocks
from outgrow.labelling import sitting
from outgrow.labelling.cards import make_cards
from outgrow.workflow import dataset
from outgrow.workflow.entries import DECIDED, DISPUTED, SKIPPED, USED
from outgrow.workflow.formats import read_run
from outgrow.workflow.journal import JOURNAL, read_journal
from outgrow.workflow.ledger import Ledger
from outgrow.workflow.request import read_last_fit
from outgrow.workflow.sheets import sheet_rows
from outgrow.workflow.suggesting import run_suggest


def in_ledger(status, folder="run"):
    return {entry.row: entry.label for entry in read_run(Path(folder)).ledgers[0].having(status)}


def test_rows_come_in_the_order_drawn_and_show_only_their_content(run, open_tab):
    tab = open_tab()
    assert [name for name, _ in tab.state["card"]["texts"]] == ["id", "weight", "pen"]
    assert set(tab.state["card"]) == {"name", "label", "excerpt", "images", "texts", "disputed"}
    drawn = tab.sitting.pool.draw(sitting.AHEAD, (), "")
    assert tab.label("puppy", None, "kitten") == [entry.row for entry in drawn[:3]]
    assert len(read_journal(run)) == 3


def test_a_fit_takes_the_latest_answer_for_each_row_and_an_undo_withdraws_one(run, open_tab):
    tab = open_tab()
    a, b, c, d = tab.label("puppy", "puppy", None, "kitten")
    assert (tab.fit(run)["gold_rows"], in_ledger(SKIPPED)) == (3, {c: None})
    tab.sitting.refresh()
    following = tab.row
    tab.post("answer", card=tab.state["recent"][3]["name"], label="KITTEN ")
    tab.post("skip", card=tab.state["recent"][2]["name"])
    tab.post("undo")
    assert (tab.row, tab.state["done"], tab.state["skipped"]) == (d, 1, 2)
    assert (tab.fit(run)["gold_rows"], in_ledger(USED), set(in_ledger(SKIPPED))) == (1, {a: "kitten"}, {b, c})
    assert open_tab().row == d
    assert (tab.label("puppy"), tab.row) == ([d], following)


def test_a_refit_keeps_the_row_on_screen_and_no_row_comes_twice(run, open_tab, monkeypatch):
    monkeypatch.setattr(sitting, "AHEAD", 50)
    tab = open_tab()
    rows = tab.label("puppy", None, "kitten")
    tab.fit(run)
    rows += tab.label("puppy")
    card = tab.state["card"]
    tab.sitting.refresh()
    assert (tab.load()["card"], tab.state["unfitted"]) == (card, 1)
    assert sorted(rows + tab.label(*["puppy"] * 116)) == list(range(120))
    assert tab.state["card"] is None


def test_the_page_and_sheets_do_not_share_rows(run, open_tab):
    tab = open_tab()
    rows = tab.label("puppy", None)
    run_suggest(run, 10, Path("a.csv"))
    tab.sitting.refresh()
    rows += tab.label("puppy", "puppy", "puppy")[1:]  # the first was on screen already
    assert set(rows).isdisjoint(sheet_rows(Path("a.csv")))


def test_a_stale_tab_changes_nothing(run, open_tab):
    first = open_tab()
    second, third = open_tab(beside=first), open_tab(beside=first)
    first.label("puppy")
    assert "Another tab" in second.post("answer", label="kitten")
    assert "Another tab" in third.post("undo")
    assert ([entry.label for entry in read_journal(run)], second.row) == (["puppy"], first.row)
    assert first.post("instructions", text="Weigh it.", was="") is None
    assert "another tab" in second.post("instructions", text="Guess.", was="")
    assert open_tab().state["instructions"] == "Weigh it."


def test_a_torn_last_line_is_dropped_and_other_damage_is_named(run, open_tab):
    rows = open_tab().label("puppy", "kitten")
    (run / JOURNAL).write_bytes((run / JOURNAL).read_bytes()[:-9])
    assert open_tab().label("puppy") == rows[1:]
    assert [entry.label for entry in read_journal(run)] == ["puppy", "puppy"]
    whole = (run / JOURNAL).read_text()
    for line, message in (("[]\n", "line 3 is damaged"), ('{"version": 2}\n', "newer outgrow")):
        (run / JOURNAL).write_text(whole + line)
        with pytest.raises(OutgrowError, match=message):
            read_journal(run)


def test_answers_wait_while_the_folder_holds_other_data(run, open_tab, fit, pets):
    tab = open_tab()
    tab.label("puppy", "kitten")
    tab.fit(run)
    summary = fit(pets().assign(weight=lambda frame: frame.weight + 0.01))
    assert summary["gold_rows"] == 0
    assert any(note.startswith("Set aside 2 labels from the labelling page") for note in summary["notes"])
    tab.sitting.refresh()
    assert "Another tab" in tab.post("answer", label="puppy")
    assert tab.state["recent"] == []
    assert fit(pets())["gold_rows"] == 2


def test_a_streamed_table_is_labelled_too(fit, pets, open_tab, monkeypatch):
    monkeypatch.setattr(dataset, "SAMPLE_ROWS", 200)
    monkeypatch.setattr(blocks, "HELD_BYTES", 0)
    fit(pets(rows=600))
    tab = open_tab()
    rows = tab.label("puppy", "kitten")
    assert fit(pets(rows=600), seed=1)["gold_rows"] == 2
    assert list(pd.read_csv("run/labels.csv").outgrow_label[rows]) == ["puppy", "kitten"]
    assert [card["label"] for card in open_tab().state["recent"]] == ["kitten", "puppy"]


def test_two_sheets_that_differ_are_decided_on_the_page_until_they_agree(run, open_tab):
    run_suggest(run, 4, Path("a.csv"))
    sheet = pd.read_csv("a.csv", dtype=str)
    first, second = open_tab().state["classes"][:2]

    def fitted(labels):
        for name, label in zip(("a.csv", "b.csv"), labels, strict=True):
            sheet.assign(gold=[label, first, first, first]).to_csv(name, index=False)
        request = replace(read_last_fit(run).request, sheets=(Path("a.csv"), Path("b.csv")))
        fit = fit_and_report(request, say=lambda step: None)[0]
        return {entry.row: entry.label for entry in fit.ledger.having(USED)}.get(int(sheet.outgrow_row[0]))

    assert fitted([first, second]) is None
    tab = open_tab()
    assert tab.state["card"]["disputed"] == sorted([first, second])
    tab.label(second)
    assert [fitted(labels) for labels in ([first, second], [first, first])] == [second, first]


def test_a_dispute_comes_first_and_its_decision_can_be_withdrawn(run, open_tab, monkeypatch):
    entry = open_tab().sitting.pool.draw(5, (), "anna.csv")[4]._replace(status=DISPUTED)
    disputed = [entry._replace(label="puppy"), entry._replace(label="kitten", source="ben.csv")]
    assert Ledger((*disputed, entry._replace(status=USED))).disputes() == {entry.row: disputed}
    monkeypatch.setattr(Ledger, "disputes", lambda self: {entry.row: disputed})
    tab = open_tab()
    assert tab.state["card"]["disputed"] == ["kitten", "puppy"]
    assert tab.label("kitten") == [entry.row]
    assert read_journal(run) == [entry._replace(label="kitten", status=USED, source=DECIDED)]
    assert (tab.fit(run)["gold_rows"], open_tab().state["card"]["disputed"]) == (1, [])
    tab.post("undo")
    tab.post("skip")
    assert (tab.fit(run)["gold_rows"], in_ledger(SKIPPED), open_tab().row) == (0, {}, entry.row)


def test_a_new_class_is_taken_unless_it_would_stop_the_fit(run, open_tab):
    tab = open_tab()
    for typed, message in (("kiten", "slip for 'kitten'"), ("n/a", "blank"), (" ", "blank"), ("a\0", "one line")):
        assert message in tab.post("answer", label=typed)
    tab.label("Ferret", "ferret")
    assert tab.state["classes"] == ["kitten", "puppy", "Ferret"]
    assert tab.fit(run)["classes"] == ["Ferret", "kitten", "puppy"]
    tab.sitting.refresh()
    assert tab.load()["classes"] == ["kitten", "puppy", "Ferret"]


@pytest.mark.parametrize(
    ("grades", "listed", "refusal"),
    [(("low", "mid", "high"), True, "not among the classes"), (("2", "9", "10"), False, "not all numbers")],
)
def test_grades_are_offered_in_their_order(fit, pets, open_tab, grades, listed, refusal):
    fit(pets(grades), task="ordinal", classes=grades if listed else None)
    tab = open_tab()
    assert (tab.state["classes"], tab.state["open"]) == (list(grades), not listed)
    assert refusal in tab.post("answer", label="superb")
    assert ", ".join(map(repr, grades)) in run_suggest(Path("run"), 5, Path("a.csv"))[2][0]


def test_numbers_are_read_as_the_fit_reads_them(fit, pets, open_tab):
    fit(pets().assign(llm=lambda frame: frame.weight * 2 + 0.25))
    tab = open_tab()
    for typed in ("heavy", "", "nan", "inf", "1e300", "1,234", "4/5", "12k"):
        assert "not a number" in tab.post("answer", label=typed)
    rows = tab.label("2,5", "1,234.5", "-3")
    tab.fit(Path("run"))
    assert list(pd.read_csv("run/labels.csv").outgrow_label[rows]) == [2.5, 1234.5, -3]


def test_a_failed_fit_is_shown_and_the_sitting_goes_on(run, open_tab):
    tab = open_tab()
    tab.label("puppy")
    (run / "summary.json").write_text("edited")
    assert "summary.json has changed" in tab.post("finish")
    assert "summary.json has changed" in tab.state["failure"]
    tab.label("kitten")
    (run / "summary.json").unlink()
    assert (tab.post("finish"), tab.state["failure"], len(in_ledger(USED))) == (None, "", 2)
    assert "being finished" in tab.post("answer", label="puppy")


def test_only_the_token_at_a_loopback_name_is_answered(run, open_tab):
    client = open_tab().client
    assert "default-src 'none'" in client.get("/token/").headers["Content-Security-Policy"]
    assert [client.get(path).status_code for path in ("/", "/other/state", "/static/page.js", "/é/")] == [403] * 4
    refused = client.get("/token/state", headers={"Host": "example.test"})
    assert (refused.status_code, b"weight" in refused.data) == (400, False)
    assert client.post("/token/undo", data='{"turn": 1}').status_code == 415
    assert client.post("/token/answer", json={"turn": 1, "card": []}).status_code == 400


def test_only_the_images_of_shown_rows_are_served(run, open_tab):
    tab = open_tab()
    pool, entries = tab.sitting.pool, [tab.sitting.waiting[0].entry]
    Image.new("CMYK", (3, 2)).save("scan.tiff")
    Image.new("RGB", (3, 2)).save("photo.png")
    sources = {"path": "scan.tiff", "bytes": Path("photo.png").read_bytes(), "text": "data.csv", "gone": "gone.png"}
    cells = pool.table.cells
    for name, source in sources.items():
        cells = cells.append_column(name, [[source] * len(cells)])
    pool = replace(pool, table=replace(pool.table, cells=cells), shown=replace(pool.shown, images=tuple(sources)))
    (shown,), (unseen,) = (make_cards(entries, pool, tab.sitting.last) for _ in range(2))
    tab.sitting.waiting, tab.sitting.ahead = [shown], [unseen]
    replies = [tab.client.get(f"/token/cards/{shown.name}/{number}") for number in range(5)]
    assert [reply.status_code for reply in replies] == [200, 200, 404, 404, 404]
    assert (Image.open(io.BytesIO(replies[0].data)).format, replies[1].data) == ("PNG", sources["bytes"])
    assert tab.client.get(f"/token/cards/{unseen.name}/0").status_code == 404


def test_data_that_has_changed_or_gone_and_an_older_folder_are_refused(run, open_tab):
    Path("data.csv").write_text(Path("data.csv").read_text().replace("north", "south", 1))
    with pytest.raises(OutgrowError, match=r"data\.csv has changed"):
        open_tab()
    Path("data.csv").unlink()
    with pytest.raises(OutgrowError, match=r"data\.csv has gone"):
        open_tab()
    (run / "outgrow-work/request.json").unlink()
    with pytest.raises(OutgrowError, match="same outgrow fit once more"):
        open_tab()


@pytest.mark.parametrize("name", [JOURNAL, sitting.INSTRUCTIONS])
def test_a_link_in_the_folder_is_not_followed(run, open_tab, name):
    (run / name).symlink_to(Path("elsewhere.txt").absolute())
    with pytest.raises(OutgrowError, match="is a link"):
        open_tab()


def test_a_record_cannot_name_another_folder_to_write_in(run, open_tab):
    record = json.loads((path := run / "outgrow-work/request.json").read_text())
    assert record["request"]["data"] == "../data.csv"
    path.write_text(json.dumps(record | {"request": record["request"] | {"out": "../elsewhere"}}))
    with pytest.raises(OutgrowError, match="damaged"):
        open_tab()
