"""What an engineer would do instead: least squares on the rigid-body regressor, with friction, in one batch."""

from collections.abc import Iterator, Sequence
from itertools import product

import numpy as np

from hil.dynamics.layout import PER_LINK
from hil.dynamics.motion import link_regressor
from hil.dynamics.robot import Robot
from hil.recordings import JointRecording
from hil_tools.identification.scoring import Floats, evenly, inside, low_pass, scored_stretches

RIDGES = (1e-5, 1e-3, 1e-1)  # Towards the file's values, against the mean squared error of a row.
FRICTION_WIDTHS_RAD_S = (0.001, 0.01, 0.05)
DERIVATIVE_CUTOFF_HZ = 20  # Well above what is scored.
LEAST_RATE_HZ = 80  # Faster rows are thinned to about this, which is four times that cutoff.
WINDOW_S = 30  # Long recordings are taken in pieces, so that memory does not grow with them.


def _windows(recording: JointRecording) -> Iterator[tuple[Floats, list[Floats]]]:
    """Even times, with positions, velocities, accelerations and the low-passed torques."""
    for stretch in scored_stretches(recording.times_s):
        times_s = recording.times_s[stretch]
        n_windows = max(round(np.ptp(times_s) / WINDOW_S), 1)
        for rows in np.array_split(np.arange(stretch.start, stretch.stop), n_windows):
            even_s, positions = evenly(recording.times_s[rows], recording.positions[rows])
            if recording.velocities is None:
                velocities = low_pass(even_s, np.gradient(positions, even_s, axis=0), DERIVATIVE_CUTOFF_HZ)
            else:
                velocities = evenly(recording.times_s[rows], recording.velocities[rows])[1]
            accelerations = low_pass(even_s, np.gradient(velocities, even_s, axis=0), DERIVATIVE_CUTOFF_HZ)
            torques = low_pass(even_s, evenly(recording.times_s[rows], recording.torques[rows])[1])
            step = max(int(1 / (even_s[1] - even_s[0]) / LEAST_RATE_HZ), 1)
            yield even_s[::step], [each[::step] for each in (positions, velocities, accelerations, torques)]


def _moments(recordings: Sequence[JointRecording], robot: Robot) -> Floats:
    """For each joint, the mean products of its columns: the links', its own, and what the file leaves of the torque."""
    is_in_file = np.repeat(np.arange(len(robot.links)) != robot.payload_link, PER_LINK)
    inertials = np.ravel([link.inertial for link in robot.links])[is_in_file]
    total, n_rows = np.zeros(()), 0
    for recording in recordings:
        for even_s, (positions, velocities, accelerations, torques) in _windows(recording):
            frictions = [np.tanh(velocities / width) for width in FRICTION_WIDTHS_RAD_S]
            own = [accelerations, velocities, np.ones_like(velocities), *frictions]
            links = link_regressor(robot, positions, velocities, accelerations)[..., is_in_file]
            columns = low_pass(even_s, np.dstack([links, *own]))
            left = torques - columns[..., : len(inertials)] @ inertials
            by_joint = np.dstack([columns, left])[inside(even_s)].swapaxes(0, 1)
            total, n_rows = total + by_joint.mT @ by_joint, n_rows + by_joint.shape[1]
    return total / n_rows


def textbook_errors(
    training: Sequence[JointRecording],
    tests: Sequence[JointRecording],
    robot: Robot,
) -> Floats:
    """Each joint's RMS error on `tests`, with the best of nine settings, chosen with those errors in view.

    Beside the links' parameters, each joint has a rotor inertia, viscous friction, an offset and dry friction.
    """
    trained, tested = (_moments(each, robot) for each in (training, tests))
    n_joints, n_links = len(robot.joints), PER_LINK * (len(robot.links) - 1)
    candidates = []
    for ridge, width in product(RIDGES, range(len(FRICTION_WIDTHS_RAD_S))):
        used = np.r_[: n_links + 3, n_links + 3 + width]
        places = [np.r_[:n_links, n_links + 4 * j : n_links + 4 * j + 4] for j in range(n_joints)]
        system, target = ridge * np.eye(n_links + 4 * n_joints), np.zeros(n_links + 4 * n_joints)
        for moments, own in zip(trained, places, strict=True):
            system[np.ix_(own, own)] += moments[np.ix_(used, used)] / n_joints
            target[own] += moments[used, -1] / n_joints
        changes = np.linalg.solve(system, target)
        weights = np.zeros(tested.shape[:2])
        weights[:, used], weights[:, -1] = changes[places], -1
        candidates.append(np.sqrt(np.maximum(np.einsum("ja,jab,jb->j", weights, tested, weights), 0)))
    return min(candidates, key=np.linalg.norm)
