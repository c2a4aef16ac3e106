"""The class that users meet: arguments, ownership and files. The numerics are in model.pyx and below."""

import numbers
import os
import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from hil.description.source import ModelFile, Transmission
from hil.dynamics import file
from hil.dynamics.layout import PER_LINK, body_like_parameters, lay_out
from hil.dynamics.model import LONGEST_GAP_S, Model
from hil.dynamics.motion import Motion
from hil.dynamics.robot import MAX_JOINTS, Joint, Robot
from hil.dynamics.rows import Rows, as_floats, check_rows, check_table, derivatives, stretches
from lwpr_c import LWPR

Floats = NDArray[np.float64]

# Where links carry the geometry, more fields help no further, and each makes a sample slower.
MAX_FIELDS, MAX_FIELDS_WITHOUT_LINKS = 100, 300
FEW_JOINTS = 12  # With more, local least squares cost too much. Projections take fields for each output.


class Payload(NamedTuple):
    """The centre is from the hand, along the axes of the hand's body. Each deviation is a standard deviation."""

    mass_kg: float
    centre_m: Floats
    mass_deviation_kg: float
    centre_deviation_m: Floats


def _new_fields(robot: Robot) -> LWPR:
    n_inputs, n_outputs = file.field_sizes(robot)
    max_fields = MAX_FIELDS if robot.links else MAX_FIELDS_WITHOUT_LINKS
    if len(robot.joints) <= FEW_JOINTS:
        return LWPR(n_inputs, n_outputs, local="rls", max_fields=max_fields)
    return LWPR(n_inputs, n_outputs, local="pls", max_fields=max(2 * max_fields // n_outputs, 2))


def _describe(
    model: str | os.PathLike[str] | None,
    joints: Sequence[str] | None,
    n_joints: int | None,
    hand: str | None,
    transmissions: Mapping[str, Transmission] | None,
) -> Robot:
    if joints is not None:
        given, joints = joints, [] if isinstance(joints, str | numbers.Number) else list(joints)
        if not joints or not all(isinstance(name, str) for name in joints):
            raise ValueError(f"joints must be a list of names, not {given!r}")
        joints = [str(name) for name in joints]
        if repeated := [name for name in joints if joints.count(name) > 1]:
            raise ValueError(f"joints: {repeated[0]!r} is listed twice")
    if model is not None:
        if not isinstance(model, str | os.PathLike):
            raise ValueError(
                f"model must be the path of a URDF or MJCF file, not {model!r}; did you mean n_joints=?"
            )
        from hil.dynamics.geometry import read_robot  # A saved model needs no MuJoCo.

        robot = read_robot(Path(model), joints, hand, transmissions)
    elif hand is not None:
        raise ValueError("hand needs a model file")
    else:
        count = n_joints if joints is None else len(joints)
        if count is None:
            raise ValueError("give a model file, or n_joints or joints for a model without one")
        if not isinstance(count, numbers.Integral) or not 1 <= count <= MAX_JOINTS:
            raise ValueError(
                f"the number of joints must be a whole number from 1 to {MAX_JOINTS}, not {count!r}"
            )
        robot = Robot(
            joints=tuple(Joint(name=name) for name in joints or (f"joint_{j}" for j in range(count)))
        )
    if n_joints not in (None, len(robot.joints)):
        raise ValueError(f"n_joints is {n_joints}, but there are {len(robot.joints)} joints")
    return robot


class Dynamics(Model):
    """A robot's inverse dynamics, learned online in fixed memory (docs/dynamics.md).

    Args:
        model: A URDF, xacro or MJCF file. The model starts from its values. Without one there is no payload.
        joints: The driven joints, in the order of the columns. By default, all of the file's that mimic no other.
        n_joints: Their number, where there is neither a file nor names. List them from the base outwards.
        hand: The site or link that holds payloads. By default, the centre of the last joint's link.
        fields: Whether LWPR fields learn what physics leaves.
        transmissions: By joint, the rotor inertia, dry friction and viscous friction to start from in place of
            the file's, such as a rig's `model_file.transmissions`. Without a file they play no part.

    Times are in s. Rows must be in order and at most 0.25 s apart, but need not be even. The other arrays have
    a row for each time and a column for each joint, in rad and N·m, or m and N for a slide. Velocities and
    accelerations that are not given come from differences. Bad input raises ValueError and changes nothing.
    """

    def __init__(
        self,
        model: str | os.PathLike[str] | None = None,
        joints: Sequence[str] | None = None,
        *,
        n_joints: int | None = None,
        hand: str | None = None,
        fields: bool = True,
        transmissions: Mapping[str, Transmission] | None = None,
    ) -> None:
        robot = _describe(model, joints, n_joints, hand, transmissions)
        Model.__init__(self, lay_out(robot), _new_fields(robot) if fields else None)
        self._turn = threading.RLock()

    def learn(
        self,
        times_s: ArrayLike,
        positions: ArrayLike,
        torques: ArrayLike,
        velocities: ArrayLike | None = None,
        accelerations: ArrayLike | None = None,
    ) -> list[tuple[float, float]]:
        """Learn rows in order, and return the contacts among them, from which nothing was learned.

        A call whose times do not follow on from the last one's starts a new stretch.
        """
        rows = check_rows(self.robot, times_s, positions, velocities, accelerations)
        measured = check_table(self.robot, "torques", torques, len(rows.times_s))
        with self._changing():
            found = self._learn_rows(
                rows.times_s, rows.positions, measured, rows.velocities, rows.accelerations
            )
        return [(start_s, end_s) for start_s, end_s in found]

    def predict(
        self,
        times_s: ArrayLike,
        positions: ArrayLike,
        velocities: ArrayLike | None = None,
        accelerations: ArrayLike | None = None,
    ) -> Floats:
        """The torques along a motion. If its times follow on from those learned, so does friction's memory."""
        rows = check_rows(self.robot, times_s, positions, velocities, accelerations)
        return self._predict(rows, None)

    def uncertainty(
        self,
        times_s: ArrayLike,
        positions: ArrayLike,
        velocities: ArrayLike | None = None,
        accelerations: ArrayLike | None = None,
    ) -> Floats:
        """The standard deviation of `predict`'s error along a motion, leaving aside noise above some 7 Hz."""
        rows = check_rows(self.robot, times_s, positions, velocities, accelerations)
        deviations = np.empty_like(rows.positions)
        self._predict(rows, deviations)
        return deviations

    def parameter_uncertainty(
        self, positions: ArrayLike, velocities: ArrayLike, accelerations: ArrayLike
    ) -> Floats:
        """The part of `uncertainty` that more data can remove, at states that need not follow on from each other."""
        n_rows = len(np.atleast_2d(positions))
        states = [
            check_table(self.robot, name, values, n_rows)
            for name, values in (
                ("positions", positions),
                ("velocities", velocities),
                ("accelerations", accelerations),
            )
        ]
        variances = np.empty_like(states[0])
        with self._reading() as model:
            model._spread_rows(model.new_motion(), states[0], states[1], states[2], variances)
        return np.sqrt(variances)

    def contacts(
        self,
        times_s: ArrayLike,
        positions: ArrayLike,
        torques: ArrayLike,
        velocities: ArrayLike | None = None,
        accelerations: ArrayLike | None = None,
    ) -> list[tuple[float, float]]:
        """The (start_s, end_s) of each contact in a recording. A copy follows its payloads, and this model stays."""
        twin = self.copy()
        twin.notices_pick_ups = self.notices_pick_ups
        return twin.learn(times_s, positions, torques, velocities, accelerations)

    def new_motion(self) -> Motion:
        """The memory that `predict_one` needs along one motion, such as a controller's desired one."""
        return Motion(self._layout)

    def announce_payload(self, mass_kg: float, centre_m: ArrayLike | None = None) -> None:
        """From now on the hand carries this, in place of any earlier payload. Learning refines it."""
        if not self.robot.links:
            raise ValueError("a payload needs a model file")
        if not isinstance(mass_kg, numbers.Real):
            raise ValueError(f"mass_kg must be a number, not {mass_kg!r}")
        centre = None if centre_m is None else as_floats("centre_m", centre_m)
        if centre is not None and centre.shape != (3,):
            raise ValueError(f"centre_m must be three numbers, not of shape {centre.shape}")
        with self._changing():
            self._announce(float(mass_kg), None if centre is None else centre[None])

    @property
    def robot(self) -> Robot:
        """The joints and the geometry, with the model file's values."""
        return self._layout.robot

    @property
    def metadata(self) -> dict[str, dict[str, object]]:
        """What it is a model of, in the form in which a task's LWPR records that."""
        joints = [[joint.name, "slide" if joint.is_slide else "hinge"] for joint in self.robot.joints]
        return {"hil": {"kind": "dynamics", "joints": joints}}

    @property
    def joints(self) -> list[str]:
        return [joint.name for joint in self.robot.joints]

    @property
    def payload(self) -> Payload:
        """What the hand carries beyond what it did when learning began. NaN without a model file."""
        values = np.array(self._payload())
        return Payload(float(values[0]), values[1:4], float(values[4]), values[5:])

    @property
    def payload_kg(self) -> float:
        return self.payload.mass_kg

    @property
    def notices_pick_ups(self) -> bool:
        """Set it to False, and a force straight down on the hand is a contact unless a payload was announced."""
        return self._observer.may_gain

    @notices_pick_ups.setter
    def notices_pick_ups(self, value: bool) -> None:
        self._observer.may_gain = value

    @property
    def external_torques(self) -> Floats:
        """What the surroundings exerted on each joint at the last sample."""
        return np.array(self._observer.external)

    @property
    def contact_thresholds(self) -> Floats:
        """The most of `external_torques` that the model's own errors can explain. Infinite until it knows those."""
        return np.array(self._observer.threshold)

    @property
    def noise(self) -> Floats:
        """For each joint, the standard deviation of what physics leaves however much it learns."""
        return np.sqrt(self._physics.noise)

    @property
    def n_fields(self) -> int:
        return 0 if self._fields is None else self._fields.lwpr.n_fields

    @property
    def field_shares(self) -> Floats:
        """For each joint, how much of the fields' prediction counts, from 0 to 1."""
        return np.zeros(self.n_joints) if self._fields is None else np.sum(self._fields.shares, axis=1)

    def inertial_parameters(self, *, alone: bool = False) -> tuple[Floats, Floats]:
        """Ten values for each of `robot.links`, as in its `inertial`, and the covariance of them all.

        Motion determines only some of their combinations, so a link's own need not be physically possible.
        With `alone` they are the best for a model that has no rotors, springs, offsets or gains, such as a URDF.
        """
        if not self.robot.links:
            return np.zeros((0, PER_LINK)), np.zeros((0, 0))
        with self._reading() as model:
            mean = np.array(model._physics.kalman.mean)
            covariance = model._physics.kalman.covariance(0, len(mean))
        if alone:
            absent = body_like_parameters(self._layout)
            gain = np.linalg.solve(covariance[np.ix_(absent, absent)], covariance[absent]).T
            mean, covariance = mean - gain @ mean[absent], covariance - gain @ covariance[absent]
        count = PER_LINK * len(self.robot.links)
        return mean[:count].reshape(-1, PER_LINK), covariance[:count, :count]

    @contextmanager
    def lent(self) -> Iterator[Self]:
        """Lend the model to one native thread. Meanwhile Python may read and save it, but not change it."""
        with self._changing():
            self._is_lent = True
        try:
            yield self
        finally:
            self._is_lent = False

    def copy(self) -> Self:
        """As `save` and then `load`."""
        return self._from_contents(self._contents())

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the robot and all that has been learned, atomically."""
        file.write(path, self._contents())

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Self:
        """Read what `save` wrote. It needs no model file. A damaged file raises ValueError."""
        try:
            return cls._from_contents(file.read(path))
        except ValueError as error:
            raise ValueError(f"{os.fspath(path)}: {error}") from None

    def __reduce__(self) -> tuple[Any, ...]:
        return self._from_contents, (self._contents(),)

    def __repr__(self) -> str:
        return (
            f"<Dynamics of {self.n_joints} joints, {'with' if self.robot.links else 'without'} a model file>"
        )

    @contextmanager
    def _changing(self) -> Iterator[None]:
        with self._turn:
            if self._is_lent:
                raise RuntimeError("the model is lent to a native thread, which alone may change it")
            yield

    @contextmanager
    def _reading(self) -> Iterator[Self]:
        with self._turn:
            yield self.copy() if self._is_lent else self

    def _predict(self, rows: Rows, deviations: Floats | None) -> Floats:
        torques = np.empty_like(rows.positions)
        with self._reading() as model:
            motion = model.new_motion()
            for part in stretches(rows.times_s):
                elapsed_s = np.diff(rows.times_s[part], prepend=model._last_s)
                follows_on = part.start == 0 and 0 <= elapsed_s[0] <= LONGEST_GAP_S
                motion.has_begun = bool(follows_on and model._measured.has_begun)
                if motion.has_begun:
                    np.asarray(motion.memory)[:] = model._measured.memory
                else:
                    elapsed_s[0] = 0
                model._predict_rows(
                    motion,
                    elapsed_s,
                    rows.positions[part],
                    *derivatives(rows, part),
                    torques[part],
                    None if deviations is None else deviations[part],
                )
        return torques

    def _learned(self) -> dict[str, Floats]:
        """Views of the arrays that a file holds."""
        physics = self._physics
        views = {
            "parameters": physics.kalman.mean,
            "covariance": physics.kalman.packed,
            "priors": physics.prior,
            "noise": physics.noise,
            "evidence_s": physics.evidence_s,
            "memory": self._measured.memory,
        }
        if self._fields is not None:
            views |= {"field_moments": self._fields.moments, "field_shares": self._fields.shares}
        return {name: np.asarray(view) for name, view in views.items()}

    def _contents(self) -> file.Contents:
        with self._turn, self._paused():
            arrays = {name: array.copy() for name, array in self._learned().items()}
            arrays["last_time_s"] = np.array(self._last_s if self._measured.has_begun else np.nan)
            arrays["n_samples"] = np.array(float(self.n_samples))
            return file.Contents(
                self.robot, arrays, None if self._fields is None else self._fields.lwpr.copy()
            )

    @classmethod
    def _from_contents(cls, contents: file.Contents) -> Self:
        self = cls.__new__(cls)
        layout = lay_out(contents.robot)
        Model.__init__(self, layout, contents.lwpr)
        self._turn = threading.RLock()
        last_s, n_samples = np.zeros(()), np.zeros(())
        for name, array in (self._learned() | {"last_time_s": last_s, "n_samples": n_samples}).items():
            stored = contents.arrays.get(name)
            if stored is None or stored.shape != array.shape or stored.dtype.kind != "f":
                raise ValueError(f"its {name} must be numbers of shape {array.shape}")
            if array is not last_s and not np.all(np.abs(stored) < 1e100):
                raise ValueError(f"its {name} holds a value that is not a number, or is too large")
            array[...] = stored
        if contents.lwpr is None and "field_shares" in contents.arrays:
            raise ValueError("its fields are missing")
        physics, shares = self._physics, self.field_shares
        if not (
            0 <= n_samples < 2**53
            and np.min(physics.noise) > 0
            and np.min(physics.evidence_s) >= 0
            and np.all(np.asarray(physics.prior)[layout.group >= 0] > 0)
            and np.all((shares >= 0) & (shares <= 1 + 1e-9))
        ):
            raise ValueError("it holds a count, a variance or a share that no learning leads to")
        self.n_samples = int(n_samples)
        np.asarray(physics.past)[:] = physics.kalman.mean
        self._last_s, self._measured.has_begun = float(last_s), bool(np.isfinite(last_s))
        return self


def dynamics_of(source: ModelFile, joints: Sequence[str], *, fields: bool = True) -> Dynamics:
    """An untrained model of a rig, with the hand and the transmissions that the rig states."""
    hand = source.hand if source.path else None
    return Dynamics(source.path, joints, hand=hand, fields=fields, transmissions=source.transmissions)
