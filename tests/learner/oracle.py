"""The fields in plain NumPy, for one table, unit input scale and adaptive=False. stages.py has the rest."""

from dataclasses import dataclass, field

import numpy as np
from learner import stages


def activation(kernel, q):
    return np.exp(-q / 2) if kernel == "gaussian" else np.maximum(1 - q / 4, 0) ** 2


def blend_shares(q, most=None):
    """Those of the nearest `most` fields, before their blend weights."""
    shares = stages.share_at(q)
    shares[shares <= 2.0**-8 * shares.max()] = 0
    shares[np.argsort(q)[most or len(q) :]] = 0
    return shares


def blend(fields, x, line_value, line_share):
    """The smooth blend at one point, from `model.fields()`."""
    offsets = x - fields.centres
    metrics = fields.metrics if fields.metrics.ndim == 3 else fields.metrics[:, None] * np.eye(len(x))
    shares = blend_shares(np.einsum("ki,kij,kj->k", offsets, metrics, offsets))
    planes = fields.levels + np.vecdot(fields.slopes, offsets)
    return np.average(
        [*planes, line_value], weights=[*shares * fields.weights / (fields.weights + 5), line_share]
    )


def ridge_fit(x, y, weights, ridge):
    """Weighted means, and slopes."""
    mean_x, mean_y = (np.average(part, axis=0, weights=weights) for part in (x, y))
    weighted = weights * (x - mean_x).T
    slopes = np.linalg.solve(weighted @ (x - mean_x) + ridge * np.eye(x.shape[1]), weighted @ (y - mean_y))
    return mean_x, mean_y, slopes


def sensitivity(w, features, gains, error, cost, pull, curvature):
    """sum(w) dJ/dw for one sample."""
    leverage = min(w * features @ gains, 0.5)
    own = error**2 * (1 + leverage) / (1 - leverage) ** 3
    return own - cost - 2 * error * gains @ pull - 2 * gains @ curvature @ gains


def memory_terms(w, features, gains, error):
    """One sample's squared leave-one-out error, and its parts of the pull and the curvature."""
    inflation = 1 / (1 - min(w * features @ gains, 0.5))
    squared = (error * inflation) ** 2
    return (
        squared,
        w * error * inflation**2 * features,
        w**2 * squared * inflation * np.outer(features, features),
    )


def weight_gradient(kernel, root, offset):
    """dw/dM"""
    q = np.sum((root @ offset) ** 2)
    decay = -0.5 if kernel == "gaussian" else -2 / (4 - q)
    return activation(kernel, q) * decay * 2 * np.outer(root @ offset, offset)


def penalty_gradient(root):
    """d(sum(D^2) / N) / dM"""
    return 4 * root @ root.T @ root / len(root)


@dataclass
class Projection:
    direction: np.ndarray  # summed, not of unit length
    loading: np.ndarray
    squares: float
    coefficient: float = 0
    n_samples: int = 0
    before: float = 0
    after: float = 0

    @property
    def unit(self):
        return self.direction / (np.linalg.norm(self.direction) + 1e-300)


@dataclass
class Field:
    centre: np.ndarray
    root: np.ndarray
    forgetting: float
    weight: float = 0
    mean_x: np.ndarray | float = 0
    mean_y: float = 0
    rows: list = field(default_factory=list)
    row_weights: np.ndarray = field(default_factory=lambda: np.zeros(0))
    projections: list = field(default_factory=list)
    error: float = 0
    error_weight: float = 0
    cost: float = 0
    cost_weight: float = 0
    pull: np.ndarray | float = 0
    curvature: np.ndarray | float = 0
    boost: np.ndarray | float = 1
    trend: np.ndarray | float = 0

    def q(self, x):
        return np.sum((self.root @ (x - self.centre)) ** 2)

    def add_projection(self):
        zeros = np.zeros(len(self.centre))
        self.projections.append(Projection(zeros, zeros, 0.1 / max(np.sum(self.root**2) / len(zeros), 1)))

    def plane(self, x):
        z, y = x - self.mean_x, self.mean_y
        young = len(self.projections) > 1 and self.projections[-1].n_samples <= 2 * len(x)
        for step in self.projections[: -1 if young else None]:
            score = step.unit @ z
            y, z = y + step.coefficient * score, z - score * step.loading
        return y


class Learner:
    """Takes `model.settings`. With local="rls" it only notes each field's rows and their weights."""

    def __init__(self, settings):
        self.__dict__.update(settings)
        self.fields, self.targets, self.stream = [], [], None
        self.line = stages.Line(self.n_inputs, self.n_outputs)
        self.share = stages.LineShare(
            1, 4 * (1 - self.w_gen**0.5) if self.kernel == "bisquare" else -2 * np.log(self.w_gen)
        )

    def update(self, x, y):
        sample = np.append(x, y)
        self.targets.append(y)
        self.stream = self.stream or stages.Stream(sample, len(x), adaptive=False)
        self.stream.observe(sample, np.ones(len(x)))
        q = np.array([each.q(x) for each in self.fields])
        error = self._error(x, y, q) if self.fields and self.local == "pls" else None
        if not np.any(activation(self.kernel, q) >= self.w_gen):
            self._create(x, q)
        w = activation(self.kernel, np.array([each.q(x) for each in self.fields]))
        for k in np.argsort(-w)[: self.max_active]:
            if w[k] > self.cutoff:
                self._teach(self.fields[k], w[k], x, y, error)
        self.line.learn(sample, self.stream, np.ones(len(x)), with_prior=False)

    def _error(self, x, y, q):
        weights, planes = np.array([(each.weight, each.plane(x)) for each in self.fields]).T
        scored = blend_shares(q, most=16)
        shares = scored * weights / (weights + 5)
        coverage = shares.sum() * blend_shares(q).sum() / scored.sum()
        errors = y - np.average(planes, weights=shares), y - self.line.value(x)
        return self.share.learn(*errors, coverage, self.stream, doubt=0)[0]

    def _create(self, x, q):
        metric = np.array(self.metric)
        root = np.diag(np.sqrt(metric)) if metric.ndim == 1 else np.linalg.cholesky(metric).T
        if len(q) and activation(self.kernel, q.min() / 2) > self.w_gen:
            root = self.fields[q.argmin()].root
        self.fields.append(Field(x, root, self.forgetting_start))
        for _ in range(min(2, self.max_projections)):
            self.fields[-1].add_projection()

    def _teach(self, each, w, x, y, error):
        if error is not None:
            each.error_weight += w
            each.error += min(2 * w / each.error_weight, 1) * (error**2 - each.error)
        keep = 1 - w * (1 - each.forgetting)
        each.forgetting += w * (1 - self.forgetting_anneal) * (self.forgetting_end - each.forgetting)
        each.weight = keep * each.weight + w
        each.rows.append(len(self.targets) - 1)
        each.row_weights = np.append(keep * each.row_weights, w)
        each.mean_x = each.mean_x + w / each.weight * (x - each.mean_x)
        each.mean_y = each.mean_y + w / each.weight * (y - each.mean_y)
        if self.local == "pls":
            self._project(each, w, keep, x, y)

    def _project(self, each, w, keep, x, y):
        z, residual = x - each.mean_x, y - each.mean_y
        features, gains = np.zeros((2, 1 + self.max_projections))
        features[0], gains[0] = 1, 1 / each.weight
        for r, step in enumerate(each.projections, 1):
            score = step.unit @ z
            step.before = keep * step.before + w * residual**2
            step.after = keep * step.after + w * (residual - step.coefficient * score) ** 2
            step.direction = keep * step.direction + w * residual * z
            old, step.squares = keep * step.squares, keep * step.squares + w * score**2
            step.coefficient = (old * step.coefficient + w * score * residual) / step.squares
            rest = z - score * step.loading
            step.loading = (old * step.loading + w * score * z) / step.squares
            step.n_samples += 1
            z, residual = rest, residual - step.coefficient * score
            features[r], gains[r] = score, score / step.squares
        n_features = 1 + len(each.projections)
        helped = step.after < self.add_threshold * step.before and step.n_samples > 2 * len(x)
        if helped and len(each.projections) < self.max_projections:
            each.add_projection()
        if self.learn_metric != "off":
            self._descend(each, w, keep, x, features, gains, residual, n_features)

    def _descend(self, each, w, keep, x, features, gains, residual, n_features):
        variance = np.var(self.targets) or np.inf
        squared, pull, curvature = memory_terms(w, features, gains, residual)
        each.pull = keep * each.pull + pull
        each.curvature = keep * each.curvature + curvature / variance
        each.cost_weight = keep * each.cost_weight + w
        each.cost += min(5 * w / each.cost_weight, 1) * (squared / variance - each.cost)
        if each.cost_weight < 5 * (5 + n_features):
            return
        spread = np.sqrt(variance)
        slope = sensitivity(
            w, features, gains, residual / spread, each.cost, each.pull / spread, each.curvature
        )
        slope += 3 * max(each.cost - each.error / variance, 0)
        gradient = slope * weight_gradient(self.kernel, each.root, x - each.centre)
        gradient += w * self.penalty * penalty_gradient(each.root)
        unit = np.linalg.norm(each.root, axis=0)
        step = self.metric_rate * len(x) * gradient * unit / (each.cost * (each.cost_weight + 200))
        step *= self.stream.independence
        step = np.triu(step) if self.learn_metric == "full" else np.diag(np.diag(step))
        if self.meta_rate:
            agreement = step * each.trend / (step**2 + each.trend**2 + 1e-300)
            each.boost = np.clip(each.boost * (1 + self.meta_rate * agreement), 1 / 30, 30)
            each.trend = 0.99 * each.trend + step
        each.root = each.root - unit * np.clip(each.boost * step, -0.2, 0.2)
