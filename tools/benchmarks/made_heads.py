"""Random heads as URDF files, and short rigs for any head. They share no arithmetic with the toolkit."""

import itertools
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple
from xml.etree.ElementTree import parse

import numpy as np
from scipy.spatial.transform import Rotation

from hil.rig.schema import Rig
from hil.rig_files import parse_rig
from hil_tools.scoring import Floats

# Each letter is a joint's axis: x for swing, y for tilt and z for pan.
NECKS = ["".join(order) for order in itertools.permutations("xyz")] + ["zy", "yz"]
EYES = ["tilt first", "pan first", "shared tilt", "mimic tilt"]
NAMES = {"x": "swing", "y": "tilt", "z": "pan"}
# The shortest and the longest way from zero to a limit. The shortest are the iCub's.
REACH_RAD = {"x": (0.35, 1.0), "y": (0.38, 1.0), "z": (0.87, 1.5), "eye": (0.52, 0.9)}
NECK = {
    "speed_limit": 4,
    "torque_limit": 8,
    "kp": 30,
    "kd": 0.8,
}  # Soft enough for the lightest published neck.
EYE = {"speed_limit": 10, "torque_limit": 0.5, "kp": 0.5, "kd": 0.025, "following_error_limit": 0.8}


class Head(NamedTuple):
    model: Path
    neck: Sequence[str]
    eyes: Sequence[Sequence[str]] = ()
    imu: str | None = None  # Its link.


class _Urdf:
    """Takes places and directions with x forward and z up, and gives each link a frame of its own."""

    def __init__(self, rng: np.random.Generator) -> None:
        self._rng, self.parts = rng, ['<link name="base"/>']
        self._frames = {"base": (Rotation.from_euler("z", rng.uniform(-np.pi, np.pi)), np.zeros(3))}

    def add(
        self,
        name: str,
        parent: str,
        place_m: Sequence[float],
        joint: str = "",
        mass: str = "",
        frame: Any = None,
    ) -> None:
        frame = Rotation.random(rng=self._rng) if frame is None else frame
        self._frames[name] = frame, np.array(place_m)
        outer, origin_m = self._frames[parent]
        xyz, rpy = outer.inv().apply(place_m - origin_m), (outer.inv() * frame).as_euler("xyz")
        self.parts += [
            f'<link name="{name}">{mass}</link>',
            f'<joint name="{name}_joint" type="{"revolute" if joint else "fixed"}"><parent link="{parent}"/>'
            f'<child link="{name}"/><origin xyz="{_text(xyz)}" rpy="{_text(rpy)}"/>{joint}</joint>',
        ]

    def hinge(
        self, name: str, parent: str, place_m: Sequence[float], axis: str, *, sign: int = 0, mimic: str = ""
    ) -> str:
        is_eye = name.startswith(("left", "right", "eyes"))
        frame, direction = Rotation.random(rng=self._rng), np.eye(3)["xyz".index(axis)]
        low, high = self._rng.uniform(*REACH_RAD["eye" if is_eye else axis], 2)
        joint = (
            f'<axis xyz="{_text(frame.inv().apply((sign or self._rng.choice([-1, 1])) * direction))}"/>'
            f'<limit lower="{-low}" upper="{high}" effort="10" velocity="10"/>{mimic}'
        )
        mass_kg, inertia = (0.01, 0.0002) if is_eye else (0.6, 0.02)
        mass = (
            f'<inertial><mass value="{mass_kg}"/>'
            f'<inertia ixx="{inertia}" iyy="{inertia}" izz="{inertia}" ixy="0" ixz="0" iyz="0"/></inertial>'
        )
        self.add(name, parent, place_m, joint, mass, frame)
        return name


def _text(values: Floats) -> str:
    return " ".join(f"{value:.12f}" for value in values)


def make_head(folder: Path, neck: str, eyes: str, rng: np.random.Generator) -> Head:
    """It faces any way. Its links left_camera, right_camera and level have x forward and z up."""
    urdf, head = _Urdf(rng), "base"
    for height, axis in enumerate(neck):
        head = urdf.hinge(NAMES[axis], head, (0, 0, 0.03 * height), axis)
    urdf.add("imu", head, (0, 0, 0.15))
    urdf.add("level", head, (0, 0, 0.1), frame=Rotation.identity())
    if eyes == "shared tilt":
        urdf.hinge("eyes_tilt", head, (0.08, 0, 0.1), "y")
    pairs = []
    for side, sign in (("left", 1), ("right", -1)):
        place_m = (0.08, 0.035 * sign, 0.1)
        if eyes == "shared tilt":
            first = "eyes_tilt"
        elif eyes == "pan first":
            first = urdf.hinge(f"{side}_pan", head, place_m, "z")
        else:
            is_follower = (eyes, side) == ("mimic tilt", "right")
            mimic = '<mimic joint="left_tilt_joint" multiplier="-1"/>' if is_follower else ""
            first = urdf.hinge(f"{side}_tilt", head, place_m, "y", sign=sign, mimic=mimic)
        axis = "y" if eyes == "pan first" else "z"
        second = urdf.hinge(f"{side}_{NAMES[axis]}", first, place_m, axis)
        urdf.add(f"{side}_camera", second, place_m, frame=Rotation.identity())
        pairs.append(rng.permutation([f"{first}_joint", f"{second}_joint"]).tolist())
    path = folder / "head.urdf"
    path.write_text("\n".join(['<robot name="head">', *urdf.parts, "</robot>"]))
    return Head(path, rng.permutation([f"{NAMES[axis]}_joint" for axis in neck]).tolist(), pairs, "imu")


def head_tables(
    head: Head, offsets_rad: dict[str, float] | None = None, *, takes_positions: bool = False
) -> dict[str, Any]:
    """The tables of a rig file, with the model's limits. The encoders read zero at `offsets_rad`, where it starts."""
    model = {joint.get("name"): joint for joint in parse(head.model).findall("joint")}
    joints = []
    for name in dict.fromkeys([*head.neck, *itertools.chain(*head.eyes)]):
        limit, is_neck = model[name].find("limit"), name in head.neck
        if limit is None or model[name].find("mimic") is not None:
            continue
        joint: dict[str, Any] = dict(NECK if is_neck else EYE)
        profile = "cia402-position" if is_neck and takes_positions else "cia402-torque"
        joint["drive"] = {
            "profile": profile,
            "link": "neck" if is_neck else "eyes",
            "node": len(joints) + 1,
            "position_scale": 2 * np.pi / 2**16,
            "torque_scale": joint["torque_limit"] / 1000,
        }
        joint["position_limits"] = [float(limit.attrib[end]) for end in ("lower", "upper")]
        joint["speed_limit"] = min(joint["speed_limit"], float(limit.attrib["velocity"]))
        joint["mock"] = {"encoder_offset": (offsets_rad or {}).get(name, 0.0)}
        joints.append(joint | {"name": name, "home": 0, "holds_when_disabled": True})
    body = {"body": head.imu} if head.imu else {}
    sensors = [{"kind": "gyro", "device": "mock", **body}, {"kind": "imu", "port": "mock", **body}]
    return {
        "format": 2,
        "model": str(head.model),
        "links": {name: {"interface": "mock"} for name in ("neck", "eyes")},
        "joints": joints,
        "head": {"neck": head.neck, "eyes": head.eyes},
        "sensors": sensors + [{"kind": "vision", "port": "mock"}] * bool(head.eyes),
        "task": {"kind": "gaze" if head.eyes else "sweep"},
    }


def head_rig(
    head: Head, offsets_rad: dict[str, float] | None = None, *, takes_positions: bool = False
) -> Rig:
    return parse_rig(head_tables(head, offsets_rad, takes_positions=takes_positions))
