"""Puts a rig's loop together: devices, estimator, task and guard on one signal table."""

from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial

from hil.core.clock import Clock
from hil.core.estimator import Estimator
from hil.core.guard import Guard
from hil.core.loop import Loop
from hil.mock.hardware import MockHardware
from hil.mock.taps import Saboteur, Truth
from hil.rig.calibration import calibrated
from hil.rig.schema import Rig
from hil.tasks.task import Task
from hil_drivers.canbus.connection import CanConnection
from hil_drivers.canbus.transport import open_link
from hil_drivers.connection import Connection, Finding
from hil_drivers.joints import Joints
from hil_drivers.sensors import connect
from hil_drivers.signals import Signals


@dataclass(frozen=True)
class Assembly:
    loop: Loop
    task: Task
    connections: list[Connection]


def make_joints(rig: Rig) -> Joints:
    joints = Joints(Signals(), rig.joint_names, [joint.kind == "slide" for joint in rig.joints])
    joints.signals.view("kp")[:] = [joint.kp for joint in rig.joints]
    joints.signals.view("kd")[:] = [joint.kd for joint in rig.joints]
    return joints


def make_connections(rig: Rig, joints: Joints, mock: MockHardware | None) -> list[Connection]:
    rig = calibrated(rig)
    sensors = [sensor.placed_in(mock.folder) if mock else sensor for sensor in rig.sensors]
    links = [
        CanConnection(
            plan,
            joints,
            partial(mock.open_wire, plan.name) if mock else partial(open_link, plan.name, plan.link),
            range_middles={joint.name: joint.middle for joint in rig.joints},
            timeout_s=rig.guard.feedback_timeout_s,
            watchdog_s=rig.guard.watchdog_s,
        )
        for plan in rig.plans()
    ]
    return [*links, *(connect(sensor, joints.signals) for sensor in sensors)]


def assemble(
    rig: Rig, clock: Clock, mock: MockHardware | None, make_task: Callable[[Joints], Task]
) -> Assembly:
    joints, limits = make_joints(rig), rig.limits()
    connections = make_connections(rig, joints, mock)
    truth = [Truth(joints, mock.backstage.board)] if mock else []
    saboteurs = [Saboteur(joints, clock, mock.backstage.schedule.windows_of("host"))] if mock else []
    task = make_task(joints)
    estimator = Estimator(joints, limits, rig.guard, task.sticking_share)
    loop = Loop(
        joints.signals,
        clock,
        rate_hz=rig.rate_hz,
        longest_gap_s=rig.guard.feedback_timeout_s,
        devices=[connection.device for connection in connections],
        estimator=estimator,
        controllers=[*task.controllers, *saboteurs],
        guard=Guard(estimator, rig.guard),
        observers=[*truth, *task.observers],
    )
    return Assembly(loop, task, connections)


def probe(rig: Rig) -> list[Finding]:
    """Look at every device, enabling none."""
    with ExitStack() as resources:
        mock = MockHardware(rig, 0, Clock(), resources) if rig.is_mock else None
        connections = make_connections(rig, make_joints(rig), mock)
        return [finding for connection in connections for finding in connection.probe()]
