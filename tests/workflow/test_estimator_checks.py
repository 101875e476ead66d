from sklearn.utils.estimator_checks import parametrize_with_checks

from outgrow import StudentClassifier, StudentRegressor

WEIGHTS = "Repeating a row makes near-copies, which are held out together; a weight does not."
EXPECTED_FAILURES = {
    "check_sample_weight_equivalence_on_dense_data": WEIGHTS,
    "check_sample_weight_equivalence_on_sparse_data": WEIGHTS,
}


@parametrize_with_checks([StudentClassifier(), StudentRegressor()], expected_failed_checks=lambda _: EXPECTED_FAILURES)
def test_estimator_checks(estimator, check):
    check(estimator)
