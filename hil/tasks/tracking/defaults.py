"""The learner's settings for inverse dynamics, from the joints' limits."""

from itertools import combinations_with_replacement, product
from typing import Any

import numpy as np

from hil.core.axes import Axes
from hil.subject import RESIDUAL, WHOLE
from hil.tasks.tracking.rigid_body import FRICTION_STEP

# The learner's inputs are scaled by these shares of each joint's range and of its speed limit, which are about the
# spread of a brisk motion. With METRICS they set the fields' size, and were found by trial on the mock's rigs:
# narrower fields are more numerous and slower to learn, and wider ones fit less closely.
POSITION_SCALE = 0.15
VELOCITY_SCALE = 0.25
ACCELERATION_SCALE_PER_S = 1.5
# Over all positions, velocities, accelerations and velocity changes. Torque is nearly linear in the last two, but
# fields that spanned all accelerations tracked worse on some seeds.
METRICS = (5.0, 2.2, 0.4, 0.0)
EXTRAPOLATION = 1.0  # For the same reason, a faster motion than any before is predicted well.
CHANGE_CAUTION = 2.5  # Errors swing at every reversal, and the learner's default would miss light payloads.
# The trend's ridges on single inputs and on products, in seconds of samples. A nominal model has most of the
# products right already, and leaves less misfit for the single inputs to be misled by.
RIDGES_S = {WHOLE: (0.015, 0.3), RESIDUAL: (0.002, 5.0)}
# Of the trend, over all positions, each as a share of its range. In a larger region its products fit less well, and
# with smaller ones a motion spans several that each learn alone.
REGION_RADIUS = 0.4
SPANNED = 1e100  # As good as infinity, which a log's JSON cannot hold.
# With more, products and local least squares cost too much: as the fourth and the third power.
FEW_JOINTS = 12


def _products(n_joints: int) -> list[tuple[int, int]]:
    """Gravity's pull and inertia change with posture, and Coriolis forces go with two velocities."""
    positions, velocities, accelerations = (range(k * n_joints, (k + 1) * n_joints) for k in range(3))
    return [
        *combinations_with_replacement(positions, 2),
        *product(positions, accelerations),
        *combinations_with_replacement(velocities, 2),
    ]


def model_defaults(axes: Axes, rate_hz: float, label: str) -> dict[str, Any]:
    """Scales come from the limits and not from the stream, whose first seconds say little about the rest."""
    spans, speeds = axes.spans, axes.limits["speed"]
    n_joints = len(axes)
    return {
        "local": "rls" if n_joints <= FEW_JOINTS else "pls",
        "input_scale": [
            *POSITION_SCALE * spans,
            *VELOCITY_SCALE * speeds,
            *ACCELERATION_SCALE_PER_S * speeds,
            *VELOCITY_SCALE * speeds,
        ],
        "step_width": [*np.outer([0, FRICTION_STEP, 0, 0], speeds).flat],
        "metric": [*np.repeat(METRICS, n_joints) / n_joints],
        "learn_metric": "narrow",
        "extrapolation": EXTRAPOLATION,
        "change_caution": CHANGE_CAUTION,
        "trend": _products(n_joints) if n_joints <= FEW_JOINTS else True,
        "trend_ridge": RIDGES_S[label][0] * rate_hz,
        "product_ridge": RIDGES_S[label][1] * rate_hz,
        "region_radius": [*REGION_RADIUS * spans, *np.full(3 * n_joints, SPANNED)],
        "label": label,
    }
