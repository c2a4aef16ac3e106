import numpy as np
import pytest
from learner.problems import trained, waves
from sklearn.utils.estimator_checks import check_estimator

from lwpr_c.sklearn import LWPRRegressor


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
def test_scikit_learns_own_checks():
    check_estimator(LWPRRegressor())


def test_partial_fit_is_the_learners_update():
    x, y = waves(600)
    regressor = LWPRRegressor(local="pls", settings={"kernel": "bisquare"})
    mean, std = regressor.partial_fit(x[:200], y[:200]).partial_fit(x[200:], y[200:]).predict(x, True)
    model = trained(600, local="pls", kernel="bisquare")
    np.testing.assert_array_equal([mean, std], [model.predict(x), model.confidence(x)])
