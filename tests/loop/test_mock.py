"""The mock's physics and wires, against what their parameters say by hand."""

import os
import select
import signal
import struct
import subprocess
import sys

import mujoco
import numpy as np
import pytest
from rig_samples import edited, load

import hil
from hil.bodies import Bodies
from hil.log.tape import Tape


def bench(**mock):
    return edited("bench", lambda data: data["joints"][0].update(mock=mock, following_error_limit=9))


@pytest.mark.parametrize("opening", [0.004, 0.1, -0.3])
def test_speed_follows_the_orifice_law_beyond_the_deadband(mock_robot, opening):
    robot = mock_robot(bench(viscous_share=0, coulomb_share=0.3, stiction_ratio=1, leakage=0))
    robot.arm()
    robot.inject("stuck_valve", "valve", amount=opening)
    robot.wait(0.5)
    before = robot.read("position_true")[0]
    robot.wait(1)
    no_load_speed, load_share = 0.2 * 20, 0.3 / 1.5
    expected = np.sign(opening) * max(abs(opening) - 0.005, 0) * no_load_speed * np.sqrt(1 - load_share)
    assert robot.read("position_true")[0] - before == pytest.approx(expected, abs=0.005)


def test_a_blocked_cylinder_creeps_by_its_leakage(mock_robot):
    rig = load("arm", joint_defaults={"mock": {"coulomb_share": 0, "hose_share": 0}})
    bodies = Bodies(rig.model_file)
    bodies.data.qpos[:] = rig.home
    mujoco.mj_forward(bodies.model, bodies.data)
    robot = mock_robot(rig)
    robot.wait(1)
    limits = rig.limits()
    expected = -0.001 * 1.5 * limits["speed"] * bodies.data.qfrc_bias / (1.5 * limits["torque"])
    np.testing.assert_allclose(robot.read("position_true") - rig.home, expected, rtol=0.1, atol=2e-5)


def test_stiction_holds_a_joint_until_the_torque_passes_it():
    def edit(data):
        data["joints"][1] |= {"kd": 0, "mock": {"coulomb_share": 0.1, "cogging_share": 0}}

    tape = Tape()
    with hil.Robot(edited("bench", edit), fast=True, listeners=[tape]) as robot:
        robot.arm()
        robot.move_to([0, 0.25, 0], 8)
        robot.wait(6)
    rows = tape.rows()
    slipped = np.argmax(rows["position_true"][:, 1] > 3e-5)
    assert 0.96 * rows["torque_applied"][slipped, 1] == pytest.approx(1.5 * 0.1 * 10, rel=0.05)


def test_sensors_are_quantised_noisy_and_biased():
    tape = Tape()
    with hil.Robot(
        bench(encoder_resolution=1e-3, encoder_noise_counts=2), fast=True, listeners=[tape]
    ) as robot:
        robot.wait(8)
    rows = tape.rows().where(slice(5, None))
    counts = rows["position_measured"][:, 0] / 1e-3
    np.testing.assert_allclose(counts, np.rint(counts), atol=1e-6)
    assert counts.std() == pytest.approx(np.hypot(2, 12**-0.5), rel=0.1)
    assert 4 * counts.std() / np.sqrt(len(counts)) < abs(counts.mean()) < 4 * 4
    assert rows["torque_measured"][:, 0].std() == pytest.approx(0.001 * 10, rel=0.1)


@pytest.mark.parametrize(
    ("kind", "target", "amount"),
    [
        ("lost_frames", "bus", 20),
        ("stuck_valve", "valve", -5),
        ("emergency", "valve", 0),
        ("overrun", "host", 1e9),
    ],
)
def test_an_amount_that_makes_no_sense_is_refused(mock_robot, kind, target, amount):
    with pytest.raises(ValueError, match=f"{kind}'s amount must be from"):
        mock_robot(bench()).inject(kind, target, amount=amount)


def test_a_killed_host_leaves_no_sensors_behind(tmp_path):
    script = """import os, hil
with hil.Robot("gaze", fast=True) as robot:
    print(robot.session.backend.folder)
    os.kill(os.getpid(), 9)"""
    # This returns once every process that shares the output has ended.
    ended = subprocess.run(
        [sys.executable, "-u", "-c", script],
        env=os.environ | {"TMPDIR": str(tmp_path)},
        capture_output=True,
        text=True,
    )
    assert ended.returncode == -signal.SIGKILL
    assert ended.stdout.startswith(f"{tmp_path}/hil-mock-")
    assert not list(tmp_path.iterdir())


def test_frames_take_their_bit_time(mock_robot):
    robot = mock_robot("arm")
    mock, step_s = robot.session.backend, 1 / 480 / 7
    with mock.as_connected(robot.rig).links["shoulder"].open_wire("shoulder") as wire:

        def count_replies():
            can_ids = []
            while select.select([wire], [], [], 0)[0]:
                can_ids += struct.unpack_from("=I", wire.recv(72))
            return sum(can_id < 0x700 for can_id in can_ids)  # Heartbeats aside.

        mock.clock.sleep(14 * step_s)
        count_replies()
        wire.send(struct.pack("=IB3x8x", 0x80, 0))
        arrivals = []
        for _ in range(4):
            mock.clock.sleep(step_s + 1e-9)
            arrivals.append(count_replies())
    # After SYNC and the drives' delay, each of four sends 135 bits and then 75.
    ends_us = 55 + 20 + np.cumsum([135, 75] * 4)
    assert list(np.cumsum(arrivals)) == [np.sum(ends_us <= 1e6 * step_s * steps) for steps in range(1, 5)]
