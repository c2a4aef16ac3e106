"""Other regressors, behind the predict and update of `hil_tools.scoring.Learner`."""

from collections.abc import Callable
from typing import Any, ClassVar

import numpy as np
from river import forest, linear_model, neighbors, optim, rules, tree
from scipy.linalg import blas
from sklearn.multioutput import MultiOutputRegressor
from sklearn.svm import SVR

from hil_tools.scoring import Floats


class RandomFeatureGP:
    """The incremental sparse-spectrum GP of Gijsberts and Metta (I-SSGPR), with an isotropic RBF kernel.

    It learns each row as it comes, as the others do, by one symmetric rank-one update in BLAS.
    """

    def __init__(
        self, n_inputs: int, n_outputs: int, length_scale: float, noise: float, n_features: int = 400
    ) -> None:
        self._frequencies = np.random.default_rng(0).normal(size=(n_inputs, n_features // 2)) / length_scale
        self._covariance = np.asfortranarray(np.eye(n_features) / noise**2)
        self._weights = np.zeros((n_features, n_outputs))

    def _features(self, inputs: Floats) -> Floats:
        phases = inputs @ self._frequencies
        return np.asarray(np.hstack([np.cos(phases), np.sin(phases)]) / np.sqrt(phases.shape[1]))

    def predict(self, inputs: Floats) -> Floats:
        return self._features(inputs) @ self._weights

    def update(self, inputs: Floats, outputs: Floats) -> None:
        for features, output in zip(self._features(inputs), outputs, strict=True):
            direction = blas.dsymv(1.0, self._covariance, features)
            gain = 1 / (1 + features @ direction)
            self._weights += np.outer(gain * direction, output - features @ self._weights)
            blas.dsyr(-gain, direction, a=self._covariance, overwrite_a=True)


class RiverRegressor:
    """One River model per output."""

    CANDIDATES: ClassVar[dict[str, Callable[[], Any]]] = {
        "linear SGD": lambda: linear_model.LinearRegression(optim.SGD(0.003)),
        "Bayesian linear": linear_model.BayesianLinearRegression,
        "Hoeffding tree": lambda: tree.HoeffdingTreeRegressor(leaf_prediction="model"),
        "Hoeffding tree with Bayesian linear leaves": lambda: tree.HoeffdingTreeRegressor(
            leaf_prediction="model", leaf_model=linear_model.BayesianLinearRegression(), grace_period=2000
        ),
        "random forest with Bayesian linear leaves": lambda: forest.ARFRegressor(
            5,
            max_features=None,
            leaf_prediction="model",
            leaf_model=linear_model.BayesianLinearRegression(),
            grace_period=2000,
            seed=0,
        ),
        "Mondrian forest": lambda: forest.AMFRegressor(seed=0),
        "nearest neighbours": lambda: neighbors.KNNRegressor(engine=neighbors.LazySearch(window_size=4000)),
        "AMRules": rules.AMRules,
    }

    def __init__(self, n_inputs: int, n_outputs: int, name: str) -> None:
        self._models = [self.CANDIDATES[name]() for _ in range(n_outputs)]

    def predict(self, inputs: Floats) -> Floats:
        rows = [dict(enumerate(row)) for row in inputs.tolist()]
        return np.array([[model.predict_one(row) or 0.0 for model in self._models] for row in rows])

    def update(self, inputs: Floats, outputs: Floats) -> None:
        for row, targets in zip(inputs.tolist(), outputs.tolist(), strict=True):
            for model, target in zip(self._models, targets, strict=True):
                model.learn_one(dict(enumerate(row)), target)


class BatchSVR:
    """scikit-learn's support vector regression, one per output, fitted again to all rows at each update."""

    def __init__(self, n_inputs: int, n_outputs: int, **settings: float) -> None:
        self._model = MultiOutputRegressor(SVR(**settings))
        self._inputs, self._outputs = np.empty((0, n_inputs)), np.empty((0, n_outputs))

    def predict(self, inputs: Floats) -> Floats:
        return np.asarray(self._model.predict(inputs))

    def update(self, inputs: Floats, outputs: Floats) -> None:
        self._inputs, self._outputs = np.vstack([self._inputs, inputs]), np.vstack([self._outputs, outputs])
        self._model.fit(self._inputs, self._outputs)
