from itertools import count

from outgrow.features.encoders import progress


def test_a_log_gives_the_time_left_and_a_long_wait_one_tip(monkeypatch, capsys):
    monkeypatch.setattr(progress, "monotonic", count(step=60).__next__)
    with progress.progress("texts", 400, "Try the other one.") as advance:
        for _ in range(4):
            advance(100)
    assert capsys.readouterr().err.splitlines() == [
        "Embedding 400 texts",
        "Embedding 400 texts: 25%, about 3 min left",
        "Try the other one.",
        "Embedding 400 texts: 50%, about 2 min left",
        "Embedding 400 texts: 75%, about 60 s left",
    ]
