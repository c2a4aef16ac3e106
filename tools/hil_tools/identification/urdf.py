"""Writes what was identified into the robot's own URDF."""

from collections import defaultdict
from collections.abc import Iterator
from xml.etree.ElementTree import Element, SubElement, indent, tostring

import numpy as np

from hil.description.xml_files import parse
from hil.dynamics import Dynamics
from hil.dynamics.layout import PER_LINK
from hil_tools.identification.consistency import nearest_consistent
from hil_tools.identification.inertials import as_inertial, as_text, parameters_of, pose_of, read_inertial
from hil_tools.identification.scoring import Floats
from hil_tools.identification.skeleton import skeleton

STEADY_SPEEDS = np.array([0.1, 0.25, 0.5, 1.0])  # In rad/s, and a tenth of that in m/s: those of usual work.
SETTLING_S = 1.0  # At steady speed, for friction's memory to fill.


def _friction(dynamics: Dynamics, j: int) -> tuple[float, float]:
    """The line through a joint's friction at steady speeds, in the middle of every range: viscous, then dry."""
    joints = dynamics.robot.joints
    middle, axis = np.array([np.mean(joint.limits or 0) for joint in joints]), np.eye(len(joints))[j]
    speeds, times_s = STEADY_SPEEDS * (0.1 if joints[j].is_slide else 1), np.linspace(-SETTLING_S, 0, 101)

    def torque(speed: float) -> float:
        velocities = np.tile(speed * axis, (len(times_s), 1))
        return float(dynamics.predict(times_s, middle + times_s[:, None] * velocities, velocities)[-1, j])

    viscous, dry = np.polyfit(speeds, [(torque(speed) - torque(-speed)) / 2 for speed in speeds], 1)
    return max(viscous, 0), max(dry, 0)


def _remove(element: Element, tag: str) -> None:
    element[:] = [child for child in element if child.tag != tag]


class _Tree:
    def __init__(self, root: Element, modelled_joints: set[str]) -> None:
        self.links = {link.attrib["name"]: link for link in root.findall("link")}
        self._attached = defaultdict(list)
        for joint in root.findall("joint"):
            if joint.get("name") not in modelled_joints:
                parent, child = (joint.findall(end)[0].attrib["link"] for end in ("parent", "child"))
                self._attached[parent].append((joint, child))

    def moving_with(self, name: str) -> Iterator[tuple[Element, Floats, bool]]:
        """The link and all that the model takes for one body with it: each with its pose, and whether it is fixed."""
        waiting = [(name, np.eye(4), True)]
        while waiting:
            name, pose, is_fixed = waiting.pop()
            yield self.links[name], pose, is_fixed
            for joint, child in self._attached[name]:
                waiting.append((child, pose @ pose_of(joint), is_fixed and joint.get("type") == "fixed"))


def as_urdf(dynamics: Dynamics) -> bytes:
    """A link takes over the mass of those that are fixed to it. Those on other joints, such as fingers, keep theirs."""
    robot = dynamics.robot
    if not robot.links:
        raise ValueError("this model was made without a model file, so it has no links to write")
    estimates, covariance = dynamics.inertial_parameters(alone=True)
    root, names = (
        (parse(robot.urdf.encode()), [link.name for link in robot.links]) if robot.urdf else skeleton(robot)
    )
    tree = _Tree(root, {link.joint_name for link in robot.links})
    moving = np.delete(np.arange(len(robot.links)), robot.payload_link)
    for index in moving:
        for link, pose, is_fixed in tree.moving_with(names[index]):
            if is_fixed:
                _remove(link, "inertial")
            estimates[index] -= parameters_of(pose @ read_inertial(link) @ pose.T)
    own = np.add.outer(PER_LINK * moving, np.arange(PER_LINK)).ravel()
    consistent = nearest_consistent(estimates[moving], covariance[np.ix_(own, own)])
    for index, parameters in zip(moving, consistent, strict=True):
        tree.links[names[index]].insert(0, as_inertial(parameters))
    for joint in root.findall("joint"):
        if (name := joint.get("name")) in dynamics.joints:
            viscous, dry = as_text(_friction(dynamics, dynamics.joints.index(name))).split()
            _remove(joint, "dynamics")
            SubElement(joint, "dynamics", damping=viscous, friction=dry)
        elif name in {link.joint_name for link in robot.links}:  # Its leader's friction includes its own.
            _remove(joint, "dynamics")
    indent(root)
    return bytes(tostring(root, encoding="utf-8", xml_declaration=True)) + b"\n"
