"""The learner as a scikit-learn regressor. Needs the `sklearn` extra."""

from typing import Literal, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, MultiOutputMixin, RegressorMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from lwpr_c.layout import Array
from lwpr_c.model import LWPR
from lwpr_c.settings import LWPRSettings


class LWPRRegressor(MultiOutputMixin, RegressorMixin, BaseEstimator):  # type: ignore[misc]
    """`lwpr_c.LWPR`, with its main settings as parameters and any others in the dictionary `settings`.

    `fit` learns the rows once, in order. Unless told otherwise it scales each input by its standard
    deviation, while a model begun by `partial_fit` scales itself from the stream.

    Parameters
    ----------
    local : {"auto", "rls", "pls"}, default "auto"
        Least squares on fields that all outputs share, or projections on each output's own fields.
        "auto" takes "rls" up to 40 features.
    input_scale : float or array of shape (n_features,), optional
        Each feature's typical spread.
    width : float or array of shape (n_features,), optional
        A new field's standard deviation in the features' units. Give this or `metric`.
    metric : float or array of shape (n_features,) or (n_features, n_features), optional
        A new field's distance metric on scaled features.
    learn_metric : {"auto", "off", "narrow", "diagonal", "full"}, optional
        How the fields' shapes adapt, as in `lwpr_c.LWPR`.
    max_fields : int, optional
        The size of a table of fields.
    ridge : float, optional
        With rls, the ridge of one plain regression in each field. By default four ridges are mixed.
    settings : lwpr_c.LWPRSettings, optional
        A dictionary of any other keywords of `lwpr_c.LWPR`. They override the parameters above.

    Attributes
    ----------
    model_ : lwpr_c.LWPR
        The learner.
    n_features_in_ : int
        The number of features seen in fitting.
    """

    def __init__(
        self,
        *,
        local: Literal["auto", "rls", "pls"] = "auto",
        input_scale: ArrayLike | None = None,
        width: ArrayLike | None = None,
        metric: ArrayLike | None = None,
        learn_metric: Literal["auto", "off", "narrow", "diagonal", "full"] | None = None,
        max_fields: int | None = None,
        ridge: float | None = None,
        settings: LWPRSettings | None = None,
    ) -> None:
        self.local = local
        self.input_scale = input_scale
        self.width = width
        self.metric = metric
        self.learn_metric = learn_metric
        self.max_fields = max_fields
        self.ridge = ridge
        self.settings = settings

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        inputs, targets = self._checked(X, y, reset=True)
        varies = np.ptp(inputs, axis=0) > 0
        self._start(targets, np.where(varies, inputs.std(axis=0), 0))
        self.model_.update(inputs, targets)
        return self

    def partial_fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        first = not hasattr(self, "model_")
        inputs, targets = self._checked(X, y, reset=first)
        if first:
            self._start(targets, None)
        self.model_.update(inputs, targets)
        return self

    def predict(self, X: ArrayLike, return_std: bool = False) -> Array | tuple[Array, Array]:
        check_is_fitted(self)
        inputs = validate_data(self, X, reset=False, dtype=np.float64)
        shape = (len(inputs), *self._target_shape)
        mean = self.model_.predict(inputs).reshape(shape)
        return (mean, self.model_.confidence(inputs).reshape(shape)) if return_std else mean

    def _checked(self, X: ArrayLike, y: ArrayLike, *, reset: bool) -> tuple[Array, Array]:
        inputs, targets = validate_data(self, X, y, reset=reset, dtype=np.float64, multi_output=True)
        return inputs, np.asarray(targets, dtype=np.float64)

    def _start(self, targets: Array, input_scale: Array | None) -> None:
        given = {name: value for name, value in self.get_params().items() if value is not None}
        others = given.pop("settings", {})
        self._target_shape = targets.shape[1:]
        self.model_ = LWPR(
            self.n_features_in_, targets[0].size, **({"input_scale": input_scale} | given | others)
        )
