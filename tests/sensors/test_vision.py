import io
import os
import pty
import select
import time

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hil_drivers.cycle import Fault
from hil_drivers.errors import DeviceError
from hil_drivers.sensors.vision.decoder import VisionDecoder
from hil_drivers.sensors.vision.driver import VisionConnection, VisionSettings
from hil_drivers.signals import Signals
from hil_drivers.vision_sender import FRAME_BYTES, EyeView, VisionSender

BYTE_S = 10 / 115200
VIEW = EyeView((0.25, -0.5), (1.0, 2.0), (30.0, -40.0))


class Camera:
    def __init__(self):
        self.line, self.now_s = io.BytesIO(), 0.0
        self.sender = VisionSender(self.line, lambda: self.now_s)

    def frame(self, captured_at_s=0.0, age_s=0.0, left=VIEW, right=None):
        self.now_s = captured_at_s + age_s
        self.sender.send(captured_at_s, left, right)
        return self.line.getvalue()[-FRAME_BYTES:]


def decoder():
    return VisionDecoder(Signals(), "vision", 0.25, BYTE_S)


@pytest.fixture
def line():
    """A connection that is open on a pseudo-terminal, the far end, and a way to send from there."""
    far, near = pty.openpty()
    connection = VisionConnection(VisionSettings(port=os.ttyname(near), startup_s=0.05), Signals())
    os.close(near)
    with os.fdopen(far, "wb", buffering=0) as far_end, connection.configured() as fd:
        connection.device.attach(fd, 0.0)

        def send(data):
            far_end.write(data)
            select.select([fd], [], [], 5)

        yield connection, far_end, send


@given(st.lists(st.floats(-1000, 1000, width=32), min_size=12, max_size=12), st.binary(), st.integers(0, 66))
def test_a_frame_survives_noise_before_it_and_any_split(values, noise, cut):
    left, right = np.reshape(values, (2, 3, 2))
    frame = Camera().frame(left=EyeView(*left), right=EyeView(*right))
    vision = decoder()
    parts = [vision.replay(noise + b"\xa5\x5a\x01" + frame[:cut]), vision.replay(frame[cut:])]
    for row, key in enumerate(["slip", "slip_velocity", "target"]):
        assert np.concatenate([part[key] for part in parts]).tolist() == [[*left[row], *right[row]]]


def test_every_flipped_bit_loses_that_frame_alone():
    camera = Camera()
    frames = []
    for bit in range(8 * FRAME_BYTES):
        damaged = bytearray(camera.frame())
        damaged[bit // 8] ^= 1 << bit % 8
        frames += [damaged, camera.frame()]
    decoded = decoder().replay(b"".join(frames))
    assert decoded["lost"].tolist() == list(range(8 * FRAME_BYTES))


def test_an_eye_without_a_finite_target_is_unseen():
    decoded = decoder().replay(Camera().frame(left=EyeView((np.nan, 0), (0, 0)), right=VIEW))
    assert decoded["seen"].tolist() == [[0, 1]]
    assert decoded["slip"].tolist() == [[0, 0, 0.25, -0.5]]


def test_capture_time_reaches_the_loops_clock_through_a_wrap_and_a_restart():
    random, vision = np.random.default_rng(0), decoder()
    for camera_start_s, loop_start_s in [(2**32 / 1e6 - 2, 100), (7, 110)]:
        camera = Camera()
        errors_s = []
        for time_s in np.arange(150) / 30:
            age_s = random.uniform(0.02, 0.05)
            frame = camera.frame(camera_start_s + time_s * 1.0001, age_s)
            arrived_at_s = loop_start_s + time_s + age_s + FRAME_BYTES * BYTE_S + random.exponential(0.003)
            errors_s.append(vision.replay(frame, arrived_at_s)["sampled_at_s"][0] - loop_start_s - time_s)
        assert np.abs(errors_s[30:]).max() < 0.001


def test_the_sender_refuses_a_time_from_another_clock():
    with pytest.raises(ValueError, match="own clock"):
        VisionSender(io.BytesIO()).send(1.7e9, VIEW)


def test_silence_babble_and_old_images_are_stale_after_the_timeout(line):
    connection, _, send = line
    camera, vision = Camera(), connection.device
    assert vision.poll(0.0) == (Fault.NO_FAULT, 0, True), "nothing may be learned before the first sample"
    send(camera.frame())
    assert vision.poll(0.1) == (Fault.NO_FAULT, 0, False)
    assert vision.poll(0.34)[0] == Fault.NO_FAULT
    assert vision.poll(0.36)[:2] == (Fault.STALE_FEEDBACK, pytest.approx(0.26))
    send(b"\xa5" * 1500)
    time.sleep(0.05)  # So many bytes may cross in two parts.
    assert vision.poll(0.37)[0] == Fault.STALE_FEEDBACK
    assert connection.newest("unusable_bytes") == [1024], "one cycle reads no more"
    vision.poll(0.375)  # Takes the rest, so that send() waits for the frame.
    send(camera.frame(age_s=0.3))
    assert vision.poll(0.38)[0] == Fault.STALE_FEEDBACK
    assert not any(connection.newest("seen") + connection.newest("slip"))


def test_an_unplugged_port_is_lost_at_once(line):
    connection, far_end, _ = line
    far_end.close()
    assert connection.device.poll(0.0)[0] == Fault.LINK_LOST


def test_a_second_reader_is_refused(line):
    [finding] = VisionConnection(line[0].settings, Signals()).probe()
    assert not finding.healthy
    assert "another program has it open" in finding.message


@pytest.mark.parametrize(("port", "cause"), [("absent", "no such port"), ("plain", "no usable serial port")])
def test_a_wrong_port_is_named(tmp_path, port, cause):
    (tmp_path / "plain").touch()
    connection = VisionConnection(VisionSettings(port=str(tmp_path / port)), Signals())
    with pytest.raises(DeviceError, match=cause), connection.opened():
        pass


@pytest.mark.parametrize(
    ("settings", "cure"),
    [({"baud": 19200}, "lower rate_hz to 26"), ({"timeout_s": 0.05}, "longer than 0.0667")],
)
def test_settings_that_cannot_work_are_refused(settings, cure):
    with pytest.raises(ValueError, match=cure):
        VisionSettings(port="mock", **settings)
