"""The learner on its default settings, put together from stages.py. Its table must not fill."""

import numpy as np
from learner import stages
from learner.oracle import blend_shares


class Field:
    def __init__(self, sample, n_inputs, metric, narrowing, stream):
        self.n, self.centre, self.metric, self.narrowing = n_inputs, sample[:n_inputs], metric, narrowing
        self.rows, self.carried = stages.Rows(len(sample)), 0
        self.slopes, self.stored = np.zeros((len(sample) - n_inputs, n_inputs)), None
        self.created_at, self.stored_at = stream.rows.weight, stream.lags
        self.forgetting, self.usual = 0.9998, stages.UsualLevel(2000)
        self.independent = self.unsolved = self.test_left = self.test_score = 0

    def plane(self, x):
        return self.rows.mean[self.n :] + self.slopes @ (x - self.rows.mean[: self.n])

    def learn(self, sample, w, stream, first_metric):
        keep = 1 - w * (1 - self.forgetting)
        self.independent += w * stream.independence
        if self.independent >= 0.7 * (self.n + 1) * self.narrowing**2:
            self.metric, self.narrowing = 1.02 * self.metric, 1.02 * self.narrowing
        self.forgetting += w * 1e-4 * (0.99999 - self.forgetting)
        if self.test_score > 1:
            self.carried = (self.carried + self.rows.moments) * min(1, 10 / (keep * self.rows.weight + w))
            self.rows, self.stored, self.stored_at = stages.Rows(len(sample)), None, stream.lags
            self.test_score = self.usual.weight = 0
        self.carried = keep * self.carried
        self.rows.add(sample, w, keep)
        self.metric = self.metric + min(3 * w / self.rows.weight, 1) * (
            self.narrowing * first_metric - self.metric
        )
        self.unsolved += w


class Learner:
    """Takes `model.settings`."""

    def __init__(self, settings):
        self.settings, self.n = settings, settings["n_inputs"]
        self.q_create, self.given = -2 * np.log(settings["w_gen"]), settings["input_scale"]
        self.first, self.n_samples, self.n_skipped, self.glitch_run = [], 0, 0, 0
        self.stream = None

    def update(self, x, y):
        sample = np.concatenate([x, y])
        self.n_samples += 1
        if self.stream and (rows := self.stream.rows).weight >= 7:
            self.glitch_run = (self.glitch_run + 1) * stages.is_far_outside(sample, rows.values, rows.weight)
        if self.glitch_run in (1, 2):
            self.n_skipped += 1
        else:
            self._learn(sample)
        self.first += [sample] * (self.n_samples <= 8)
        if self.n_samples == 8:
            self._review(np.array(self.first))

    def _review(self, first):
        sound = [
            each for i, each in enumerate(first) if not stages.is_far_outside(each, np.delete(first, i, 0), 7)
        ]
        if len(sound) < 8:
            self.stream, self.n_skipped = None, 8 - len(sound)
            for each in sound:
                self._learn(each)

    def predict(self, x):
        x, q = self._bounded(x, slice(self.n)), self._q_parts(x).sum(axis=1)
        shares = blend_shares(q) * self._blend_weights()
        total = shares @ [each.plane(x) for each in self.fields] + self.share.shares * self.line.value(x)
        return self._bounded(total / (shares.sum() + self.share.shares), slice(self.n, None))

    def _bounded(self, values, columns):
        seen = self.stream.rows.values[:, columns]
        margin = self.settings["extrapolation"] * np.ptp(seen, axis=0)
        return np.clip(values, seen.min(axis=0) - margin, seen.max(axis=0) + margin)

    def _q_parts(self, x):
        parts = [each.metric * (x - each.centre) ** 2 for each in self.fields]
        return np.reshape(parts, (-1, self.n)) * self.relevance.factors * self.inverse_scale**2

    def _blend_weights(self):
        weights = np.array([each.rows.weight for each in self.fields])
        return weights / (weights + 5)

    def _start(self, sample):
        n_outputs = len(sample) - self.n
        self.stream, self.relevance = stages.Stream(sample, self.n, adaptive=True), stages.Relevance(self.n)
        self.line, self.share = stages.Line(self.n, n_outputs), stages.LineShare(n_outputs, self.q_create)
        self.mix, self.detector = stages.Mix(n_outputs), stages.Detector(self.settings["change_caution"])
        self.inverse_scale = self.noted_scale = stages.inverse(np.array(self.given or [0.0] * self.n))
        self.fields, self.turn = [], 0

    def _learn(self, sample):
        if not self.stream:
            self._start(sample)
        self.stream.observe(sample, self.inverse_scale)
        if not self.given:
            self._follow_spread()
        self._step_relevance()
        q = self._q_parts(sample[: self.n]).sum(axis=1)
        errors = self._measure(sample, q) if self.fields else None
        long_ago = max(self.stream.rows.weight - 5000, self.stream.rows.weight / 2)
        is_familiar = any(self.fields[k].created_at < long_ago for k in np.flatnonzero(q < 2 * self.q_create))
        self._teach(sample, self._cover(sample, q), errors)
        if errors is not None and self.detector.check(errors, self.stream, is_familiar=is_familiar):
            for each in self.fields:
                each.test_left, each.test_score = 30, 0
        self.line.learn(sample, self.stream, self.inverse_scale, with_prior=True)

    def _follow_spread(self):
        self.inverse_scale = now = np.sqrt(stages.inverse(self.stream.variance[: self.n]))
        if np.any((1.5 * now < self.noted_scale) | ((self.noted_scale == 0) & (now > 0))):
            self.noted_scale = now
            for each in self.fields:
                each.unsolved = each.rows.weight

    def _step_relevance(self):
        former = self.relevance.factors
        self.relevance.step(self.stream)
        for each in self.fields:
            if self.stream.lags - each.stored_at >= 5:
                each.metric = each.metric * former / self.relevance.factors

    def _solve(self, field):
        """Return the candidates' slopes, by candidate, output and input."""
        moments = field.carried + field.rows.moments
        pairs = zip(self.mix.RIDGES, self.mix.PRIORS, strict=True)
        slopes = [stages.ridge_slopes(moments, self.inverse_scale, r, p * self.line.prior) for r, p in pairs]
        field.slopes, field.unsolved = np.einsum("oc,coi->oi", self.mix.shares, slopes), 0
        return np.array(slopes)

    def _measure(self, sample, q):
        """The model's errors on the sample, or None, after the stages that learn from them have done so."""
        x, y = np.split(sample, [self.n])
        shares = blend_shares(q, most=16)
        near = [self.fields[k] for k in np.argsort(q, kind="stable") if shares[k]]
        for due in [each for each in near if self.stream.lags - each.stored_at >= 1][:1]:
            due.stored, due.stored_at = (due.rows.mean, self._solve(due)), self.stream.lags
        weights = shares * self._blend_weights() * [each.stored is not None for each in self.fields]
        if not (scored := np.flatnonzero(weights)).size:
            return None
        coverage = weights.sum() * blend_shares(q).sum() / shares.sum()
        weights = weights[scored] / weights.sum()
        stored = [self.fields[k].stored for k in scored]
        errors = np.array([y - mean[self.n :] - slopes @ (x - mean[: self.n]) for mean, slopes in stored])
        mixed = np.einsum("oc,kco->ko", self.mix.shares, errors)
        self.mix.learn(np.einsum("k,kco->oc", weights, errors), self.stream, self.n_samples % len(y))
        self.relevance.note(weights, self._q_parts(x)[scored], mixed, self.stream, self.q_create)
        doubt = 0.25 * (1 - self.line.independent / (1 + self.line.rows.weight))
        return self.share.learn(weights @ mixed, y - self.line.value(x), coverage, self.stream, doubt)

    def _cover(self, sample, q):
        if np.any(q <= self.q_create):
            return q
        metric, narrowing = np.array(self.settings["metric"]), 1
        if np.any(q < 2 * self.q_create):
            metric, narrowing = self.fields[q.argmin()].metric, self.fields[q.argmin()].narrowing
        self.fields.append(Field(sample, self.n, metric, narrowing, self.stream))
        return np.append(q, 0)

    def _teach(self, sample, q, errors):
        x, y = np.split(sample, [self.n])
        activations, precision = np.exp(-q / 2), self.stream.output_precision
        learners = [k for k in np.sort(np.argsort(q)[:32]) if activations[k] > self.settings["cutoff"]]
        for k in learners:
            each, w = self.fields[k], self.stream.novelty * activations[k]
            if each.test_left > 0:
                rise = each.usual.rise(stages.level((y - each.plane(x)) ** 2 @ precision))
                each.test_score += w / 10 * (rise - each.test_score)
                each.test_left -= w
            elif errors is not None:
                each.usual.note(stages.level(errors**2 @ precision), w)
            each.learn(sample, w, self.stream, np.array(self.settings["metric"]))
        for _ in range(3):
            checked = [
                self.fields[k % len(self.fields)] for k in (*learners, *range(self.turn, self.turn + 8))
            ]
            self.turn = (self.turn + 8) % len(self.fields)
            stalest = max(checked, key=lambda each: each.unsolved / each.rows.weight)
            if stalest.unsolved > 0.01 * stalest.rows.weight:
                self._solve(stalest)
        if np.count_nonzero(activations > self.settings["w_prune"]) > 1:
            self.fields[min(np.sort(np.argsort(q)[:2]), key=lambda k: self.fields[k].rows.weight)] = (
                self.fields[-1]
            )
            self.fields.pop()
