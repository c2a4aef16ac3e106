"""A simulated person leads the robot all over its workspace, and lets go."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from functools import partial

import numpy as np

import hil
from benchmarks.control.rigs import load, practised_robot
from hil.core.axes import Array

N_POSES = 6
LEADING_S, STEADYING_S, LEFT_S = 3, 1, 10
PUSH_PERIOD_S = 0.01
GRIP = 0.5  # The person is a spring and a damper on each joint, with this share of the rig's gains.
WORKSPACE = 0.7  # Of the way from home to each limit.
PAYLOAD_SHARE = 0.2  # Of what the weakest joint could hold at home.
WEIGHING_S = 10  # Of the task, in which the model finds a payload by itself.
MOST_DRIFT_RAD = 0.02


def lead(robot: hil.Robot, goal: Array) -> float:
    """Take the robot there, steady it and let go. Returns the mean push on the way, as a share of the torque limit."""
    joints, start, start_s = robot.rig.joints, robot.read("position"), robot.time_s
    kp, kd, limits = np.array([(joint.kp, joint.kd, joint.torque_limit) for joint in joints]).T
    efforts = []
    while (share := (robot.time_s - start_s) / LEADING_S) < 1 + STEADYING_S / LEADING_S:
        now, angle = robot.signals(), np.pi * min(share, 1)
        error = start + (goal - start) * (1 - np.cos(angle)) / 2 - now["position"]
        slip = (goal - start) * np.sin(angle) * np.pi / 2 / LEADING_S - now["velocity"]
        torques = GRIP * (kp * error + kd * slip / 2)
        for joint, torque in zip(joints, torques, strict=True):
            robot.inject("push", joint.name, amount=torque, duration_s=1.5 * PUSH_PERIOD_S)
        efforts += [np.mean(np.abs(torques) / limits)] * (share < 1)
        robot.wait(PUSH_PERIOD_S)
    return float(np.mean(efforts))


def drift_rad(robot: hil.Robot, seconds: int = LEFT_S) -> float:
    """The furthest that any joint truly gets from where it is now."""
    left, drift = robot.read("position_true"), 0.0
    for _ in range(10 * seconds):
        robot.wait(0.1)
        drift = max(drift, np.abs(robot.read("position_true") - left).max())
    return drift


def payload_kg(robot: hil.Robot) -> float:
    levers = np.abs(robot.hand_jacobian(robot.rig.home)[2]) + 1e-9
    return round(float(min(PAYLOAD_SHARE * np.min(robot.rig.limits()["torque"] / levers) / 9.81, 5)), 1)


@contextmanager
def guided(name: str, seed: int, load_kg: float, payload: str = "") -> Iterator[hil.Robot]:
    with practised_robot(name, seed) as (robot, _):
        robot.inject("payload", amount=load_kg)
        if payload.startswith("announced"):
            robot.announce_payload(load_kg, [0, 0, 0] if payload == "announced" else None)
            robot.wait(2)
        elif load_kg:
            robot.perform(WEIGHING_S)
        with robot.guided():
            yield robot


@contextmanager
def compensated(name: str, seed: int) -> Iterator[hil.Robot]:
    """The usual way: the file's gravity, which is the mock's own, with no stiffness and a tenth of the damping."""
    rig = load(name)
    joints = tuple(joint.model_copy(update={"following_error_limit": joint.span}) for joint in rig.joints)
    with hil.Robot(rig.model_copy(update={"joints": joints}), fast=True, seed=seed) as robot:
        robot.set_learning(False)
        robot.arm()
        with robot.impedance(0):
            yield robot


def trials(
    name: str, seed: int, opened: Callable[[], AbstractContextManager[hil.Robot]]
) -> Iterator[tuple[float, float]]:
    """The drift and the effort for each pose. A fault counts as an infinite drift."""
    axes = load(name).axes
    low, high = (
        axes.home + WORKSPACE * (axes.limits[f"position_{end}"] - axes.home) for end in ("low", "high")
    )
    goals = list(np.random.default_rng(seed).uniform(low, high, (N_POSES, len(axes))))
    while goals:
        has_begun = False
        try:
            with opened() as robot:
                has_begun = True
                while goals:
                    effort = lead(robot, goals.pop())
                    yield drift_rad(robot), effort
        except hil.FaultError:
            if not has_begun:
                raise
            yield np.inf, np.nan


def guiding(name: str, seeds: range) -> Iterator[list[str]]:
    """Method | Payload | Under 0.02 rad | Largest drift (rad) | Mean push (% of the torque limit)"""
    with practised_robot(name, seeds[0]) as (robot, _):
        load_kg = payload_kg(robot)
    cases = [("The file's gravity", "none", compensated), ("`guided`", "none", partial(guided, load_kg=0))]
    for payload in ("weighed", "announced", "announced without its centre"):
        cases.append(
            ("`guided`", f"{load_kg} kg, {payload}", partial(guided, load_kg=load_kg, payload=payload))
        )
    for method, payload, opened in cases:
        results = [each for seed in seeds for each in trials(name, seed, partial(opened, name, seed))]
        drifts, efforts = np.array(results).T
        n_held = np.sum(drifts < MOST_DRIFT_RAD)
        largest = f"{drifts.max():.3f}" if np.isfinite(drifts).all() else f"{np.isinf(drifts).sum()} faults"
        yield [method, payload, f"{n_held} of {len(drifts)}", largest, f"{100 * np.nanmean(efforts):.1f}"]
