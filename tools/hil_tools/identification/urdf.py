"""Writes an identified robot as URDF."""

from collections.abc import Iterable
from xml.etree.ElementTree import Element, SubElement, indent, tostring

import numpy as np
from scipy.spatial.transform import Rotation

from hil.dynamics import Dynamics
from hil.dynamics.robot import Link
from hil.file_names import numbered
from hil_tools.identification.consistency import INERTIA_ORDER, inertia_matrix, nearest_consistent
from hil_tools.identification.scoring import Floats

STEADY_SPEEDS = np.array([0.1, 0.25, 0.5, 1.0])  # In rad/s, and a tenth of that in m/s: those of usual work.
SETTLING_S = 1.0  # At steady speed, for friction's memory to fill.
NO_LIMIT = 1e6  # URDF wants limits where the model knows none.
INERTIA_NAMES = ("ixx", "ixy", "iyy", "ixz", "iyz", "izz")


def _numbers(values: Iterable[float]) -> str:
    return " ".join(repr(float(value)) for value in values)


def _consistent_inertials(dynamics: Dynamics) -> dict[int, Floats]:
    """By the link's number, without the payload."""
    estimates, covariance = dynamics.inertial_parameters()
    links = np.delete(np.arange(len(estimates)), dynamics.robot.payload_link)
    own = (10 * links[:, None] + np.arange(10)).ravel()
    return dict(
        zip(links.tolist(), nearest_consistent(estimates[links], covariance[np.ix_(own, own)]), strict=True)
    )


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


def _add_inertial(link: Element, parameters: Floats) -> None:
    mass, centre = parameters[0], parameters[1:4] / parameters[0]
    inertia = inertia_matrix(parameters) - mass * (centre @ centre * np.eye(3) - np.outer(centre, centre))
    inertial = SubElement(link, "inertial")
    SubElement(inertial, "origin", xyz=_numbers(centre))
    SubElement(inertial, "mass", value=_numbers([mass]))
    values = _numbers(inertia[INERTIA_ORDER]).split()
    SubElement(inertial, "inertia", dict(zip(INERTIA_NAMES, values, strict=True)))


def _add_joint(root: Element, dynamics: Dynamics, link: Link, name: str, ends: tuple[str, str]) -> None:
    """A link whose joint is not a driven one follows that one, or is fixed."""
    driven = dynamics.robot.joints[link.joint] if link.joint >= 0 else None
    is_driven = driven is not None and name == driven.name
    rotation, origin, axis = Rotation.from_matrix(link.rotation), np.array(link.origin), np.array(link.axis)
    if link.is_slide:  # The joint's zero is where its offset puts it.
        origin = origin + rotation.apply(link.offset * axis)
    else:
        rotation = rotation * Rotation.from_rotvec(link.offset * axis)
    limits = driven.limits if driven and is_driven else None
    kind = (
        "fixed"
        if driven is None
        else "prismatic"
        if link.is_slide
        else "revolute"
        if limits
        else "continuous"
    )
    joint = SubElement(root, "joint", name=name, type=kind)
    SubElement(joint, "parent", link=ends[0])
    SubElement(joint, "child", link=ends[1])
    SubElement(joint, "origin", xyz=_numbers(origin), rpy=_numbers(_roll_pitch_yaw(rotation)))
    if driven is None:
        return
    SubElement(joint, "axis", xyz=_numbers(axis))
    lower, upper = _numbers(limits or (-NO_LIMIT, NO_LIMIT)).split()
    bounds = {} if kind == "continuous" else {"lower": lower, "upper": upper}
    SubElement(joint, "limit", bounds, effort=f"{NO_LIMIT:g}", velocity=f"{NO_LIMIT:g}")
    if is_driven:
        viscous, dry = _numbers(_friction(dynamics, link.joint)).split()
        SubElement(joint, "dynamics", damping=viscous, friction=dry)
    else:
        SubElement(joint, "mimic", joint=driven.name, multiplier=_numbers([link.multiplier]))


def _roll_pitch_yaw(rotation: Rotation) -> Floats:
    """Robots' frames often have a pitch of 90°, where SciPy warns and loses digits."""
    matrix = rotation.as_matrix()
    yaw = np.arctan2(matrix[1, 0], matrix[0, 0])
    rest = Rotation.from_euler("z", -yaw).as_matrix() @ matrix
    return np.array([np.arctan2(-rest[1, 2], rest[1, 1]), np.arctan2(-rest[2, 0], rest[0, 0]), yaw])


def as_urdf(dynamics: Dynamics, name: str) -> bytes:
    """Each moving part is one link, with a fixed link at the hand. It has no shapes."""
    robot = dynamics.robot
    if not robot.links:
        raise ValueError("this model was made without a model file, so it has no links to write")
    taken = set(dynamics.joints)

    def unused(wanted: str) -> str:
        taken.add(found := next(each for each in numbered(wanted) if each not in taken))
        return found

    root, inertials, unnamed = (
        Element("robot", name=name),
        _consistent_inertials(dynamics),
        set(range(len(robot.joints))),
    )
    names = [unused(link.name or "link") for link in robot.links]
    names.append(unused("base"))  # It is the parent -1.
    SubElement(root, "link", name=names[-1])
    for index, link in enumerate(robot.links):
        element = SubElement(root, "link", name=names[index])
        if index in inertials:
            _add_inertial(element, inertials[index])
        if (
            link.joint in unnamed
            and link.multiplier == 1
            and link.is_slide == robot.joints[link.joint].is_slide
        ):
            unnamed.remove(link.joint)
            joint_name = robot.joints[link.joint].name
        else:
            joint_name = unused(f"{names[index]}_joint")
        _add_joint(root, dynamics, link, joint_name, (names[link.parent], names[index]))
    indent(root)
    return bytes(tostring(root, encoding="utf-8", xml_declaration=True)) + b"\n"
