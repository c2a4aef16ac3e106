"""A URDF of links and joints alone, for a robot that was described in MJCF."""

from xml.etree.ElementTree import Element, SubElement

import numpy as np
from scipy.spatial.transform import Rotation

from hil.dynamics.robot import Link, Robot
from hil.file_names import numbered
from hil_tools.identification.inertials import as_text
from hil_tools.identification.scoring import Floats

NO_RANGE_M = 1e6  # URDF has no slide without stops.


def _roll_pitch_yaw(rotation: Rotation) -> Floats:
    """Robots' frames often have a pitch of 90°, where SciPy warns and loses digits."""
    matrix = rotation.as_matrix()
    yaw = np.arctan2(matrix[1, 0], matrix[0, 0])
    rest = Rotation.from_euler("z", -yaw).as_matrix() @ matrix
    return np.array([np.arctan2(-rest[1, 2], rest[1, 1]), np.arctan2(-rest[2, 0], rest[0, 0]), yaw])


def _add_joint(root: Element, robot: Robot, link: Link, name: str, parent: str, child: str) -> None:
    rotation, origin, axis = Rotation.from_matrix(link.rotation), np.array(link.origin), np.array(link.axis)
    if link.is_slide:  # The joint's zero is where its offset puts it.
        origin = origin + rotation.apply(link.offset * axis)
    else:
        rotation = rotation * Rotation.from_rotvec(link.offset * axis)
    joint = SubElement(root, "joint", name=name, type="fixed")
    SubElement(joint, "parent", link=parent)
    SubElement(joint, "child", link=child)
    SubElement(joint, "origin", xyz=as_text(origin), rpy=as_text(_roll_pitch_yaw(rotation)))
    if link.joint < 0:
        return
    leader = robot.joints[link.joint]
    joint.set("type", "prismatic" if link.is_slide else "revolute" if leader.limits else "continuous")
    SubElement(joint, "axis", xyz=as_text(axis))
    if link.is_slide or leader.limits:
        ends = link.multiplier * np.array(leader.limits or (-NO_RANGE_M, NO_RANGE_M))
        lower, upper = as_text(np.sort(ends)).split()
        # URDF wants the last two. Zero says that they are unknown, where any other number would allow something.
        SubElement(joint, "limit", lower=lower, upper=upper, effort="0", velocity="0")
    if name != leader.name:
        SubElement(joint, "mimic", joint=leader.name, multiplier=as_text([link.multiplier]))


def skeleton(robot: Robot) -> tuple[Element, list[str]]:
    """The URDF, and the name that each of the robot's links has in it."""
    root, names = Element("robot", name="robot"), list[str]()
    for wanted in (*(link.name or "link" for link in robot.links), "base"):  # The last is the parent -1.
        names.append(next(each for each in numbered(wanted) if each not in names))
        SubElement(root, "link", name=names[-1])
    taken = {link.joint_name for link in robot.links}
    for link, child in zip(robot.links, names, strict=False):
        name = link.joint_name or next(each for each in numbered(f"{child}_joint") if each not in taken)
        _add_joint(root, robot, link, name, names[link.parent], child)
    return root, names[:-1]
