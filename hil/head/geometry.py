"""How a head's joints, eyes and sensors lie, as its model describes them.

The body's frame has x forward and z up. The head's frame turns with the head, and equals the body's while every
joint is at zero. Neither depends on the frames of the model's links.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from hil.core.axes import Axes
from hil.description.source import ModelFile
from hil.head.settings import HeadSettings
from hil.head.skeleton import Hinge, Skeleton
from hil_calib.chain import UP, Chain
from hil_calib.rotation import Floats, rotation_about
from hil_drivers.sensors.mounts import Mount

FORWARD, LEFT = np.eye(3)[:2]
LEAST_OFFSET_M = 0.01  # Of the eyes from each other or from the neck. Less may be a model's rounding.
LEAST_COSINE = 0.5  # Directions that are further apart than 60° say nothing of each other's sign.


class Eye(NamedTuple):
    joints: tuple[int, int]  # The rig's joints for its pan and its tilt.
    axes: Floats  # Their axes as rows, in the head's frame.
    rotation: Floats  # In the head's frame with its joints at zero: it looks along x, and z is up.


@dataclass(frozen=True)
class Head:
    joints: list[int]  # Every joint of the rig that turns the head, from the base outwards: a waist too.
    chain: Chain  # Their axes in the body's frame.
    neck: list[int]  # Those of them that move it for calibration and gaze.
    eyes: list[Eye]
    inertias_kg_m2: Floats  # Of each of the rig's joints. They are zero without a model.

    def rotation(self, positions: Floats) -> Floats:
        """The head's frame in the body's, for rows of all the rig's positions."""
        return self.chain.rotation(positions[..., self.joints])

    def neck_at(self, positions: Floats) -> Chain:
        """The neck, with its angles counted from these positions, where the other joints stay."""
        axes = self.chain.frames(positions[self.joints])[1].T
        places = [self.joints.index(joint) for joint in self.neck]
        return Chain(axes[places], [self.chain.names[place] for place in places])


def find_head(settings: HeadSettings, axes: Axes, source: ModelFile) -> Head:
    """Without a model, the neck turns about y, x and z, and each eye about z and y, in the order given."""
    if source.path is not None:
        return ModelledHead(settings, axes, source).head
    hinges = [name for name, kind in axes.kinds if kind == "hinge"]
    _require_hinges("neck", settings.neck, hinges)
    _require_hinges("eyes", [name for eye in settings.eyes for name in eye], hinges)
    if len(settings.neck) != len(Chain()):
        raise ValueError("model: missing; without one, head.neck must be a tilt, a swing and a pan joint")
    neck = [axes.names.index(name) for name in settings.neck]
    eyes = [
        Eye((axes.names.index(pan), axes.names.index(tilt)), np.array([UP, LEFT]), np.eye(3))
        for pan, tilt in settings.eyes
    ]
    return Head(neck, Chain(names=settings.neck), neck, eyes, np.zeros(len(axes)))


class ModelledHead:
    """A head with its place in the model, which sensors and their mocks need."""

    def __init__(self, settings: HeadSettings, axes: Axes, source: ModelFile) -> None:
        self._skeleton = skeleton = Skeleton(source)
        by_name = {hinge.name: hinge for hinge in skeleton.hinges}
        _require_hinges("neck", settings.neck, [name for name in axes.names if name in by_name])
        _require_hinges("eyes", [name for eye in settings.eyes for name in eye], list(by_name))
        self._home = axes.home
        self._carriers = carriers = self._find_carriers([by_name[name] for name in settings.neck], axes.names)
        joints = [hinge.joint for hinge in carriers]
        up = Chain([hinge.axis for hinge in carriers]).up(axes.home[joints])
        pairs = [self._pan_and_tilt([by_name[name] for name in eye], up) for eye in settings.eyes]
        self._eye_bodies = [max(hinge.body for hinge in pair) for pair in pairs]
        if len(set(self._eye_bodies)) < len(pairs):
            raise ValueError("head.eyes: both pairs are the same; name it once for a single camera")
        sights = self._sights(pairs, up, settings.forward)

        if settings.forward is None and sights:
            # The eyes' left stays level even where a neck's zero looks at the floor.
            forward = np.cross(np.mean(sights, axis=0)[:, 1], UP)
        else:
            forward = np.array(settings.forward or FORWARD)
        self._body_axes = body_axes = rotation_about(UP, math.atan2(forward[1], forward[0]))
        self.head = Head(
            joints=joints,
            chain=Chain([hinge.axis @ body_axes for hinge in carriers], [hinge.name for hinge in carriers]),
            neck=[hinge.joint for hinge in carriers if hinge.name in settings.neck],
            eyes=[
                Eye((pan.joint, tilt.joint), np.array([pan.axis, tilt.axis]) @ body_axes, body_axes.T @ sight)
                for (pan, tilt), sight in zip(pairs, sights, strict=True)
            ],
            inertias_kg_m2=np.bincount(
                [hinge.joint for hinge in skeleton.hinges],
                [hinge.inertia_kg_m2 for hinge in skeleton.hinges],
                len(axes),
            ).astype(float),
        )

    def sensor_axes(self, name: str, key: str) -> Floats:
        """The axes of a link or a site that is fixed in the head, as columns in the head's frame."""
        body, axes = self._skeleton.frame(name, key)
        ours, its = ({h.name for h in each} for each in (self._carriers, self._skeleton.carrying(body)))
        if between := sorted(ours ^ its):
            raise ValueError(f"{key}: {name!r} must be fixed in the head, but {between[0]} lies between them")
        return self._body_axes.T @ axes

    def mount(self, axes: Floats) -> Mount:
        """Where the mock finds a sensor whose axes in the head's frame are these."""
        return self._mount(self._carriers[-1].body, axes)

    def eye_mounts(self) -> list[Mount]:
        pairs = zip(self._eye_bodies, self.head.eyes, strict=True)
        return [self._mount(body, eye.rotation) for body, eye in pairs]

    def point_ahead(self, distance_m: float) -> Floats:
        """In the model's base frame: straight ahead of the eyes while the head is at home."""
        self._skeleton.place(self._home)
        centre_m = np.mean([self._skeleton.body(body).xpos for body in self._eye_bodies], axis=0)
        self._skeleton.place(0 * self._home)
        sight = np.mean([eye.rotation[:, 0] for eye in self.head.eyes], axis=0)
        return np.asarray(centre_m + distance_m * self._body_axes @ self.head.rotation(self._home) @ sight)

    def _mount(self, body: int, axes: Floats) -> Mount:
        link = self._skeleton.body(body)
        return Mount(link.name, link.xmat.reshape(3, 3).T @ self._body_axes @ axes)

    def _find_carriers(self, neck: list[Hinge], driven: Sequence[str]) -> list[Hinge]:
        carriers = self._skeleton.carrying(max(hinge.body for hinge in neck))
        names, listed = [hinge.name for hinge in carriers], [hinge.name for hinge in neck]
        for name in listed:
            if name not in names:
                raise ValueError(f"head.neck: {name} and {names[-1]} are on different branches of the model")
        if names[-1] not in listed:
            raise ValueError(f"head.neck: {names[-1]} is the last joint of the head's link; name it too")
        for name in names:
            if name not in driven:
                raise ValueError(f"head.neck: the mimic joint {name} turns the head; only eyes may have one")
        return carriers

    def _pan_and_tilt(self, pair: list[Hinge], up: Floats) -> tuple[Hinge, Hinge]:
        both = " and ".join(hinge.name for hinge in pair)
        found = [hinge.name for hinge in self._skeleton.carrying(max(hinge.body for hinge in pair))]
        neck = [hinge.name for hinge in self._carriers]
        if found[: len(neck)] != neck or set(found[len(neck) :]) != {hinge.name for hinge in pair}:
            raise ValueError(
                f"head.eyes: {both} must be the two joints between the neck and an eye; "
                f"in the model, that link is turned by {', '.join(found)}"
            )
        tilt, pan = sorted(pair, key=lambda hinge: abs(_unit(hinge.axis) @ up))
        across = np.cross(_unit(pan.axis), _unit(tilt.axis))
        if np.linalg.norm(np.cross(across, up)) < LEAST_COSINE or pan.joint == tilt.joint:
            raise ValueError(f"head.eyes: {both} do not turn an eye sideways and up and down")
        return pan, tilt

    def _sights(
        self, pairs: list[tuple[Hinge, Hinge]], up: Floats, forward: Sequence[float] | None
    ) -> list[Floats]:
        """Each eye's frame. At zero an eye looks at right angles to both its axes, one way or the other."""
        sights: list[Floats] = []
        for pan, tilt in pairs:
            ahead = _unit(np.cross(tilt.axis, pan.axis))
            ahead *= math.copysign(1, ahead @ sights[0][:, 0]) if sights else 1
            left = _unit(tilt.axis) * math.copysign(1, np.cross(ahead, tilt.axis) @ up)
            sights.append(np.column_stack([ahead, left, np.cross(ahead, left)]))
        if not sights:
            return []
        sign = self._facing(sights[0], forward)
        return [sight * [sign, sign, 1] for sight in sights]

    def _facing(self, sight: Floats, forward: Sequence[float] | None) -> float:
        """1 if the eyes look along this frame's x, and -1 if they look the other way. All evidence must agree."""
        ahead, left, _ = sight.T
        places_m = [self._skeleton.body(body).xpos for body in self._eye_bodies]
        signs = {_sign((places_m[0] - places_m[-1]) @ left, LEAST_OFFSET_M)}
        if forward is not None:
            signs.add(_sign(float(np.cross(left, UP) @ _unit(np.array(forward))), LEAST_COSINE))
        else:
            # A joint's origin may be anywhere along its axis, so the one that lies most across is used.
            pivot = min(reversed(self._carriers), key=lambda hinge: abs(hinge.axis @ ahead).round(1))
            signs.add(_sign((np.mean(places_m, axis=0) - pivot.anchor_m) @ ahead, LEAST_OFFSET_M))
            if len(places_m) == 1:
                signs.add(_sign(ahead @ FORWARD, LEAST_COSINE))
        signs.discard(0)
        if len(signs) != 1:
            order = "list the left eye first, or " if len(places_m) == 2 else ""
            raise ValueError(
                f"head.eyes: it is not clear which way they look; {order}give head.forward as the direction "
                "that the head faces in the model, such as [-1, 0, 0]"
            )
        return signs.pop()


def _require_hinges(key: str, names: Sequence[str], hinges: Sequence[str]) -> None:
    for name in names:
        if name not in hinges:
            raise ValueError(f"head.{key}: {name!r} must be one of this rig's hinges: {', '.join(hinges)}")


def _unit(vector: Floats) -> Floats:
    return vector / np.linalg.norm(vector)


def _sign(value: float, least: float) -> float:
    return math.copysign(abs(value) >= least, value)
