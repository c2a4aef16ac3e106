"""A short, unevenly sampled motion of three joints, for the tests of recordings to save in every format."""

import numpy as np

from hil.recordings import read_joint_recording

UNITS = {"base_yaw": "rad", "elbow": "rad", "lift": "m"}
JOINTS = list(UNITS)
EPOCH_NS = 1_700_000_000 * 10**9
_random = np.random.default_rng(0)
TIMES_NS = np.cumsum(np.r_[0, _random.integers(8_000, 12_000, 59)]) * 1000
TIMES_S = TIMES_NS / 1e9
STAMPS_NS = EPOCH_NS + TIMES_NS
ARRIVALS_NS = STAMPS_NS + _random.integers(0, 3_000_000, 60)
_phases = TIMES_S[:, None] * [2, 3, 4] + [0.1, 1, 2]
POSITIONS = np.sin(_phases).round(6)
VELOCITIES = (np.cos(_phases) * [2, 3, 4]).round(6)
TORQUES = (np.cos(2 * _phases) * [40, 20, 5]).round(6)


def read(path, units=UNITS, **options):
    return read_joint_recording(path, units, **options)


def assert_motion(recording, rows=slice(None), has_velocities=True, time_tolerance_s=1e-9):
    expected_s = TIMES_S[rows] - TIMES_S[rows][0]
    np.testing.assert_allclose(recording.times_s, expected_s, rtol=0, atol=time_tolerance_s)
    np.testing.assert_allclose(recording.positions, POSITIONS[rows], atol=1e-12)
    np.testing.assert_allclose(recording.torques, TORQUES[rows], atol=1e-12)
    if has_velocities:
        np.testing.assert_allclose(recording.velocities, VELOCITIES[rows], atol=1e-12)
    else:
        assert recording.velocities is None


def messages(prefix="", has_velocities=True):
    """Stamp, arrival, names, positions, velocities and efforts, in changing order and among a gripper's."""
    for row, (stamp, arrival) in enumerate(zip(STAMPS_NS.tolist(), ARRIVALS_NS.tolist(), strict=True)):
        if row % 7 == 0:
            yield stamp - 5, arrival - 5, ["finger"], [0.01], [], []
        order = np.roll([2, 0, 1], row // 9)
        position, velocity, effort = (each[row, order].tolist() for each in (POSITIONS, VELOCITIES, TORQUES))
        yield stamp, arrival, [prefix + JOINTS[n] for n in order], position, velocity * has_velocities, effort


def wide_columns(form="{joint}_{quantity}"):
    return {
        form.format(joint=joint, quantity=quantity, n=n): values[:, n]
        for quantity, values in {"position": POSITIONS, "velocity": VELOCITIES, "effort": TORQUES}.items()
        for n, joint in enumerate(JOINTS)
    }


def as_text(columns, separator=","):
    rows = zip(*(np.asarray(values).tolist() for values in columns.values()), strict=True)
    return "".join(separator.join(map(str, cells)) + "\n" for cells in (columns, *rows))
