"""Puts a rig's loop together: devices, estimator, task and guard on one signal table."""

from collections.abc import Callable, Iterable
from contextlib import ExitStack
from dataclasses import dataclass

from hil.backend import Backend, open_backend
from hil.core.controller import Controller, Observer
from hil.core.estimator import Estimator
from hil.core.guard import Guard
from hil.core.loop import Loop
from hil.dynamics import Dynamics
from hil.head.geometry import find_head
from hil.head.zero_check import ZeroCheck
from hil.models import Model
from hil.rig.calibrated import calibrated, calibration_of, sensors_in_head
from hil.rig.schema import Rig
from hil.tasks.context import TaskContext
from hil.tasks.task import Task
from hil_drivers.connection import Connection, Finding
from hil_drivers.joints import Joints
from hil_drivers.sensors.imu.driver import ImuSettings
from hil_drivers.sensors.settings import find_sensor
from hil_drivers.signals import Signals

ControllerFactory = Callable[[Joints, Rig], Controller]


@dataclass(frozen=True)
class Assembly:
    loop: Loop
    task: Task
    connections: dict[Connection, set[str]]  # With the names of the joints on each.
    arming_checks: list[ZeroCheck]


def make_joints(rig: Rig) -> Joints:
    joints = Joints(Signals(), rig.joint_names, [joint.kind == "slide" for joint in rig.joints])
    joints.signals.view("kp")[:] = [joint.kp for joint in rig.joints]
    joints.signals.view("kd")[:] = [joint.kd for joint in rig.joints]
    return joints


def make_connections(rig: Rig, joints: Joints, backend: Backend) -> dict[Connection, set[str]]:
    rig, guard = backend.as_connected(calibrated(rig)), rig.guard
    links = {
        plan.connect(joints, timeout_s=guard.feedback_timeout_s, watchdog_s=guard.watchdog_s): set(
            plan.joints
        )
        for plan in rig.plans()
    }
    return links | {sensor.connect(joints.signals): set() for sensor in rig.sensors}


def make_context(
    rig: Rig,
    joints: Joints,
    seed: int,
    model: Model | None = None,
    controller: ControllerFactory | None = None,
) -> TaskContext:
    return TaskContext(
        joints=joints,
        axes=rig.axes,
        rate_hz=rig.rate_hz,
        model_file=rig.model_file,
        nominal_file=rig.nominal_file,
        sensors=rig.sensors,
        head=rig.head,
        learner=rig.learner,
        learned_share=rig.guard.learned_share,
        seed=seed,
        model=None if isinstance(model, Dynamics) else model,
        dynamics=model if isinstance(model, Dynamics) else None,
        guard=rig.guard,
        floor_m=rig.floor_m,
        make_controller=(lambda: controller(joints, rig)) if controller else None,
    )


def zero_check(rig: Rig, *, can_nod: bool = True) -> ZeroCheck | None:
    """The check of the neck's zero, or None for a rig without an IMU."""
    if (imu := find_sensor(sensors_in_head(rig), ImuSettings)) is None:
        return None
    source = rig.calibration if calibration_of(rig).neck else None
    return ZeroCheck(rig.axes, find_head(rig.head, rig.axes, rig.model_file), imu, source, can_nod)


def make_loop(
    rig: Rig,
    joints: Joints,
    backend: Backend,
    connections: Iterable[Connection],
    estimator: Estimator,
    guard: Guard,
    controllers: list[Controller],
    observers: list[Observer],
) -> Loop:
    return Loop(
        joints.signals,
        backend.clock,
        rate_hz=rig.rate_hz,
        longest_gap_s=rig.guard.feedback_timeout_s,
        devices=[connection.device for connection in connections],
        estimator=estimator,
        controllers=controllers,
        guard=guard,
        observers=observers,
    )


def assemble(
    rig: Rig, backend: Backend, *, seed: int, model: Model | None, controller: ControllerFactory | None
) -> Assembly:
    joints = make_joints(rig)
    connections = make_connections(rig, joints, backend)
    task = rig.task.build(make_context(rig, joints, seed, model, controller))
    if controller and not task.takes_controller:
        raise ValueError(
            f"the {rig.task.kind} task has its own controllers; give yours a rig with another task"
        )
    if model not in (None, task.model):
        what = "a hil.Dynamics, which is for tracking tasks" if isinstance(model, Dynamics) else "one"
        raise ValueError(f"model: the {rig.task.kind} task does not use {what}")
    controllers, observers = backend.loop_parts(task)
    estimator = Estimator(joints, rig.limits(), rig.guard, task.sticking_share)
    guard = Guard(estimator, rig.guard)
    loop = make_loop(rig, joints, backend, connections, estimator, guard, controllers, observers)
    takes_joint_waypoints = task.trajectory is not None and task.trajectory.names == rig.joint_names
    check = zero_check(rig, can_nod=takes_joint_waypoints) if calibration_of(rig).neck else None
    return Assembly(loop, task, connections, [check] if check else [])


def probe(rig: Rig) -> list[Finding]:
    """Look at every device, enabling none."""
    with ExitStack() as resources:
        connections = make_connections(rig, make_joints(rig), open_backend(rig, resources))
        return [finding for connection in connections for finding in connection.probe()]
