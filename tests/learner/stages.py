"""Each stage of the default learner in plain NumPy. Where the engine keeps running sums, these keep the rows."""

import numpy as np


def inverse(values):
    return np.divide(1, values, out=np.zeros_like(values), where=values > 1e-40)


def level(squared_error):
    return np.log(np.minimum(squared_error + 1e-12, 1e12))


def share_at(q):
    return (1 + q / 5.5) ** -8.0


class Rows:
    """Samples, each of the inputs and then the outputs, and what is left of their weights."""

    def __init__(self, n_values):
        self.values, self.weights = np.zeros((0, n_values)), np.zeros(0)

    def add(self, sample, weight, keep=1.0):
        self.values, self.weights = np.vstack([self.values, sample]), np.append(keep * self.weights, weight)

    @property
    def weight(self):
        return self.weights.sum()

    @property
    def mean(self):
        return self.values[0] + self.weights @ (self.values - self.values[0]) / self.weight

    @property
    def moments(self):
        centred = self.values - self.mean
        return (self.weights * centred.T) @ centred


def ridge_slopes(moments, inverse_scale, ridge, prior=0):
    """Of each output, with a ridge on the scaled inputs that pulls towards `prior`."""
    n = len(inverse_scale)
    scaled = moments[:n] * inverse_scale[:, None]
    pull = ridge * np.transpose(prior * inverse(inverse_scale))
    system = scaled[:, :n] * inverse_scale + ridge * np.eye(n)
    return np.linalg.solve(system, scaled[:, n:] + (pull if np.ndim(prior) else 0)).T * inverse_scale


class Stream:
    """The spread, the standstill and the length of the path."""

    def __init__(self, first, n_inputs, *, adaptive):
        self.n, self.adaptive, self.rows = n_inputs, adaptive, Rows(len(first))
        self.previous = self.smoothed = first
        self.jitter = self.variance = self.rest_point = 0 * first
        self.rest_samples = self.lags = 0

    def scatter(self, least_precision=0):
        variance = self.variance[: self.n]
        shown = np.minimum(self.jitter[: self.n] * np.maximum(inverse(variance), least_precision), 1)
        return shown.sum() / max(np.count_nonzero(variance), 1)

    def observe(self, sample, inverse_scale):
        change, self.previous = sample - self.previous, sample
        self.jitter = self.jitter + (change**2 / 2 - self.jitter) / 64
        step = np.sqrt(np.mean((change**2 * inverse(self.variance))[: self.n]))
        self.independence = self.scatter() ** 1.5 + 0.3 * min(step, 0.1)
        self.novelty = self._novelty(sample, inverse_scale) if self.adaptive else 1
        self.step_lags = self.novelty * (step / 35 + 1 / 500)
        self.lags += self.step_lags
        self.rows.add(sample, self.novelty)
        self.variance = np.diag(self.rows.moments) / self.rows.weight

    def _novelty(self, sample, inverse_scale):
        self.smoothed = self.smoothed + (sample - self.smoothed) / 16
        moved = (self.smoothed - self.rest_point) ** 2 > 0.2**2 * self.variance + 2.5 * self.jitter
        if moved.any() or self.scatter(inverse_scale**2) > 0.5:
            self.rest_samples, self.rest_point = 0, self.smoothed
        self.rest_samples += 1
        return min(1, 300 / self.rest_samples) ** 3

    @property
    def output_precision(self):
        return inverse(self.variance[self.n :])


def is_far_outside(sample, others, weight):
    """Whether a sample is a glitch beside others of this total weight."""
    beyond = np.maximum(others.min(axis=0) - sample, sample - others.max(axis=0))
    width = np.ptp(others, axis=0)
    return np.any((beyond > 3 * max(100 / weight, 1) * width) & (width > 0))


class Line:
    """The global fit. Each solve takes its data when it starts, and delivers N quarters of a sample later."""

    def __init__(self, n_inputs, n_outputs):
        self.n, self.rows = n_inputs, Rows(n_inputs + n_outputs)
        self.slopes = self.prior = np.zeros((n_outputs, n_inputs))
        self.independent = self.unsolved = 0
        self.unexplained, self.solving, self.is_busy = 1, iter(()), False

    def value(self, x):
        return self.rows.mean[self.n :] + self.slopes @ (x - self.rows.mean[: self.n])

    def learn(self, sample, stream, inverse_scale, *, with_prior):
        keep, self.inverse_scale = 1 - stream.novelty / 1e5, np.where(inverse_scale > 0, inverse_scale, 1)
        self.rows.add(sample, stream.novelty, keep)
        self.independent = keep * self.independent + stream.novelty * min(stream.independence, 1)
        self.unsolved += stream.novelty
        if not self.is_busy and self.unsolved >= 0.01 * self.rows.weight:
            self.unsolved, self.solving = 0, self._solve(with_prior)
        for _ in range(4):
            next(self.solving, None)

    def _fit(self, ridge):
        ridge *= self.unexplained * (1 + self.rows.weight) / (1 + self.independent)
        return ridge_slopes(self.rows.moments, self.inverse_scale, ridge)

    def _solve(self, with_prior):
        self.is_busy, slopes = True, self._fit(60)
        yield from range(self.n - 1)
        self.slopes = slopes
        x, y = np.hsplit(self.rows.values - self.rows.mean, [self.n])
        left, whole = self.rows.weights @ (y - x @ slopes.T) ** 2, self.rows.weights @ y**2
        self.unexplained = np.minimum(left[whole > 0] / whole[whole > 0], 1).mean() if whole.any() else 1
        if with_prior:
            prior = self._fit(10)
            yield from range(self.n)
            self.prior = prior
        self.is_busy = False
        yield


class LineShare:
    """How much the line counts beside the fields, for each output."""

    def __init__(self, n_outputs, q_create):
        self.choices = 0.01 * share_at(q_create) * 10.0 ** np.arange(-2, 6)
        self.shares, self.errors = np.full(n_outputs, self.choices[2]), np.zeros((8, n_outputs))

    def learn(self, fields_errors, line_errors, coverage, stream, doubt):
        """Return the errors with the shares as they were."""

        def errors_with(shares):
            return fields_errors + shares / (coverage + shares) * (line_errors - fields_errors)

        errors = errors_with(self.shares)
        gain = min(stream.novelty * max(8 / stream.rows.weight, 1 / 5000), 1)
        self.errors += gain * (
            stream.output_precision * errors_with(self.choices[:, None]) ** 2 - self.errors
        )
        costs = self.errors * (1 + doubt * np.abs(np.arange(8) - 2))[:, None]
        step = 1 + stream.step_lags
        self.shares = np.clip(self.choices[costs.argmin(axis=0)], self.shares / step, self.shares * step)
        return errors


class Mix:
    """Each output's shares of the candidate fits."""

    RIDGES, PRIORS = (0.5, 0.03, 30, 5), (1, 1, 1, 0)

    def __init__(self, n_outputs):
        self.shares, self.products = (
            np.tile([0.5, 0.25, 0.25, 0], (n_outputs, 1)),
            np.zeros((n_outputs, 4, 4)),
        )

    def learn(self, errors, stream, output):
        """`errors` has a row of candidates for each output."""
        scaled = errors * np.sqrt(stream.output_precision)[:, None]
        weights = stream.novelty * (np.mean(scaled**2, axis=1) + 1e-3) ** -0.25
        self.products *= 1 - stream.novelty / 5000
        self.products += np.einsum("o,oi,oj->oij", weights, scaled, scaled)
        shares, products = self.shares[output], self.products[output]
        gradient = products @ shares
        best, worst = gradient.argmin(), np.where(shares > 0, gradient, -np.inf).argmax()
        curvature = 1.001 * (products[best, best] + products[worst, worst]) - 2 * products[best, worst]
        if curvature > 0:
            moved = min(shares[worst], (gradient[worst] - gradient[best]) / curvature, 0.05)
            shares[worst] -= moved
            shares[best] += moved


class Relevance:
    """Each input's factor on the metrics."""

    def __init__(self, n_inputs):
        self.factors, self.descent = np.ones(n_inputs), np.zeros(n_inputs)
        self.n_steps = self.squares = self.stepped_at = 0

    def note(self, weights, q_parts, field_errors, stream, q_create):
        """For each scored field: its part of the blend, its q by input, and its errors."""
        q, errors = q_parts.sum(axis=1), weights @ field_errors
        squared = errors**2 @ stream.output_precision
        gains = (field_errors @ (errors * stream.output_precision) - squared) / (squared + 1e-3)
        counts = (q <= 4 * q_create) & (weights <= 1 - 1e-9)
        self.descent += stream.novelty * (counts * weights * np.clip(gains, -1e3, 1e3) / (5.5 + q)) @ q_parts

    def step(self, stream):
        if stream.lags - self.stepped_at < 0.4:
            return
        descent, self.descent, self.stepped_at = self.descent, 0 * self.descent, stream.lags
        if not descent.all() or (descent.sum() < 0 and stream.scatter() > 0.5):
            return
        uneven = descent - descent.mean() * self.factors
        self.n_steps += 1
        self.squares += max(1 / self.n_steps, 0.05) * (np.mean(uneven**2) - self.squares)
        steps = np.clip(uneven / np.sqrt(self.squares), -3, 3) - 0.1 * np.log(self.factors)
        moved = np.clip(self.factors * np.exp(0.04 / np.sqrt(1 + self.n_steps / 100) * steps), 0.1, 4)
        self.factors = moved / moved.mean()


class UsualLevel:
    def __init__(self, memory):
        self.memory, self.level, self.weight = memory, 0, 0

    def note(self, latest, weight):
        self.weight = min(self.weight + weight, self.memory)
        self.level += min(2 * weight / self.weight, 1) * (latest - self.level)

    def rise(self, latest):
        return np.clip(latest - self.level, -2, 4)


class Detector:
    """Of changes of the plant."""

    def __init__(self, caution):
        self.caution, self.usual, self.swing = caution, UsualLevel(10_000), 0.5
        self.n_changes = self.rise = self.from_lags = 0

    def check(self, errors, stream, *, is_familiar):
        latest, changed = level(errors**2 * stream.output_precision).mean(), False
        if is_familiar and self.usual.weight > 20 and stream.novelty == 1 and stream.lags >= self.from_lags:
            self.rise += min(1.5 * stream.step_lags, 0.03) * (self.usual.rise(latest) - self.rise)
            self.swing += min(0.05 * stream.step_lags, 0.002) * (min(self.rise**2, 1) - self.swing)
            if changed := self.rise >= 0.6 + self.caution * np.sqrt(self.swing):
                self.n_changes += 1
                self.rise, self.from_lags, self.usual = 0, stream.lags + 1, UsualLevel(10_000)
        self.usual.note(latest, stream.novelty)
        return changed
