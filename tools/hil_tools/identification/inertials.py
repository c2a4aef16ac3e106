"""Between a URDF's elements and a body's ten inertial parameters, which are those of `hil.dynamics.robot.Link`."""

from collections.abc import Iterable
from xml.etree.ElementTree import Element, SubElement

import numpy as np
from scipy.spatial.transform import Rotation

from hil.dynamics.geometry import INERTIA_ORDER
from hil_tools.identification.scoring import Floats

INERTIA_NAMES = ("ixx", "ixy", "iyy", "ixz", "iyz", "izz")


def as_text(values: Iterable[float]) -> str:
    return " ".join(repr(float(value)) for value in values)


def pseudo_inertia(parameters: Iterable[float]) -> Floats:
    """The body's moments of order zero to two. In another frame it is `pose @ this @ pose.T`."""
    mass, x, y, z, *entries = parameters
    inertia = np.zeros((3, 3))
    inertia[INERTIA_ORDER] = inertia[INERTIA_ORDER[::-1]] = entries
    moment = np.array([x, y, z])
    return np.block([[np.trace(inertia) / 2 * np.eye(3) - inertia, moment[:, None]], [moment, mass]])


def parameters_of(pseudo: Floats) -> Floats:
    inertia = np.trace(pseudo[:3, :3]) * np.eye(3) - pseudo[:3, :3]
    return np.array([pseudo[3, 3], *pseudo[3, :3], *inertia[INERTIA_ORDER]])


def _numbers(element: Element, tag: str, key: str, default: str) -> list[float]:
    found = element.find(tag)
    return list(map(float, (default if found is None else found.get(key, default)).split()))


def pose_of(element: Element) -> Floats:
    """The homogeneous matrix of its <origin>."""
    pose = np.eye(4)
    pose[:3, :3] = Rotation.from_euler("xyz", _numbers(element, "origin", "rpy", "0 0 0")).as_matrix()
    pose[:3, 3] = _numbers(element, "origin", "xyz", "0 0 0")
    return pose


def read_inertial(link: Element) -> Floats:
    """The link's pseudo-inertia, in its own frame."""
    if (inertial := link.find("inertial")) is None:
        return np.zeros((4, 4))
    entries = [value for name in INERTIA_NAMES for value in _numbers(inertial, "inertia", name, "0")]
    pose = pose_of(inertial)
    return pose @ pseudo_inertia([*_numbers(inertial, "mass", "value", "0"), 0, 0, 0, *entries]) @ pose.T


def as_inertial(parameters: Floats) -> Element:
    centre, to_centre = parameters[1:4] / parameters[0], np.eye(4)
    to_centre[:3, 3] = -centre
    entries = parameters_of(to_centre @ pseudo_inertia(parameters) @ to_centre.T)[4:]
    inertial = Element("inertial")
    SubElement(inertial, "origin", xyz=as_text(centre))
    SubElement(inertial, "mass", value=as_text(parameters[:1]))
    SubElement(inertial, "inertia", dict(zip(INERTIA_NAMES, as_text(entries).split(), strict=True)))
    return inertial
