"""The driver's geometry against MuJoCo's tendons and a root finder."""

import mujoco
import numpy as np
import pytest
from scipy.optimize import fsolve

from hil_drivers.hydraulic.linkage import LinkageSettings


def turned(point, angle):
    return np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]]) @ point


@pytest.mark.parametrize("case", range(8))
def test_a_pinned_cylinder_is_as_long_as_a_tendon_between_its_pins(case):
    rng = np.random.default_rng(case)
    base, measured_at = rng.uniform(-1, 1, 2), rng.uniform(-2, 2)
    rod = turned(base, rng.choice([-1, 1]) * rng.uniform(1.2, 1.9)) * rng.uniform(0.2, 3)
    model = mujoco.MjModel.from_xml_string(f"""
        <mujoco><compiler angle="radian"/><worldbody><site name="base" pos="{base[0]} {base[1]} 0"/>
        <body><joint axis="0 0 1" ref="{measured_at}"/><geom size="1"/><site name="rod" pos="{rod[0]} {rod[1]} 0"/>
        </body></worldbody><tendon><spatial><site site="base"/><site site="rod"/></spatial></tendon></mujoco>""")
    data = mujoco.MjData(model)
    linkage = LinkageSettings(base_pin_m=base.tolist(), rod_pin_m=rod.tolist(), measured_at_rad=measured_at)
    travel = linkage.travel(measured_at - 0.8, measured_at + 0.8)
    for i in (0, 700, -1):
        data.qpos[0], data.qvel[0] = travel.positions[i], 1
        mujoco.mj_forward(model, data)
        assert (travel.lengths_m[i], travel.arms_m[i]) == pytest.approx(
            (data.ten_length[0], data.ten_velocity[0]), rel=1e-5
        )


@pytest.mark.parametrize("mirror", [1, -1])
@pytest.mark.parametrize("rotation", [0, 2, 4])
def test_a_four_bar_closes(mirror, rotation):
    base, rod, pivot, coupler = (
        turned([x, mirror * y], rotation) for x, y in ((-0.55, 0.12), (-0.12, 0.12), (-0.12, 0), (0, 0.09))
    )
    keys = ("base_pin_m", "rod_pin_m", "rocker_pivot_m", "coupler_pin_m")
    pins = dict(zip(keys, (each.tolist() for each in (base, rod, pivot, coupler)), strict=True))
    travel = LinkageSettings(**pins, measured_at_rad=0.3).travel(-0.4, 1.0)

    def gaps(pin, position):
        ends = ((pivot, pivot), (turned(coupler, position - 0.3), coupler))
        return [np.linalg.norm(pin - now) - np.linalg.norm(rod - then) for now, then in ends]

    for i in (0, 1500, -1):
        pin = fsolve(gaps, rod, args=(travel.positions[i],))
        assert travel.lengths_m[i] == pytest.approx(np.linalg.norm(pin - base), abs=1e-7)


@pytest.mark.parametrize(
    ("pins", "limits", "message"),
    [
        ({}, (-2, 0), "through a dead centre: at -1.571 rad"),
        ({}, (0, 2), "through a dead centre: at 1.571 rad"),
        ({}, (-1.55, 0), "too near a dead centre"),
        ({"rod_pin_m": (0, 0)}, (-1, 1), "dead centre"),
        ({"rocker_pivot_m": (0.5, 0.1), "coupler_pin_m": (0.3, 0)}, (-2, 0), "do not meet at -2.000 rad"),
        ({"rocker_pivot_m": (0.5, 0), "coupler_pin_m": (0.5, 0)}, (-1, 1), "do not meet"),
        ({"arm_m": 0.1}, (0, 1), "give arm_m alone"),
        ({"coupler_pin_m": (0, 1)}, (0, 1), "give arm_m alone"),
    ],
)
def test_a_linkage_that_cannot_drive_the_whole_range_is_refused(pins, limits, message):
    with pytest.raises(ValueError, match=message):
        LinkageSettings(**{"base_pin_m": (0, -0.2), "rod_pin_m": (0.5, 0)} | pins).travel(*limits)
