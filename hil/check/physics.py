"""What the model file expects of each joint in a pose."""

from typing import NamedTuple

import numpy as np

from hil.core.axes import Array
from hil.description.mechanics import Mechanics
from hil.description.reader import read_description
from hil.rig.schema import Rig

# A motor that the file leaves out may take this long from rest to the speed limit at the torque limit.
# A UR10e's take 0.04 to 0.09 s.
ROTOR_SPIN_UP_S = 0.15
# Of the range. A joint without a range in the file may rest this far beyond the rig's limits.
ROOM_BEYOND_LIMITS = 0.25


class Expected(NamedTuple):
    """Each has a value for every joint."""

    load: Array  # The torque that keeps it still.
    least_inertia: Array  # With the joints that have no brake giving way.
    inertia: Array  # With all others locked.
    rotor: Array  # The most inertia that the file may have left out.


class Physics:
    """The model's joints are the rig's and those that mimic them."""

    def __init__(self, rig: Rig) -> None:
        limits = rig.limits()
        low, high = limits["position_low"], limits["position_high"]
        self.ranges = np.column_stack([low, high]) + ROOM_BEYOND_LIMITS * np.outer(high - low, [-1, 1])
        self.has_dynamics = False
        if rig.model is None:
            return
        description = read_description(rig.model, rig.joint_names, rig.model_file.transmissions)
        self._mechanics, self.has_dynamics = Mechanics(description), not description.closed_loop
        self._joints = [description.model.joint(name) for name in rig.joint_names]
        for j, joint in enumerate(self._joints):
            if joint.limited[0]:
                self.ranges[j] = min(joint.range[0], low[j]), max(joint.range[1], high[j])
        # A rig's rotor_inertia may be a guess, and hil init guesses low.
        lacks_rotor = [
            each.drive.has_rotor and not description.whole.joint(each.name).armature[0] for each in rig.joints
        ]
        self._rotors = ROTOR_SPIN_UP_S * limits["torque"] / limits["speed"] * lacks_rotor
        self._is_free = ~limits["holds_when_disabled"].astype(bool)

    def expect(self, pose: Array) -> Expected | None:
        """None without a model, or with one whose loops only a simulation can close."""
        if not self.has_dynamics:
            return None
        self._mechanics.place(pose)
        mass, free = self._mechanics.inertia(), self._is_free
        mobility = np.linalg.inv(mass[np.ix_(free, free)])
        inertia = np.diag(mass)
        least = inertia - np.einsum("ja,ab,jb->j", mass[:, free], mobility, mass[:, free])
        least[free] = 1 / np.diag(mobility)
        return Expected(self._mechanics.load(), least, inertia, self._rotors)

    def axis(self, joint: int, pose: Array) -> Array | None:
        """The joint's axis in the model's base frame."""
        if not self.has_dynamics:
            return None
        self._mechanics.place(pose)
        return np.array(self._mechanics.data.xaxis[self._joints[joint].id])
