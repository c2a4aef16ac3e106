"""What a control cycle and an hour's recording cost."""

import time
from pathlib import Path

import numpy as np

import hil
from benchmarks.results import write_table
from hil_tools.identification.scoring import Floats

RIGS = Path(hil.__file__).parent / "rigs"
RATE_HZ = 480
SECONDS = 60
REPEATS = 3  # The work is the same each time, so a cycle's least time leaves out the host's interruptions.


def _recording(truth: hil.Dynamics) -> tuple[Floats, ...]:
    """Sines, with the file's torques, dry friction, and a coupling that only fields can learn."""
    rng = np.random.default_rng(0)
    times_s = np.arange(SECONDS * RATE_HZ) / RATE_HZ
    rates = rng.uniform(1, 3, truth.n_joints)
    positions, velocities = (
        0.5 * np.sin(np.outer(times_s, rates)),
        0.5 * rates * np.cos(np.outer(times_s, rates)),
    )
    accelerations = -(rates**2) * positions
    torques = truth.predict(times_s, positions, velocities, accelerations) + np.tanh(velocities / 0.02)
    torques += positions * np.roll(velocities, 1, axis=1) + rng.normal(0, 0.1, torques.shape)
    return times_s, positions, velocities, accelerations, torques


def _cycles_us(dynamics: hil.Dynamics, recording: tuple[Floats, ...]) -> list[float]:
    desired, command, costs = dynamics.new_motion(), np.zeros(dynamics.n_joints), []
    for time_s, position, velocity, acceleration, torque in zip(*recording, strict=True):
        began_s = time.perf_counter()
        dynamics.predict_one(desired, 1 / RATE_HZ, position, velocity, acceleration, command)
        dynamics.learn_one(time_s, position, torque)
        costs.append(1e6 * (time.perf_counter() - began_s))
    return costs


def run(_: Path) -> None:
    rows = []
    for file in ("arm.xml", "humanoid.xml"):
        truth = hil.Dynamics(RIGS / file)
        recording = times_s, positions, _velocities, _accelerations, torques = _recording(truth)
        for model, fields in ((RIGS / file, True), (RIGS / file, False), (None, True)):
            empty = hil.Dynamics(model, truth.joints, fields=fields)
            cycles_us = np.min([_cycles_us(empty.copy(), recording) for _ in range(REPEATS)], axis=0)
            began_s = time.thread_time()
            empty.learn(times_s, positions, torques)
            hour_s = (time.thread_time() - began_s) * 3600 / SECONDS
            figures = (f"{value:.0f}" for value in (*np.percentile(cycles_us, [50, 99, 100]), hour_s))
            rows.append([truth.n_joints, "yes" if model else "no", "yes" if fields else "no", *figures])
    write_table(
        "dynamics-cost",
        f"One prediction and one learned sample from Python, and learning an hour, at {RATE_HZ} Hz",
        ["Joints", "Model file", "Fields", "Median (µs)", "p99 (µs)", "Worst (µs)", "An hour (s)"],
        rows,
    )
