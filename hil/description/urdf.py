"""Reduces a URDF to what dynamics needs, and hands that to MuJoCo."""

import math
import re
from contextlib import suppress
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import Element, tostring

import mujoco

from hil.description.joints import FLOATING, Coupling, fixed_at
from hil.description.notes import Notes

# What is kept of each element. The rest is for viewers, planners and other simulators.
KEPT = {
    "robot": ("link", "joint", "mujoco"),
    "link": ("inertial", "collision"),
    "inertial": ("origin", "mass", "inertia"),
    "collision": ("origin", "geometry"),
    "joint": ("parent", "child", "origin", "axis", "limit", "dynamics", "mimic"),
}
REPEATABLE = ("link", "joint", "collision")
UNPREFIXED_XACRO = ("include", "macro", "property", "insert_block", "if", "unless")
MAX_LINKS = 1000  # Humanoids with hands and skin have about 300. MuJoCo's reader recurses along a chain.
AXIAL = ("revolute", "continuous", "prismatic")


def _prune(element: Element, owner: str, notes: Notes) -> None:
    kept, seen = [], set()
    for child in element:
        if child.tag in UNPREFIXED_XACRO:
            raise ValueError(f"<{child.tag}> is xacro without its prefix; write <xacro:{child.tag}>")
        if not child.tag.islower() and child.tag.lower() in KEPT[element.tag]:
            raise ValueError(f"<{child.tag}> of {owner} would be passed over; write it in lower case")
        if "quat_xyzw" in child.attrib:
            raise ValueError(
                f"<{child.tag}> of {owner} has quat_xyzw, which MuJoCo passes over; give it as rpy"
            )
        if child.tag in seen and child.tag not in REPEATABLE:
            notes.add("Repeated elements, of which the first is used, as in ROS", f"<{child.tag}> of {owner}")
        elif child.tag in KEPT[element.tag]:
            kept.append(child)
            seen.add(child.tag)
    element[:] = kept
    for child in kept:
        if child.tag in KEPT:
            _prune(child, child.get("name", owner), notes)


def _drop_empty_limits(robot: Element) -> None:
    """Exporters write lower = upper = 0 for a joint that has no stops."""
    for joint in robot.findall("joint"):
        for limit in joint.findall("limit"):
            with suppress(ValueError):  # MuJoCo will say what is not a number.
                if joint.get("type") not in AXIAL or float(limit.get("lower", 0)) >= float(
                    limit.get("upper", 0)
                ):
                    joint.remove(limit)


def has_substitutions(robot: Element) -> bool:
    """Whether a value that dynamics needs is still written ${...} or $(...)."""
    parts = [*robot.findall("link"), *robot.findall("link/inertial//"), *robot.findall("joint")]
    values = (value for part in parts + robot.findall("joint//") for value in part.attrib.values())
    return any("${" in value or "$(" in value for value in values)


def _link_of(joint: Element, end: str, links: dict[str, Element]) -> str:
    found = joint.find(end)
    name = "" if found is None else found.get("link", "")
    if name not in links:
        raise ValueError(f"the {end} of joint {joint.get('name')!r} is {name!r}, and there is no such link")
    return name


def _rigid_groups(robot: Element, notes: Notes) -> list[list[Element]]:
    """The links that each joint moves as one piece, after those that are fixed to the world."""
    links: dict[str, Element] = {}
    for link in robot.findall("link"):
        if links.setdefault(link.get("name", ""), link) is not link:
            raise ValueError(f"two links are named {link.get('name')!r}")
    children: dict[str, list[tuple[str, bool]]] = {name: [] for name in links}
    roots = dict(links)
    for joint in robot.findall("joint"):
        parent, child = (_link_of(joint, end, links) for end in ("parent", "child"))
        if roots.pop(child, None) is None:
            raise ValueError(f"link {child!r} is the child of two joints; a URDF must be a tree")
        children[parent].append((child, joint.get("type") == "fixed"))
    if len(roots) > 1:
        notes.add("Several links hang from no joint, and each is fixed to the world", ", ".join(roots))
    groups: list[list[Element]] = [[]]
    waiting = [(name, groups[0]) for name in roots]
    while waiting:
        name, group = waiting.pop()
        group.append(links.pop(name))
        for child, is_fixed in children[name]:
            if not is_fixed:
                groups.append([])
            waiting.append((child, group if is_fixed else groups[-1]))
    if links:
        raise ValueError(f"link {next(iter(links))!r} hangs from a loop of joints; a URDF must be a tree")
    return groups


def _drop_shapes(robot: Element, notes: Notes) -> None:
    """In URDF a link without <inertial> has no mass. Shapes count only where a moving part has nothing else."""
    fixed, *moving = _rigid_groups(robot, notes)
    if robot.find("mujoco/compiler[@inertiafromgeom]") is not None:
        return  # The file has told MuJoCo what to do with them.
    dropped = fixed
    for group in moving:
        is_weighed = any(link.find("inertial") is not None for link in group)
        if is_weighed:
            dropped += group
        for link in group:
            if link.find("inertial") is None and link.find("collision") is not None:
                done = (
                    "taken as massless" if is_weighed else "weighed by their collision shapes, at 1000 kg/m³"
                )
                notes.add(f"Links without <inertial>, {done}", link.get("name", ""))
    for link in dropped:
        for shape in link.findall("collision"):
            link.remove(shape)


def _locate_meshes(robot: Element, path: Path) -> None:
    for mesh in robot.iterfind("link/collision/geometry/mesh"):
        from hil.description.packages import resolve  # Few files get here, and it imports ROS's tools.

        with suppress(ValueError):  # If the mesh is needed, compiling will say so and name the link.
            mesh.set("filename", resolve(mesh.get("filename", ""), path))


def _number(mimic: Element, key: str, default: float, joint: str) -> float:
    with suppress(ValueError):
        if math.isfinite(value := float(mimic.get(key, default))):
            return value
    raise ValueError(f"the mimic {key} of joint {joint!r} is {mimic.get(key)!r}, not a number")


def _take_couplings(robot: Element, notes: Notes) -> list[Coupling]:
    """MuJoCo gets no <mimic>, because it passes over some of them."""
    kinds = {joint.get("name", ""): joint.get("type") for joint in robot.findall("joint")}
    couplings = []
    for joint in robot.findall("joint[mimic]"):
        name, (mimic,) = joint.get("name", ""), joint.findall("mimic")
        joint.remove(mimic)
        leader = mimic.get("joint", "")
        if kinds[name] not in AXIAL:
            continue
        multiplier, offset = _number(mimic, "multiplier", 1, name), _number(mimic, "offset", 0, name)
        if kinds.get(leader) in AXIAL:
            couplings.append(Coupling(name, leader, multiplier, offset))
        elif leader in kinds:
            couplings.append(fixed_at(name, offset))
        else:
            notes.add(
                "Joints that mimic one that the file lacks, taken as ordinary joints", f"{name} ({leader})"
            )
    return couplings


def _to_spec(robot: Element) -> Any:
    """Each link or joint gets a line, so that the line in MuJoCo's message can be turned into a name."""
    robot.attrib = {"name": robot.get("name", "robot")}
    for element in robot.iter():
        element.text = element.tail = None
    parts = list(robot)
    for part in parts:
        part.tail = "\n"
    try:
        return mujoco.MjSpec.from_string(tostring(robot, encoding="unicode"))
    except ValueError as error:
        if not (found := re.search(r", line (\d+)", str(error))):
            raise
        part = parts[int(found[1]) - 1]
        raise ValueError(f"{str(error)[: found.start()]} in {part.tag} {part.get('name', '')!r}") from None


def read_urdf(
    robot: Element, path: Path, notes: Notes, *, keeps_shapes: bool = False
) -> tuple[Any, list[Coupling]]:
    """MuJoCo's editable model, and the mimic joints."""
    _prune(robot, "the robot", notes)
    if len(robot.findall("link")) > MAX_LINKS:
        raise ValueError(f"it has more than {MAX_LINKS} links")
    if robot.find("link") is None:
        raise ValueError("it has no links; if it only defines xacro macros, name the file that calls them")
    for joint in robot.findall("joint[@type='floating']"):  # MuJoCo takes one only directly below the world.
        joint.set("type", "fixed")
        notes.add(FLOATING, joint.get("name", ""))
    if not keeps_shapes:
        _drop_shapes(robot, notes)
    _locate_meshes(robot, path)
    _drop_empty_limits(robot)
    couplings = _take_couplings(robot, notes)
    return _to_spec(robot), couplings
