"""Small robot descriptions for tests, and rigs for them."""

import numpy as np

from hil.rig_files import parse_rig
from hil.tasks.tracking.rigid_body import RigidBodyDynamics

G = 9.81
SOLID = 'ixx="0.004" iyy="0.005" izz="0.006" ixy="0.0005" ixz="0" iyz="-0.0003"'


def link(name, mass=1.0, inertia=SOLID, more=""):
    """Its centre of mass is 0.1 m along x."""
    inertial = f'<origin xyz="0.1 0 0" rpy="0.3 0.2 0.1"/><mass value="{mass}"/><inertia {inertia}/>'
    return f'<link name="{name}"><inertial>{inertial}</inertial>{more}</link>'


def joint(name, parent, child, kind="revolute", axis="0 1 0", xyz="0.3 0 0", more=""):
    return (
        f'<joint name="{name}" type="{kind}"><parent link="{parent}"/><child link="{child}"/>'
        f'<origin xyz="{xyz}"/><axis xyz="{axis}"/><limit lower="-3" upper="3" effort="9" velocity="9"/>{more}</joint>'
    )


def mimic(leader, multiplier=1, offset=0):
    return f'<mimic joint="{leader}" multiplier="{multiplier}" offset="{offset}"/>'


def urdf(*parts):
    start = '<robot name="test" xmlns:xacro="http://www.ros.org/wiki/xacro">'
    return "\n".join([start, '<link name="base"/>', *parts, "</robot>"])


def pendulum(*parts, bob=None):
    """Level at zero, where its joint `pitch` bears 0.1 kg·m."""
    return urdf(bob or link("bob"), joint("pitch", "base", "bob"), *parts)


def rig_of(path, text, joints=("pitch",), slides=(), **keys):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text if isinstance(text, bytes) else text.encode())
    defaults = {"position_limits": [-1.5, 1.5], "speed_limit": 4, "torque_limit": 20, "kp": 40, "kd": 1.5}
    drive = {"profile": "cia402-torque", "link": "bus", "position_scale": 1e-5, "torque_scale": 0.01}
    return parse_rig(
        {
            "format": 1,
            "model": str(path),
            "links": {"bus": {}},
            "joint_defaults": defaults | {"holds_when_disabled": True, "drive": drive},
            "joints": [
                {"name": name, "kind": "slide" if name in slides else "hinge", "drive": {"node": j + 1}}
                for j, name in enumerate(joints)
            ],
            **keys,
        }
    )


def torques(rig, position=0, acceleration=0):
    state = np.zeros((4, len(rig.joints)))
    state[0], state[2] = position, acceleration
    return RigidBodyDynamics(rig.model_file, rig.limits()).evaluate(state)[0]


def moment_kg_m(rig):
    """What the first joint bears at zero."""
    return -torques(rig)[0] / G
