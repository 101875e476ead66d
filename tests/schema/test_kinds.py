import datetime as dt
import decimal
import itertools
import uuid

import numpy as np
import pytest

from outgrow.io.frames import read_frame
from outgrow.schema.kinds import guess_kind

rng = np.random.default_rng(0)
N = 200
WORDS = ["".join(parts) for parts in itertools.product(["ba", "ke", "mi", "lo", "su", "tra"], repeat=3)][:N]
UUIDS = [uuid.UUID(bytes=rng.bytes(16)) for _ in range(N)]


@pytest.mark.parametrize(
    ("name", "values", "kind"),
    [
        ("age", rng.integers(18, 90, N), "number"),
        ("income", rng.choice(10**6, N, replace=False), "number"),
        ("year", np.arange(1800, 2000), "number"),
        ("heat_index", rng.integers(60, 110, N), "number"),
        ("price", [decimal.Decimal(int(x)) / 100 for x in rng.integers(0, 999, N)], "number"),
        ("level", [f"{x:.2f}" if x > 0.2 else "unknown" for x in rng.random(N)], "number"),
        ("wait", [dt.timedelta(seconds=int(x)) for x in rng.integers(0, 999, N)], "number"),
        ("store_id", rng.integers(0, 9, N), "category"),
        ("rooms", rng.choice(["1", "2", "3", "4+"], N), "category"),
        ("code", rng.choice(["007", "012", "300"], N), "category"),
        ("country", rng.choice(["United States of America", "Chile", "New Zealand"], N), "category"),
        ("mixed", [1, "a", None, 2.5] * 50, "category"),
        ("day", [f"2024-03-{1 + row % 28:02}T10:00:00Z" for row in range(N)], "date"),
        ("month", [f"20{10 + row // 12}-{1 + row % 12:02}" for row in range(N)], "date"),
        ("price", [f"{x:.1f}".replace(".", ",") for x in 9 * rng.random(N)], "number"),
        ("weight", [f"{x:.1f} kg" for x in 90 * rng.random(N)], "number"),
        ("day", [f"{1 + row % 28}.03.2024" for row in range(N)], "date"),
        ("order_date", 45_000 + rng.integers(0, 300, N), "date"),
        ("word", WORDS, "text"),
        ("search", WORDS[:140] + WORDS[:60], "text"),
        ("review", ["good film", "bad film"] * 100, "text"),
        ("log", [f"E{row} db.conn timeout=30s host=a{row}" for row in range(N)], "text"),
        ("reply", [str(row) if row % 3 else f"I do not know the answer to question {row}" for row in range(N)], "text"),
        ("name", [f"{word.title()} O'Neil" for word in WORDS], "text"),
        ("note", [f"ticket {row} is late" for row in range(N)], "text"),
        ("zh", [f"这个产品的质量非常好{chr(0x4E00 + row)}" for row in range(N)], "text"),
        ("ru", [f"очень хороший товар {row}" for row in range(N)], "text"),
        ("vector", [f"[{row}.5, -1e-3]" for row in range(N)], "embedding"),
        ("tags", [["a", "b"], ["b"]] * 100, "category"),
    ],
)
def test_kinds(name, values, kind):
    guess = guess_kind(read_frame({name: values}), name)
    assert (guess.kind, guess.objection) == (kind, None)


@pytest.mark.parametrize(
    ("name", "values", "objection"),
    [
        ("n", np.arange(N), "row number"),
        ("n", np.arange(1, 13), "row number"),
        ("source", rng.permutation(300)[:N] + 5000, "row number"),
        ("Unnamed: 0", rng.choice(10**6, N, replace=False), "identifier"),
        ("tweetId", 10**18 + rng.choice(10**12, N), "identifier"),
        ("user", [f"u{row}" for row in range(N)], "identifier"),
        ("user", [f"user {row}" for row in range(N)], "identifier"),
        ("ref", list(map(str, UUIDS)), "identifier"),
        ("ref", UUIDS, "identifier"),
        ("contact", [f"{word}@example.org" for word in WORDS], "identifier"),
        ("link", [f"https://example.org/{word}" for word in WORDS], "identifier"),
        ("video_id", WORDS, "identifier"),
        ("file", [f"absent/{word}.png" for word in WORDS], "that are not in /"),
        ("empty", [None, " ", "NA"], "blank"),
        ("record", [{"a": 1}, {"a": 2}], "nested"),
        ("tokens", [[1], [1, 2], [1, 2, 3]] * 9, "different lengths"),
        ("blob", [b"abc", b"def"], "not images"),
    ],
)
def test_objections(name, values, objection):
    assert objection in guess_kind(read_frame({name: values}), name).objection


def test_a_counter_is_known_from_a_thin_sample():
    sample = read_frame({"n": np.arange(100_000) + 7}).take(np.sort(rng.choice(100_000, 30, replace=False)))
    assert guess_kind(sample, "n").objection == "a row number"
