import pytest

from outgrow.experiments import neural


@pytest.mark.parametrize("noise", ["iid", "spectral"])
def test_a_wide_network_is_the_tangent_kernel_student_and_a_narrow_one_is_not(noise):
    result = neural.run(noise=noise, runs=2, widths=(16, 16_384), times=(1, 5, 20))
    gaps = {
        width: [abs(r.measured / r.predicted - 1) for r in result.rows if r.width == width] for width in (16, 16_384)
    }
    assert max(gaps[16_384]) < 0.05 < max(gaps[16])
    assert result.rows[0].predicted == pytest.approx(result.rows[0].limit, rel=0.15)
    assert all(row.measured < result.teacher_risk for row in result.feature_learning)
