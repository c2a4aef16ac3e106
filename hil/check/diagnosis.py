"""Weighs the evidence of all drives against the model, under each mistake that a rig could have.

A mistake in one joint's position shifts the loads that the model expects of the others, so every suspicion is
judged on the whole robot. Its cost is the sum of squared misses, each in its own standard deviations.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from hil.check.evidence import Evidence
from hil.check.physics import Expected, Physics
from hil.check.report import Aspect
from hil.core.axes import Array
from hil.rig.schema import Rig

REFUTED = 16  # Four deviations.
# A suspicion must take away this much cost, and more where no drive's evidence is refuted alone.
EXPLAINS = 8
EXPLAINS_A_SYMPTOM = 4  # Less will do where a trial has failed, so that something is known to be wrong.
AS_LIKELY = 5  # Within this of the best, another suspicion is named with it.
CERTAIN = 60  # The cost of contradicting a sign or what a person saw, and the most that any one miss costs.
LOG_SPREAD = 0.3  # Of an inertia, and of a person's guess at a distance. A factor of 3.3 is then refuted.
LOAD_SPREAD, CABLE_SPREAD = 0.2, 0.03  # Of the model's load, and of the torque limit for hoses and cables.
MOST_FRICTION, LOAD_FRICTION = 0.08, 0.1  # Of the torque limit and of the load, as in a strain wave gear.
LEAST_FRICTION = 0.007  # Of the torque limit. Less is rare, which serves only to put suspicions in order.
RANGE_SPREAD = 0.03  # Of the range.
VISIBLE = {"rad": 0.008, "m": 0.002}  # A person may miss a shorter move.
FACTORS = (10, 4, 30, 100, 1000)
N_OFFSETS = 9
RARER, RAREST = 1, 4  # Added to the cost of less common mistakes, so that the common one is named first.


@dataclass(frozen=True)
class Suspicion:
    name: str
    aspect: Aspect
    drives: tuple[int, ...]  # Two are swapped.
    position: float = 1  # The reading's motion over the true one.
    torque: float = 1  # The true torque over the command.
    shift: float = 0  # The true position less the reading.
    rarity: float = 0

    @property
    def is_gross(self) -> bool:
        """Whether it is a sign, a swap or a factor of ten, which a verdict of "ok" has to rule out."""
        return not self.shift and {abs(self.position), abs(self.torque)} <= {0.1, 1, 10}


def _miss(distance: float, spread: float) -> float:
    """It grows ever more slowly, so that one wild figure does not outvote the rest."""
    return CERTAIN * -math.expm1(-((max(distance, 0) / spread) ** 2) / CERTAIN)


def _log(value: float) -> float:
    return math.log(max(value, 1e-300))


class Diagnosis:
    """`rig` has its calibration applied. There is evidence for every joint, if only its reading."""

    def __init__(self, rig: Rig, physics: Physics, evidence: Sequence[Evidence]) -> None:
        self.rig, self.physics, self.evidence = rig, physics, evidence
        self._names, self._units = rig.joint_names, list(rig.units.values())
        self._zeros = np.array([joint.drive.position_offset for joint in rig.joints])
        self.adopted: list[Suspicion] = []
        # For each that was adopted, the others that are about as likely.
        self.rivals: list[list[Suspicion]] = []
        self.causes: list[str] = []
        # The drives whose evidence speaks clearly against the rig as it is written.
        self.refuted = {d for d, each in enumerate(self.misses()) if sum(each.values()) >= EXPLAINS}
        while self._adopt_best():
            pass

    def _adopt_best(self) -> bool:
        misses = self.misses()
        costs = np.array([sum(each.values()) for each in misses])
        if costs.sum() < EXPLAINS_A_SYMPTOM:
            return False
        ranked = sorted(
            ((self._cost(each) + each.rarity, each) for each in self._suspicions()), key=lambda pair: pair[0]
        )
        least, best = ranked[0]
        needed = EXPLAINS if costs.max() >= REFUTED else REFUTED - RAREST
        if any(self.evidence[d].symptoms and costs[d] > EXPLAINS_A_SYMPTOM for d in best.drives):
            needed = EXPLAINS_A_SYMPTOM
        if costs.sum() - least < needed:
            return False
        left = self.misses(best)
        explained = [
            (cost - left[d].get(kind, 0), d, kind)
            for d, each in enumerate(misses)
            for kind, cost in each.items()
        ]
        self.causes.append(
            "; ".join(
                self.describe(d, kind, best.drives[0])
                for gain, d, kind in sorted(explained)[::-1][:3]
                if gain > 2
            )
        )
        self.adopted.append(best)
        self.rivals.append([each for cost, each in ranked[1:] if cost < least + AS_LIKELY])
        return True

    def open_suspicions(self) -> list[Suspicion]:
        """The gross mistakes that the evidence does not refute."""
        cost = self._cost()
        gross = (each for each in self._suspicions() if each.is_gross)
        return [each for each in gross if self._cost(each) - cost < REFUTED - RAREST]

    def _suspicions(self) -> Iterator[Suspicion]:
        for d, evidence in enumerate(self.evidence):
            yield Suspicion("torque_sign", "sign", (d,), torque=-1)
            yield Suspicion("position_sign", "sign", (d,), position=-1)
            yield Suspicion("both_signs", "sign", (d,), -1, -1, rarity=RAREST)
            for factor in (*FACTORS, *(1 / each for each in FACTORS)):
                rarity = 0 if factor in (10, 0.1) else RARER
                yield Suspicion("torque_scale", "scale", (d,), torque=factor, rarity=rarity)
                yield Suspicion("position_scale", "scale", (d,), position=factor, rarity=rarity)
            # Its offset may have been found with the wrong sign or scale in place.
            if zero := self._zeros[d]:
                for name, factor in (("position_sign", -1), ("position_scale", 10), ("position_scale", 0.1)):
                    aspect: Aspect = "sign" if factor < 0 else "scale"
                    yield Suspicion(name, aspect, (d,), factor, shift=zero / factor - zero, rarity=RARER)
            for factor in (10, 0.1):
                yield Suspicion("both_scales", "scale", (d,), factor, 1 / factor, rarity=RAREST)
            low, high = self.physics.ranges[d]
            for place in np.linspace(low, high, N_OFFSETS):
                yield Suspicion(
                    "position_offset", "scale", (d,), shift=place - evidence.reading, rarity=RAREST
                )
        tried = {d for d, each in enumerate(self.evidence) if each.load is not None or each.sightings}
        for a, b in combinations(range(len(self.evidence)), 2):
            seen = {
                each.joint
                for d in (a, b)
                for _, each in self.evidence[d].sightings
                if each.joint != self._names[d]
            }
            if self.rig.joints[a].drive.link == self.rig.joints[b].drive.link or seen & {
                self._names[a],
                self._names[b],
            }:
                yield Suspicion("swapped_nodes", "identity", (a, b), rarity=0 if {a, b} <= tried else RAREST)

    def _cost(self, *more: Suspicion) -> float:
        return sum(sum(each.values()) for each in self.misses(*more))

    def _world(self, more: Sequence[Suspicion]) -> tuple[list[int], Array, Array, Array]:
        """For each drive, the joint that it really moves and its two factors, and then the true pose."""
        n = len(self.evidence)
        joints, (position, torque), shift = list(range(n)), np.ones((2, n)), np.zeros(n)
        for each in (*self.adopted, *more):
            first, last = each.drives[0], each.drives[-1]
            joints[first], joints[last] = joints[last], joints[first]
            position[first] *= each.position
            torque[first] *= each.torque
            shift[first] += each.shift
        for d, j in enumerate(joints):
            if d != j:  # It counts in the other joint's scales.
                position[d] *= self._scale_ratio("position_scale", d, j)
                torque[d] *= self._scale_ratio("torque_scale", j, d)
        pose = np.empty(n)
        readings = np.array([each.reading for each in self.evidence])
        pose[joints] = self._zeros[joints] + (readings - self._zeros) / position + shift
        return joints, position, torque, pose

    def _scale_ratio(self, key: str, a: int, b: int) -> float:
        first, second = (getattr(self.rig.joints[j].drive, key, None) for j in (a, b))
        return first / second if first and second else 1

    def misses(self, *more: Suspicion) -> list[dict[str, float]]:
        """For each drive, the cost of each kind of evidence."""
        joints, position, torque, pose = self._world(more)
        expected = self.physics.expect(pose)
        return [
            dict(self._misses_of(self.evidence[d], j, position[d], torque[d], pose[j], expected))
            for d, j in enumerate(joints)
        ]

    def _misses_of(
        self, seen: Evidence, j: int, position: float, torque: float, place: float, expected: Expected | None
    ) -> Iterator[tuple[str, float]]:
        joint, (low, high) = self.rig.joints[j], self.physics.ranges[j]
        limit = joint.torque_limit
        yield "range", _miss(max(low - place, place - high), RANGE_SPREAD * joint.span)
        if seen.sign is not None:
            yield "sign", CERTAIN * (seen.sign * position * torque < 0)
        if seen.sightings:
            yield (
                "sighting",
                max(self._sighting_miss(moved / position, j, *each) for moved, each in seen.sightings),
            )
        load = float(expected.load[j]) if expected else 0.0
        if seen.friction is not None:
            most = MOST_FRICTION * limit + LOAD_FRICTION * abs(load)
            least, at_most = (abs(torque) * each for each in seen.friction)
            yield (
                "friction",
                _miss(least - most, CABLE_SPREAD * limit) + RARER * (at_most < LEAST_FRICTION * limit),
            )
        if expected is None:
            return
        spread = math.hypot(LOAD_SPREAD * load, CABLE_SPREAD * limit)
        if seen.load is not None:
            yield "load", _miss(abs(torque * seen.load - load), math.hypot(spread, torque * seen.load_doubt))
        if seen.least_load is not None:
            yield "least load", _miss(abs(torque) * seen.least_load - abs(load), spread)
        if seen.falls:
            nets = [math.copysign(1, position) * (torque * each - load) for each, _ in seen.falls]
            if seen.load is None:
                yield "falls", self._falls_miss(nets, [each for _, each in seen.falls], spread)
            quickest = (abs(nets[0]) + spread) * abs(position) / expected.least_inertia[j]
            yield "quick fall", _miss(_log(abs(seen.falls[0][1]) / quickest), LOG_SPREAD)
        if seen.inertia is not None:
            least, most = (abs(position * torque) * each for each in seen.inertia)
            too_heavy = _log(least - expected.rotor[j]) - _log(expected.inertia[j])
            yield "inertia", _miss(max(too_heavy, _log(expected.least_inertia[j]) - _log(most)), LOG_SPREAD)

    @staticmethod
    def _falls_miss(nets: list[float], accelerations: list[float], spread: float) -> float:
        """Each fall goes the way of its net torque, and is as much quicker than the first as that is larger."""
        ways = max(-math.copysign(1, each) * net for net, each in zip(nets, accelerations, strict=True))
        ratios = max(
            _log(abs(net) / (abs(nets[0]) + spread)) - _log(abs(each / accelerations[0]))
            for net, each in zip(nets, accelerations, strict=True)
        )
        return _miss(ways, spread) + _miss(ratios, LOG_SPREAD)

    def _sighting_miss(self, travel: float, j: int, seen_joint: str | None, seen_travel: float) -> float:
        visible = VISIBLE[self._units[j]]
        if seen_joint is None:
            return _miss(_log(abs(travel) / visible), LOG_SPREAD)
        if seen_joint != self._names[j] or seen_travel * travel < 0:
            return CERTAIN
        return _miss(abs(_log(max(abs(seen_travel), visible) / max(abs(travel), visible))), LOG_SPREAD)

    def describe(self, d: int, kind: str, subject: int) -> str:
        """A piece of evidence in words, beside what the model expects under the mistakes adopted so far."""
        seen, unit = self.evidence[d], self._units[d]
        expected = self.physics.expect(self._world(())[3])
        load, inertia = (expected.load[d], expected.inertia[d]) if expected else (0, 0)
        moved, sighting = seen.sightings[-1] if seen.sightings else (0, None)
        least, most = seen.inertia or (0, 0)
        texts = {
            "range": f"reads {seen.reading:.3f} {unit}, outside its range",
            "sign": f"reads {'less' if seen.sign == -1 else 'more'} under a positive torque",
            "friction": f"did not move under a torque of {(seen.friction or [0])[0]:.3g}",
            "load": f"is held by a torque of {seen.load or 0:.3g}, where the model expects {load:.3g}",
            "least load": f"needs a torque above {seen.least_load or 0:.3g}, where the model expects {load:.3g}",
            "falls": f"fell under each of the torques {', '.join(f'{each:.3g}' for each, _ in seen.falls)}, "
            f"where the model expects {load:.3g} to carry it",
            "quick fall": "fell faster than gravity could make it",
            "inertia": f"shows an inertia of {least:.2g} to {most:.2g}, where the model has {inertia:.2g}",
            "sighting": f"read {moved:+.3f} {unit} while "
            + (
                f"{sighting.joint} was seen to move {sighting.travel:+.3f}"
                if sighting and sighting.joint
                else "nothing was seen to move"
            ),
        }
        return f"{'it' if d == subject else self._names[d]} {texts[kind]}"
