"""Where each parameter lies in the filter, and what is believed of it before any data."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hil.dynamics.motion import link_regressor
from hil.dynamics.robot import Robot

Floats = NDArray[np.float64]
Ints = NDArray[np.intp]
PER_LINK = 10


class Term(NamedTuple):
    name: str
    n_parameters: int
    size: float  # Until data says otherwise, its parameters are about this many times the joint's noise.
    given: str = ""  # The member of `Joint` that its first parameter starts from.
    per_load: bool = False  # It is a factor on a torque, and `size` is for the joint's usual one.


# In the order of motion.pxd. Common terms are expected to be large, and rare ones must prove themselves.
# Accelerations are some three times velocities, so their factors are a third.
COMMON, RARE = 10.0, 3.0
TERMS = (
    Term("offset", 1, COMMON, "spring_torque"),
    Term("rotor inertia", 1, COMMON / 3, "rotor_inertia"),
    Term("viscous friction", 1, COMMON, "damping"),
    Term("spring", 1, RARE, "stiffness"),
    Term("eccentricity", 2, RARE),
    Term("friction over travel", 5, COMMON),
    Term("friction over speed", 4, COMMON, "dry_friction"),
    Term("friction under load", 1, COMMON, per_load=True),
    Term("drive lag", 2, COMMON),
    Term("coupled friction", 4, RARE),
    Term("gain", 1, 1, per_load=True),  # Torque constants are often a tenth off.
    Term("delay", 1, RARE, per_load=True),  # A command comes before its motion, and a filtered reading after.
    Term("drift", 3, 1),  # The noise includes what drift there was.
)
# Of those, the ones that rigid bodies can partly stand in for.
LIKE_BODIES = ("offset", "rotor inertia", "spring", "eccentricity", "gain")
# Without links, each joint offers four angles, by their sine and cosine, its velocity and its acceleration.
STRUCTURE_SIZES = (1.0,) * 9 + (0.3,)
STRUCTURE_GROUPS = (0, 0, 1, 1, 2, 2, 3, 3, 4, 5)
STRUCTURE_REACH = 6  # Joints further apart in the list do not act on each other: an arm has up to seven.

MASS_ERROR = 0.2  # Of a link's mass in a file. Cables, covers and gears are often left out.
LIGHTEST_LINK = 0.25  # Of the mean: a light link's error is no smaller than this one's.
PAYLOAD_SHARE = 0.2  # Of the moving mass: the size of an unknown payload, or of a tool that the file lacks.
PAYLOAD_RADIUS = 0.1  # Of the reach: how far a payload's centre may lie from the hand.
FIRST_NOISE = 0.1  # Of a joint's usual torque.
FIRST_NOISE_WITHOUT_LINKS = 0.1  # N·m. The first errors replace it.


@dataclass(frozen=True)
class Layout:
    robot: Robot
    columns: Ints  # A row for each joint: the struct in kalman.pxd.
    first_body: Ints  # The first link in each joint's row. Without links, the first joint.
    # For each parameter:
    mean: Floats
    variance: Floats
    block: Ints  # The first parameter of its block of the covariance.
    group: Ints  # Those of a group learn one prior. -1: its prior stays.
    size: Floats  # As in `Term`.
    # For each joint:
    noise: Floats  # The variance of what the model will leave.
    # Of an unknown payload:
    payload_variance: Floats
    payload_radius_m: float


def body_like_parameters(layout: Layout) -> Ints:
    is_like = np.repeat([term.name in LIKE_BODIES for term in TERMS], [term.n_parameters for term in TERMS])
    return np.add.outer(layout.columns[:, 2], np.flatnonzero(is_like)).ravel()


def _body_spread(mass_kg: float, length_m: float) -> Floats:
    return np.repeat([mass_kg, mass_kg * length_m, mass_kg * length_m**2], [1, 3, 6])


def _ancestors(robot: Robot, link: int) -> list[int]:
    """With the link itself."""
    return [] if link < 0 else [link, *_ancestors(robot, robot.links[link].parent)]


def _reach_m(robot: Robot) -> float:
    """The longest chain, to the end of its last link's mass."""

    def length(index: int) -> float:
        mass, *_, xx, _, yy, _, _, zz = robot.links[index].inertial
        offsets = (robot.links[i].origin for i in _ancestors(robot, index)[:-1])
        return float(
            sum(map(np.linalg.norm, offsets)) + (np.sqrt(abs(xx + yy + zz) / mass) if mass > 0 else 0)
        )

    return max(*map(length, range(len(robot.links))), 1e-3)


def _usual_torques(robot: Robot, inertials: Floats) -> Floats:
    """By the file, over any pose at about 1 rad/s and 3 rad/s². Gears give a light wrist more than its mass does."""
    n = len(robot.joints)
    # Multiples of irrational numbers spread evenly, and are the same in every release of NumPy.
    spread = 2 * (np.outer(np.arange(1, 65), np.sqrt(np.arange(3 * n) + np.pi)) % 1).reshape(-1, 3, n) - 1
    states = (
        spread * np.array([[np.pi], [1.7], [5]]) * [0.1 if joint.is_slide else 1 for joint in robot.joints]
    )
    rotors = states[:, 2] * [joint.rotor_inertia for joint in robot.joints]
    links = [link_regressor(robot, *state) @ inertials for state in states]
    torques = np.sqrt(np.mean((links + rotors) ** 2, axis=0))
    largest = max(torques.max(), 1e-9)
    return np.asarray(np.sqrt(np.maximum(torques, largest / 10) * largest))


def lay_out(robot: Robot) -> Layout:
    """With links, all joints share one block, which begins with those. Without, each joint has its own."""
    n, counts = len(robot.joints), [term.n_parameters for term in TERMS]
    n_terms, starts = sum(counts), np.cumsum(counts) - counts
    own_mean = np.zeros((n, n_terms))
    for term, start in zip(TERMS, starts, strict=True):
        if term.given:
            own_mean[:, start] = [getattr(joint, term.given) for joint in robot.joints]
    own_size = np.tile(np.repeat([term.size for term in TERMS], counts).astype(float), (n, 1))
    own_group = np.repeat([*range(len(TERMS) - 1), -1], counts)  # Drift is no constant.
    if not robot.links:
        return _without_links(robot, own_size, own_group)

    inertials = np.array([link.inertial for link in robot.links])
    usual = _usual_torques(robot, inertials.ravel())
    noise = (FIRST_NOISE * usual) ** 2
    own_size[:, np.repeat([term.per_load for term in TERMS], counts)] /= usual[:, None]

    masses, reach_m = inertials[:, 0], _reach_m(robot)
    errors_kg = MASS_ERROR * np.maximum(masses, LIGHTEST_LINK * masses.mean())
    spreads = np.array([_body_spread(error, reach_m / 6) for error in errors_kg])
    carriers = _ancestors(robot, robot.payload_link)
    payload = _body_spread(PAYLOAD_SHARE * masses[carriers].sum(), PAYLOAD_RADIUS * reach_m)
    spreads[carriers[1]] = np.maximum(spreads[carriers[1]], payload)
    spreads[robot.payload_link] = 0

    moved: list[list[int]] = [[] for _ in range(n)]
    for index in range(len(robot.links)):
        for joint in {robot.links[i].joint for i in _ancestors(robot, index)} - {-1}:
            moved[joint].append(index)
    n_body, total = inertials.size, inertials.size + own_mean.size
    columns = [
        (
            PER_LINK * links[0],
            PER_LINK * (links[-1] + 1 - links[0]),
            n_body + j * n_terms,
            n_terms,
            0,
            total,
            1,
        )
        for j, links in enumerate(moved)
    ]
    return Layout(
        robot=robot,
        columns=np.array(columns),
        first_body=np.array([links[0] for links in moved]),
        mean=np.append(inertials, own_mean),
        variance=np.append(spreads**2, own_size**2 * noise[:, None]),
        block=np.zeros(total, np.intp),
        group=np.append(np.full(n_body, -1), np.tile(own_group, n)),
        size=np.append(np.zeros(n_body), own_size),
        noise=noise,
        payload_variance=payload**2,
        payload_radius_m=PAYLOAD_RADIUS * reach_m,
    )


def _without_links(robot: Robot, own_size: Floats, own_group: Ints) -> Layout:
    n, n_terms = own_size.shape
    first = np.maximum(np.arange(n) - STRUCTURE_REACH, 0)
    counts = np.minimum(np.arange(n) + STRUCTURE_REACH + 1, n) - first
    columns, sizes, groups, start = [], [], [], 0
    for j, count in enumerate(counts):
        n_body = PER_LINK * count
        columns.append((start, n_body, start + n_body, n_terms, start, start + n_body + n_terms, 0))
        sizes += [np.tile(STRUCTURE_SIZES, count), own_size[j]]
        # Few of these terms matter to any one joint, so each learns a prior of its own.
        groups += [
            len(TERMS) + start + np.add.outer(PER_LINK * np.arange(count), STRUCTURE_GROUPS).ravel(),
            own_group,
        ]
        start += n_body + n_terms
    size, table = np.concatenate(sizes), np.array(columns)
    return Layout(
        robot=robot,
        columns=table,
        first_body=first,
        mean=np.zeros(start),
        variance=(size * FIRST_NOISE_WITHOUT_LINKS) ** 2,
        block=np.repeat(table[:, 0], table[:, 1] + n_terms),
        group=np.concatenate(groups),
        size=size,
        noise=np.full(n, FIRST_NOISE_WITHOUT_LINKS**2),
        payload_variance=np.zeros(PER_LINK),
        payload_radius_m=0,
    )
