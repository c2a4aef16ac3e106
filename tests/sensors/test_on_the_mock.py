"""Each driver against the device side of its protocol, in the loop, judged by the mock's ground truth."""

import os
import threading
import tomllib
import tty
from contextlib import ExitStack, suppress

import numpy as np
import pytest
from rig_samples import served
from scipy.spatial.transform import Rotation

import hil
from hil.assembly import probe
from hil.log.tape import Tape
from hil.rig_files import BUILT_IN
from hil_drivers.errors import DeviceError
from hil_drivers.signals import Signals

SENSORS = {
    sensor["kind"]: sensor for sensor in tomllib.loads((BUILT_IN / "gaze.toml").read_text())["sensors"]
}
HEADING, MOUNTING = Rotation.from_euler("z", 1.1), Rotation.from_euler("z", np.pi)


def rig_with(kind, mock=(), **keys):
    sensor = SENSORS[kind] | keys | {"mock": SENSORS[kind]["mock"] | dict(mock)}
    return hil.load_rig("gaze", sensors=[sensor], task={"kind": "sweep"}, learner={"name": "none"})


def record(rig, seed=0):
    tape = Tape()
    with hil.Robot(rig, fast=True, seed=seed, listeners=[tape]) as robot:
        robot.arm()
        robot.move_to([-0.3, 0.3, -0.2, 0.1, 0.2, -0.1, 0.0], 0.8)
        robot.wait(0.6)
    return tape.rows()


def samples(rows, name):
    """The cycles with a new sample, and the true joint angles at the times given for those samples."""
    new = rows.where((np.diff(rows[f"{name}_samples"], prepend=0) > 0) & (rows["time_s"] > 0.1))
    times_s = new[f"{name}_sampled_at_s"]
    return new, lambda shift_s=0: np.column_stack(
        [np.interp(times_s + shift_s, rows["time_s"], joint) for joint in rows["position_true"].T]
    )


def head(angles):
    return Rotation.from_euler("YXZ", angles[:, :3])


def head_rate(angles_at):
    return (head(angles_at(-0.002)).inv() * head(angles_at(0.002))).as_rotvec() / 0.004


@pytest.mark.parametrize(
    ("keys", "legacy"),
    [
        ({}, False),
        ({"orientation": "matrix", "number_format": "fixed16.32", "rate_hz": 50}, False),
        ({"orientation": "euler", "number_format": "float64", "baud": 921600, "rate_hz": 400}, False),
        ({"number_format": "fixed12.20", "configure": False, "latency_s": 0.01}, False),
        ({"orientation": "matrix"}, True),
        (
            {"orientation": "euler", "number_format": "fixed12.20", "protocol": "legacy", "stop_bits": 2},
            False,
        ),
        ({"configure": False, "rate_hz": 120}, True),
    ],
)
def test_the_imu_gives_the_true_orientation_at_the_time_it_says(keys, legacy):
    rig = rig_with("imu", {"noise_rad": 0, "legacy": legacy}, **keys)
    new, angles_at = samples(record(rig), "imu")
    truth = HEADING * head(angles_at()) * MOUNTING
    assert (
        Rotation.from_matrix(new["imu_rotation"].reshape(-1, 3, 3)).inv() * truth
    ).magnitude().max() < 0.005
    np.testing.assert_allclose(new["imu_acceleration"], truth.inv().apply([0, 0, 9.81]), atol=0.05)
    moving = new["mode"] == hil.Mode.RUNNING
    np.testing.assert_allclose(
        new["imu_rate"][moving], MOUNTING.apply(head_rate(angles_at))[moving], atol=0.05
    )
    assert np.mean(np.diff(new["imu_sampled_at_s"])) == pytest.approx(1 / rig.sensors[0].rate_hz, rel=0.01)
    assert new["imu_lost"][-1] == 0


@pytest.mark.parametrize("baud", [115200, 921600])
def test_a_packet_takes_its_bit_time(baud):
    new, _ = samples(record(rig_with("imu", baud=baud)), "imu")
    assert (new["time_s"] - new["imu_sampled_at_s"]).min() == pytest.approx(73 * 10 / baud, abs=1e-4)


def test_the_gyro_gives_the_true_rate_in_twelve_bit_steps_on_any_channels():
    exact = dict.fromkeys(["null_error_mv", "scale_error", "misalignment_rad"], (0, 0, 0))
    axes = [[0, 0, -1], [1, 0, 0], [0, 1, 0]]
    new, angles_at = samples(record(rig_with("gyro", exact, channels=[5, 0, 2], axes=axes)), "gyro")
    errors = new["gyro_rate"] - head_rate(lambda shift_s: angles_at(shift_s - 0.002))
    assert np.abs(new["gyro_rate"]).max() > 1
    assert np.degrees(errors[:200].std()) == pytest.approx(0.05 * np.sqrt(80 * np.pi / 2), rel=0.15)
    np.testing.assert_array_equal(new["gyro_millivolts"] / (5000 / 4096) % 1, 0)


def test_the_cameras_see_the_target_late_coarsely_and_through_a_lens():
    new, angles_at = samples(record(rig_with("vision", {"jitter_rad": 0})), "vision")
    angles = angles_at()
    neck = Rotation.from_euler("YX", angles[:, :2]).apply([0, 0, 0.05])
    eye = neck + head(angles).apply([0.1, 0.035, 0.05])
    x, y, z = (head(angles) * Rotation.from_euler("YZ", angles[:, [4, 3]])).inv().apply([0.6, 0, 0.1] - eye).T
    bearing = np.column_stack([np.arctan2(y, x), np.arctan2(-z, np.hypot(x, y))])
    through_lens = bearing * (1 - 0.15 * np.sum(bearing**2, axis=1, keepdims=True))
    slip = new["vision_slip"][:, :2]
    assert np.abs(slip - through_lens).max() < 0.015 + 0.002 < np.abs(slip - bearing).max()
    np.testing.assert_allclose(slip, 0.03 * np.round(slip / 0.03), atol=1e-6)
    np.testing.assert_allclose(
        new["vision_slip_velocity"][1:, :2], 30 * np.diff(through_lens, axis=0), atol=0.4
    )
    np.testing.assert_allclose(new["vision_target"][:, :2], slip * [-100, 100], atol=1e-4)
    assert (new["time_s"] - new["vision_sampled_at_s"]).min() == pytest.approx(1 / 30 + 66 / 11520, abs=1e-4)


def test_a_seed_repeats_every_sensor_exactly():
    first, again, other = (record(hil.load_rig("gaze"), seed) for seed in (1, 1, 2))
    for name in (name for name in first if name.startswith(("gyro", "imu", "vision"))):
        np.testing.assert_array_equal(first[name], again[name], name)
    assert not np.array_equal(first["imu_rotation"][:200], other["imu_rotation"][:200])


@pytest.mark.parametrize(
    ("keys", "mock", "cure"),
    [
        ({"protocol": "mtdata2"}, {"legacy": True}, "does not know that message"),
        ({"number_format": "float64", "baud": 460800}, {"legacy": True}, "a legacy Xsens unit needs"),
        ({"rate_hz": 500, "baud": 921600}, {}, "sends at 400 Hz"),
        ({"configure": False, "rate_hz": 200}, {}, "need 127% of a line"),
    ],
)
def test_an_imu_that_cannot_do_what_the_rig_says_is_refused(keys, mock, cure):
    with pytest.raises(DeviceError, match=cure), hil.Robot(rig_with("imu", mock, **keys), fast=True):
        pass


@pytest.mark.parametrize(
    ("kind", "keys", "message"),
    [
        ("imu", {"rate_hz": 200}, r"sensors.1.*127% of a line.*lower rate_hz to 142"),
        ("imu", {"baut": 9600}, "baut: unknown key; did you mean baud"),
        ("imu", {"mounting": np.diag([1, 1, -1]).tolist()}, "mounting: must be a rotation"),
        ("vision", {"port": "/dev/ttyUSB0"}, "some are mocks and some are real"),
        ("gyro", {"name": "neck"}, "used twice"),
    ],
)
def test_the_rig_file_names_the_key_and_the_cure(kind, keys, message):
    with pytest.raises(ValueError, match=message):
        rig_with(kind, **keys)


def test_the_doctor_finds_every_sensor_of_the_mock():
    sensors = [
        sensor | {"rate_hz": 200, "baud": 921600} if "port" in sensor else sensor
        for sensor in SENSORS.values()
    ]
    findings = probe(hil.load_rig("gaze", sensors=sensors, loop={"priority": 0}))
    told = " ".join(f"{finding.device}: {finding.message}" for finding in findings)
    for words in ("gyro: buffered", "imu: an Xsens unit that speaks MTData2", "vision: 2 of 2 eyes"):
        assert words in told


def null_modem(resources):
    """Two serial ports with a cable between them."""
    pairs = [os.openpty() for _ in range(2)]
    done = threading.Event()

    def carry():
        while not done.wait(0.001):
            for (source, _), (sink, _) in (pairs, pairs[::-1]):
                with suppress(BlockingIOError):
                    os.write(sink, os.read(source, 4096))

    for far, near in pairs:
        tty.setraw(near)
        os.set_blocking(far, False)
        resources.callback(os.close, far)
        resources.callback(os.close, near)
    thread = threading.Thread(target=carry)
    thread.start()
    resources.callback(thread.join)
    resources.callback(done.set)
    return [os.ttyname(near) for _, near in pairs]


def test_the_simulator_serves_sensors_on_the_ports_that_a_real_rig_names(tmp_path):
    links = {name: {"interface": "virtual", "channel": f"{tmp_path}-{name}"} for name in ("neck", "eyes")}
    gyro = SENSORS["gyro"] | {"device": str(tmp_path / "adc"), "node": str(tmp_path / "node")}
    with ExitStack() as resources:
        far_side, host = (
            hil.load_rig(
                "gaze",
                links=links,
                calibration=None,
                sensors=[gyro, SENSORS["imu"] | {"port": imu}, SENSORS["vision"] | {"port": vision}],
            )
            for imu, vision in zip(null_modem(resources), null_modem(resources), strict=True)
        )
        resources.enter_context(served(far_side))
        for sensor in host.sensors:
            connection = sensor.connect(Signals())
            with connection.opened():
                assert all(finding.healthy for finding in connection.inspect())
                assert connection.newest("samples")[0] >= 1
    assert not list(tmp_path.iterdir())
