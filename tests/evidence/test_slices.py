import numpy as np

ROWS = 2000


def test_a_real_weak_spot_comes_first(sample_of, assessed, corrupt, rng):
    truth, site = rng.integers(2, size=ROWS), rng.choice(["north", "south", "east", None], ROWS)
    teacher = corrupt(truth, np.where(site == "east", 0.6, 0.1))
    coordinates = rng.normal(size=(ROWS, 3)) + 20 * (site == "east")[:, None]
    categories = {"site": site, "identifier": np.arange(ROWS), "constant": np.zeros(ROWS)}
    found = assessed(
        sample_of(truth, teacher, range(200), coordinates=coordinates), truth, categories=categories
    ).slices
    worst = next(each for each in found if each.column == "site")
    assert (worst.value, worst.stands_out) == ("east", True)
    assert worst.low < 0.6 < worst.high
    assert {each.column for each in found} == {"site", "cluster"}
    assert set(site[list(found[0].examples)]) == {"east"}


def test_chance_differences_are_shrunk_away(sample_of, assessed, corrupt, rng):
    truth, categories = rng.integers(2, size=ROWS), {"kind": rng.integers(20, size=ROWS)}
    draws = (sample_of(truth, corrupt(truth, 0.3), range(100)) for _ in range(60))
    worst = [assessed(sample, truth, categories=categories).slices[0] for sample in draws]
    assert np.mean([each.seen for each in worst]) > 0.65
    assert np.mean([each.error for each in worst]) < 0.42
    assert sum(each.stands_out for each in worst) <= 3
