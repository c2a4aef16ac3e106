"""Names the mistake in a neck's description that explains the poses."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from hil_calib.evidence import LAST, LIMIT_SLACK_RAD, REJECTED, Evidence
from hil_calib.hypotheses import AS_DESCRIBED, FREE_MOUNTING, FREE_SCALES
from hil_calib.poses import NOISE_SIGMAS, Failure
from hil_calib.rotation import Floats

# In chi-square. One mistake is taken to be twenty times as likely as two, and a free parameter costs as in AIC.
MISTAKE_COST, PARAMETER_COST = 6.0, 2.0
MOUNTING_COST = MISTAKE_COST + 2 * PARAMETER_COST
# a cause that scores within this of the best is named too: the odds against it are under 150 to 1
CLOSE = 10.0
MAX_NAMED = 3  # a longer list is no help in finding the mistake


@dataclass(frozen=True)
class Cause:
    failure: Failure
    explanation: str
    joint: str | None = None


def find_cause(evidence: Evidence) -> Cause:
    """The likeliest cause. Where the readings leave a choice, its explanation names the others too."""
    scored = sorted(_causes(evidence), key=lambda pair: pair[0])
    if not scored:
        return Cause(
            "inconsistent",
            "no single mistake explains the poses; check that the body stands level and still, that no magnet "
            "is near the IMU, the IMU's mounting, and each joint's direction and scale",
        )
    best, cause = scored[0]
    named = [each.explanation for score, each in scored[:MAX_NAMED] if score < best + CLOSE]
    return replace(cause, explanation="; or ".join(named))


def wiring_cause(wiring: Floats, names: Sequence[str]) -> tuple[int, Cause]:
    """How many mistakes it takes to wire a neck so, and which."""
    drives = np.abs(wiring).argmax(axis=0)
    swapped = [joint for index, joint in enumerate(names) if drives[index] != index]
    backward = [joint for joint, sign in zip(names, wiring.sum(axis=0), strict=True) if sign < 0]
    parts = []
    if swapped:
        parts.append(f"the {' and '.join(swapped)} joints are swapped")
    if backward:
        parts.append(f"the {' and '.join(backward)} joint{' is' if len(backward) == 1 else 's are'} reversed")
    failure: Failure = "swapped_joints" if swapped else "reversed_joint"
    return len(swapped[1:]) + len(backward), Cause(failure, ", and ".join(parts), (swapped + backward)[0])


def _causes(evidence: Evidence) -> Iterator[tuple[float, Cause]]:
    fits, names = evidence.fits, evidence.description.chain.names
    explains = evidence.fits_every_pose & (fits.chi_squares < REJECTED)
    is_inside = evidence.outside_rad <= LIMIT_SLACK_RAD

    for row in np.flatnonzero(explains & evidence.is_rewired & is_inside.all(axis=1)):
        n_mistakes, cause = wiring_cause(fits.wirings[row], names)
        score = fits.chi_squares[row] + n_mistakes * MISTAKE_COST
        if evidence.has_free_mounting[row]:  # it fits whatever the wiring alone fits, so it must stand clear
            both = replace(cause, explanation=f"{cause.explanation}, and the IMU's mounting is wrong")
            yield score + MOUNTING_COST + CLOSE, both
        elif not (evidence.reference.source == "gyro" and evidence.is_last_contradicted):
            yield score, cause
    # Something is known to be wrong, so less is asked of a cause than of the proof that there is one.
    explains_more = explains & (fits.chi_squares < fits.chi_squares[AS_DESCRIBED] - CLOSE)
    explains_start = explains[FREE_MOUNTING] and not is_inside[AS_DESCRIBED, :LAST].all()
    if (explains_more[FREE_MOUNTING] or explains_start) and is_inside[FREE_MOUNTING, :LAST].all():
        axis = ", ".join(
            f"{each + 0:.2f}" for each in (fits.last_axis @ evidence.description.mounting).round(2)
        )
        explanation = (
            f"the IMU's mounting is wrong by about {math.degrees(fits.mounting_error_rad):.0f}°: in the "
            f"sensor's own axes, the {names[LAST]} axis lies near [{axis}]"
        )
        yield fits.chi_squares[FREE_MOUNTING] + MOUNTING_COST, Cause("wrong_mounting", explanation)
    sigmas = np.abs(fits.scale_errors) / fits.scale_errors_std
    joints = np.flatnonzero(sigmas >= min(NOISE_SIGMAS, sigmas.max()))
    if explains_more[FREE_SCALES] and (fits.scale_errors > -1).all():
        explanation = ", and ".join(
            f"the {names[j]} joint turns {1 + fits.scale_errors[j]:.2f} times what its encoder says"
            for j in joints
        )
        score = fits.chi_squares[FREE_SCALES] + len(joints) * MISTAKE_COST + 3 * PARAMETER_COST
        yield score, Cause("wrong_scale", explanation, names[joints[0]])
    if explains[AS_DESCRIBED]:
        yield from _start_causes(evidence)


def _start_causes(evidence: Evidence) -> Iterator[tuple[float, Cause]]:
    """The neck moves as described, but from a start at which it should not be."""
    reference, start = evidence.reference, evidence.fits.start_rad[AS_DESCRIBED]
    score = evidence.fits.chi_squares[AS_DESCRIBED] + MISTAKE_COST
    last_score = score + 1.5 * MISTAKE_COST  # after any one or two mistakes that explain the poses
    outside = np.flatnonzero(evidence.outside_rad[AS_DESCRIBED] > LIMIT_SLACK_RAD)
    names = evidence.description.chain.names
    last = names[LAST]
    turned = f"the IMU's mounting is turned about the {last} axis"
    seen = f"the IMU puts the starting {last} at {start[LAST]:.2f} rad"
    if reference.suspects_imu:
        explanation = (
            f"{turned} by about {math.degrees(reference.imu_turn_rad):.0f}°, or else the gyro's axes are; "
            f"correct the one that is wrong, or state the starting {last}"
        )
        yield score if evidence.is_last_contradicted else last_score, Cause("wrong_mounting", explanation)
    elif evidence.is_last_contradicted and reference.source == "forward" and len(names) - 1 not in outside:
        explanation = (
            f"{seen}, so either {turned} or the head does not face forward; check the mounting, "
            f"then turn the {last} to within 45° of its zero or state the starting {last}"
        )
        yield score, Cause("unconfirmed_pan", explanation, last)
    elif evidence.is_last_contradicted:
        yield score, Cause("wrong_mounting", f"{seen}, where it cannot be, so {turned}")
    for joint in outside:
        explanation = f"the {names[joint]} joint starts at {start[joint]:.2f} rad, outside its limits"
        if joint == len(names) - 1 and not evidence.is_last_contradicted:
            explanation += f", unless {turned}"
        yield last_score, Cause("outside_limits", explanation, names[joint])
