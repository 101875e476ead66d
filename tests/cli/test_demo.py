import re


def test_labels_and_student_beat_the_teacher_on_the_hidden_truth(tmp_path, monkeypatch, outgrow):
    monkeypatch.chdir(tmp_path)
    result = outgrow("demo")
    teacher, labels, teacher_on_new_rows, student = map(float, re.findall(r"([\d.]+)% wrong  ", result.out))
    assert labels < teacher
    assert student < teacher_on_new_rows
    assert (tmp_path / "outgrow-demo/report.html").stat().st_size


def test_someone_elses_digits_are_not_replaced(tmp_path, outgrow):
    (tmp_path / "digits.csv").write_text("mine")
    assert "will not be replaced" in outgrow(f"demo --out {tmp_path}").err
    assert (tmp_path / "digits.csv").read_text() == "mine"
