"""The benchmark's rigs: the built-in ones, and two published URDFs with low gains that were found by trial."""

import os
import warnings
import xml.etree.ElementTree as ET
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path

import hil
from benchmarks import closed_loop
from benchmarks.results import FOLDER
from hil.log.tape import Tape
from hil.rig_files import parse_rig

PRACTICE_S = 20
# Each robot's hand and actuator, and each joint's home, kp and kd.
PUBLISHED = {
    "ur10e": (
        "tool0",
        "geared",
        [(0, 700, 70), (-1.3, 900, 80), (1.4, 350, 28), (-1.6, 50, 2.5), (-1.5, 50, 2), (0, 40, 1.5)],
    ),
    "kuka_lwr4": (
        "lwr_7_link",
        "electric",
        [
            (0, 250, 20),
            (0.5, 400, 35),
            (0, 100, 8),
            (-1.2, 150, 12),
            (0, 50, 1.5),
            (0.9, 30, 0.9),
            (0, 20, 0.5),
        ],
    ),
}


def load(name: str) -> hil.Rig:
    if name not in PUBLISHED:
        return closed_loop.load(name)
    path = Path(os.environ.get("LWPR_HIL_SHARED", FOLDER.parents[1] / "shared"), "robots", name, "robot.urdf")
    hand, actuator, settings = PUBLISHED[name]
    joints = []
    for joint, (home, kp, kd) in zip(
        ET.parse(path).findall("joint[@type='revolute']"), settings, strict=True
    ):
        limit = {key: float(value) for key, value in joint.findall("limit")[0].attrib.items()}
        drive = {"profile": "cia402-torque", "link": "bus", "node": 1 + len(joints)}
        joints.append(
            {
                "name": joint.get("name"),
                "position_limits": [max(limit["lower"], -3.1), min(limit["upper"], 3.1)],
                "speed_limit": limit["velocity"],
                "torque_limit": limit["effort"],
                "home": home,
                "kp": kp,
                "kd": kd,
                "holds_when_disabled": True,
                "drive": drive | {"position_scale": 1.2e-5, "torque_scale": limit["effort"] / 2000},
                "mock": {"actuator": actuator},
            }
        )
    links = {"bus": {"interface": "mock", "bitrate": 1_000_000, "data_bitrate": 5_000_000}}
    warnings.filterwarnings("ignore", "Links without <inertial>|Repeated elements")
    return parse_rig(
        {"format": 2, "name": name, "model": str(path), "hand": hand, "links": links, "joints": joints},
        path.parent,
    )


@cache
def _practised(name: str, seed: int) -> hil.Dynamics:
    model = closed_loop.new_dynamics(load(name))
    hil.run_task(load(name), PRACTICE_S, fast=True, seed=seed, model=model)
    return model


@contextmanager
def practised_robot(name: str, seed: int, *signals: str) -> Iterator[tuple[hil.Robot, Tape]]:
    """Armed at home, with a model that has learned from the rig's own task."""
    tape = Tape("time_s", *signals)
    with hil.Robot(
        load(name), fast=True, seed=seed, model=_practised(name, seed).copy(), listeners=[tape]
    ) as robot:
        robot.arm()
        robot.move_to(robot.rig.home)
        robot.wait(1)
        yield robot, tape
