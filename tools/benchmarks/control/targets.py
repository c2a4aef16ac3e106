"""Noisy and late targets, followed by the loop and by Ruckig."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

import numpy as np
import ruckig

import hil
from benchmarks.closed_loop import listed
from benchmarks.control.rigs import practised_robot
from hil.core.axes import Array

SECONDS = 12
AMPLITUDE_RAD = 0.15
MOST_RATIO = 3
# Each stream's rate in Hz, noise in rad, greatest lateness in s, and share of lost messages.
STREAMS = {
    "100 Hz, clean": (100, 0, 0, 0),
    "100 Hz, noisy": (100, 1.5e-3, 0, 0),
    "10 Hz, late and lost": (10, 0, 0.08, 0.15),
}
PACES_RAD_S = (2, 3)


def motion(times_s: Array, pace_rad_s: float) -> Array:
    return np.asarray(AMPLITUDE_RAD * (1 - np.cos(pace_rad_s * np.maximum(times_s, 0))))


def messages(stream: str, pace_rad_s: float, n_joints: int, seed: int) -> tuple[Array, Array]:
    """When each arrives, and its offsets from home."""
    rate_hz, noise_rad, late_s, lost = STREAMS[stream]
    rng, sent_s = np.random.default_rng(seed), np.arange(0, SECONDS, 1 / rate_hz)
    sent_s = sent_s[rng.random(len(sent_s)) >= lost]
    offsets = motion(sent_s, pace_rad_s)[:, None] + rng.normal(0, noise_rad, (len(sent_s), n_joints))
    return sent_s + rng.uniform(0, late_s, len(sent_s)), offsets


def judge(
    times_s: Array, offsets: Array, accelerations: Array, pace_rad_s: float
) -> tuple[float, float, float]:
    """The peak acceleration over the motion's own, the delay in ms, and the ratio of the RMS accelerations."""
    delays_s, is_scored = np.arange(0, 0.8, 0.004), times_s > 2
    errors = [
        np.sqrt(
            np.mean((offsets[is_scored] - motion(times_s[is_scored] - delay_s, pace_rad_s)[:, None]) ** 2)
        )
        for delay_s in delays_s
    ]
    ratios = np.abs(accelerations) / (AMPLITUDE_RAD * pace_rad_s**2)
    return ratios.max(), 1e3 * delays_s[np.argmin(errors)], np.sqrt(2 * np.mean(ratios**2))


class Run(NamedTuple):
    pace_rad_s: float
    desired: tuple[Array, Array, Array]  # Times, offsets from home, and accelerations.
    limits: Array  # The default speeds, accelerations and jerks.
    error_m: float  # Of the true hand from the desired one.
    fault: str | None


def by_the_loop(name: str, seed: int, stream: str, pace_rad_s: float) -> Run:
    with practised_robot(name, seed, "position_desired", "acceleration_desired", "task_error") as (
        robot,
        tape,
    ):
        start_s, home = robot.time_s, robot.rig.home
        limits = np.array([robot.read(f"target_{kind}_limit") for kind in ("speed", "acceleration", "jerk")])
        with suppress(hil.FaultError):
            for arrival_s, offset in zip(*messages(stream, pace_rad_s, len(home), seed), strict=True):
                robot.wait(max(start_s + arrival_s - robot.time_s, 0))
                robot.set_target(home + offset)
        end_s, fault = robot.time_s, robot.fault
    rows = tape.rows()
    rows = rows.where((start_s < rows["time_s"]) & (rows["time_s"] <= end_s))
    desired = rows["time_s"] - start_s, rows["position_desired"] - home, rows["acceleration_desired"]
    return Run(pace_rad_s, desired, limits, np.sqrt(np.mean(rows["task_error"] ** 2)), fault and fault.name)


def by_ruckig(times_s: Array, arrivals_s: Array, offsets: Array, limits: Array) -> tuple[Array, Array, Array]:
    """Towards the newest target in each cycle."""
    period_s, n_joints = times_s[1] - times_s[0], offsets.shape[1]
    newest = np.searchsorted(arrivals_s, times_s, "right")
    targets = np.vstack([np.zeros(n_joints), offsets])[newest]
    generator = ruckig.Ruckig(n_joints, period_s)
    given, result = ruckig.InputParameter(n_joints), ruckig.OutputParameter(n_joints)
    given.max_velocity, given.max_acceleration, given.max_jerk = limits.tolist()
    given.synchronization = ruckig.Synchronization.No
    motions = np.empty((2, len(times_s), n_joints))
    for cycle in range(len(times_s)):
        given.target_position = targets[cycle].tolist()
        generator.update(given, result)
        motions[:, cycle] = result.new_position, result.new_acceleration
        result.pass_to_input(given)
    return times_s, motions[0], motions[1]


def targets(name: str, seeds: range) -> Iterator[list[str]]:
    """Stream | Largest acceleration (× the motion's own) | Delay (ms) | Hand error (mm RMS) | Faults"""
    for stream in list(STREAMS)[1:]:
        runs = [by_the_loop(name, seed, stream, pace) for seed in seeds for pace in PACES_RAD_S]
        ratios, delays_ms, _ = np.array([judge(*run.desired, run.pace_rad_s) for run in runs]).T
        error_mm = 1e3 * np.mean([run.error_m for run in runs])
        faults = listed([run.fault for run in runs if run.fault])
        yield [stream, f"{ratios.max():.2f}", f"{delays_ms.mean():.0f}", f"{error_mm:.1f}", faults]


def rivals(name: str, seeds: range) -> Iterator[list[str]]:
    """Stream | Follower | Largest acceleration (× own) | RMS acceleration (× own) | Delay (ms)"""
    pace_rad_s = PACES_RAD_S[0]
    for stream in STREAMS:
        motions: dict[str, list[tuple[Array, Array, Array]]] = defaultdict(list)
        for seed in seeds:
            run = by_the_loop(name, seed, stream, pace_rad_s)
            sent = messages(stream, pace_rad_s, run.limits.shape[1], seed)
            motions["`set_target`"].append(run.desired)
            motions["Ruckig, same limits"].append(by_ruckig(run.desired[0], *sent, run.limits))
            run.limits[1] = MOST_RATIO * AMPLITUDE_RAD * pace_rad_s**2
            motions["Ruckig, limited for this motion"].append(by_ruckig(run.desired[0], *sent, run.limits))
        for follower, results in motions.items():
            ratios, delays_ms, rms_ratios = np.array([judge(*each, pace_rad_s) for each in results]).T
            yield [
                stream,
                follower,
                f"{ratios.max():.1f}",
                f"{rms_ratios.mean():.1f}",
                f"{delays_ms.mean():.0f}",
            ]
