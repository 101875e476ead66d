"""Section 6.1 at full size, within four standard errors of the corrected risk."""

import numpy as np
import pytest

from outgrow import OutgrowError
from outgrow.experiments import synthetic

PRINTED = [0.565, 0.48, 0.48, 0.48, 0.48, 0.52, 0.56, 0.6, 0.64, 0.68]
REPAIRED = [0.165, 0.08, 0.08, 0.08, 0.08, 0.2, 0.32, 0.44, 0.56, 0.68]
IID = [0.12540, 0.00060, 0.00082, 0.00104, 0.00126, 0.08108, 0.16086, 0.24060, 0.32038, 0.40020]
SPECTRAL = [0.1311, 0.0120, 0.0122, 0.0125, 0.0127, 0.0982, 0.1836, 0.2691, 0.3545, 0.4400]


@pytest.mark.parametrize(
    ("noise", "predicted", "digit", "tolerances", "wins"),
    [("iid", IID, 1e-5, (0.0007, 0.008), "1 to 10"), ("spectral", SPECTRAL, 1e-4, (0.007, 0.055), "1 to 9")],
)
def test_the_student_follows_the_corrected_curve(noise, predicted, digit, tolerances, wins):
    sweep = synthetic.run(noise=noise)
    assert sweep.teacher_risk == pytest.approx(0.44)
    assert [row.printed for row in sweep.rows] == pytest.approx(PRINTED)
    assert [row.printed_repaired for row in sweep.rows] == pytest.approx(REPAIRED)
    assert [row.predicted for row in sweep.rows] == pytest.approx(predicted, abs=0.6 * digit)
    assert (np.abs([row.measured - row.predicted for row in sweep.rows]) < np.repeat(tolerances, 5)).all()
    assert [line.split(": ")[1] for line in sweep.findings[2:]] == [wins, wins, "none"]


def test_the_seed_fixes_the_result():
    assert synthetic.run(runs=2, seed=1) == synthetic.run(runs=2, seed=1) != synthetic.run(runs=2, seed=2)


@pytest.mark.parametrize(("options", "message"), [({"noise": "pink"}, "iid"), ({"runs": 1}, "2 or more runs")])
def test_mistakes_are_named(options, message):
    with pytest.raises(OutgrowError, match=message):
        synthetic.run(**options)
