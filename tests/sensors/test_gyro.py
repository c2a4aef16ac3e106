import errno
import os
import struct
import time
from contextlib import nullcontext
from pathlib import Path

import numpy as np
import pytest

from hil_drivers.cycle import Fault
from hil_drivers.errors import DeviceError
from hil_drivers.sensors.gyro import iio
from hil_drivers.sensors.gyro.driver import GyroConnection, GyroSettings
from hil_drivers.signals import Signals

MV_PER_CODE = 5000 / 4096


def fill(folder, files):
    for name, value in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(f"{value}\n")


def converter(tmp_path, types, scan="buffer0", indices=(0, 1, 2), **settings):
    device = tmp_path / "iio:device0"
    fill(device, {"in_voltage_scale": MV_PER_CODE, f"{scan}/in_timestamp_en": 1, "buffer/enable": 0})
    for number, (index, text) in enumerate(zip(indices, types, strict=True)):
        attributes = {"en": 0, "index": index, "type": text}
        fill(device, {f"{scan}/in_voltage{number}_{key}": value for key, value in attributes.items()})
    os.mkfifo(tmp_path / "node")
    settings = GyroSettings(device=str(device), node=str(tmp_path / "node"), startup_s=0.05, **settings)
    return device, GyroConnection(settings, Signals())


def decode(gyro, records):
    with gyro.configured():
        return {key: values[-1] for key, values in gyro.device.replay(records).items()}


@pytest.mark.parametrize(
    ("types", "indices", "record"),
    [
        (["le:u12/16>>0"] * 3, (0, 1, 2), struct.pack("<3H", 0xF000 | 100, 200, 300)),
        (["be:u12/16>>4"] * 3, (7, 2, 4), struct.pack(">3H", 200 << 4 | 15, 300 << 4, 100 << 4)),
        (["le:u8/8", "be:s24/32>>8", "le:u12/16"], (0, 1, 2), b"\x64...\0\0\xc8.\x2c\x01.."),
    ],
)
@pytest.mark.parametrize("scan", ["buffer0", "scan_elements"])
def test_record_layouts(tmp_path, types, indices, record, scan):
    device, gyro = converter(tmp_path, types, scan, indices)
    np.testing.assert_allclose(
        decode(gyro, record * 2)["millivolts"], np.array([100, 200, 300]) * MV_PER_CODE
    )
    assert int((device / scan / "in_timestamp_en").read_text()) == 0


def test_signed_codes_offset_null_scale_and_axes_give_the_heads_rate(tmp_path):
    axes = [[0, -1, 0], [0, 0, 1], [1, 0, 0]]
    device, gyro = converter(
        tmp_path, ["le:s12/16>>4"] * 3, null_mv=[2000, 2100, 2200], mv_per_deg_s=[5, 4, 2], axes=axes
    )
    fill(device, {"in_voltage_offset": 2048, **{f"in_voltage{number}_scale": 1 for number in range(3)}})
    codes = np.array([[1890, 2140, 2260], [1910, 2140, 2260]]) - 2048
    decoded = decode(gyro, (codes << 4).astype("<i2").tobytes())
    np.testing.assert_allclose(np.degrees(decoded["rate"]), [30, 20, 10])


@pytest.mark.parametrize(("code", "range_deg_s", "suspect"), [(3400, 300, 0), (3600, 300, 1), (4095, 900, 1)])
def test_saturation_is_ridden_through_as_suspect(tmp_path, code, range_deg_s, suspect):
    _, gyro = converter(tmp_path, ["le:u12/16"] * 3, range_deg_s=range_deg_s)
    with gyro.configured() as fd, (tmp_path / "node").open("wb", buffering=0) as node:
        gyro.device.attach(fd, 0.0)
        node.write(struct.pack("<4H", 2048, code, 2048, 2048))
        assert gyro.device.poll(0.002) == (Fault.NO_FAULT, 0, suspect)
        assert gyro.device.poll(0.004) == (Fault.NO_FAULT, 0, suspect)
        node.write(struct.pack("<2H", 2048, 2048))
        assert gyro.device.poll(0.006) == (Fault.NO_FAULT, 0, False)
        assert gyro.newest("rate") == [0, 0, 0]
        assert gyro.device.poll(0.057)[0] == Fault.STALE_FEEDBACK


def test_the_buffer_runs_on_its_trigger_only_while_open(tmp_path):
    device, gyro = converter(tmp_path, ["le:u12/16"] * 3, trigger="gyro", rate_hz=960)
    fill(tmp_path, {"trigger3/name": "gyro", "trigger3/sampling_frequency": 100})
    fill(device, {"trigger/current_trigger": ""})
    with gyro.configured():
        assert int((device / "buffer0/enable").read_text()) == 1
    assert int((device / "buffer0/enable").read_text()) == 0
    assert int((tmp_path / "trigger3/sampling_frequency").read_text()) == 960


@pytest.mark.parametrize(
    ("files", "settings", "cure"),
    [
        ({"trigger/current_trigger": ""}, {}, "needs a trigger"),
        ({}, {"channels": [0, 1, 5]}, "no in_voltage5_en"),
        ({"buffer0/in_voltage1_type": "le:u12/16X4"}, {}, "not one voltage"),
        ({"buffer0/in_voltage1_type": "le:u12/16>>9"}, {}, "do not fit"),
        ({"in_voltage_scale": 0}, {}, "no scale"),
        ({}, {"mode": "polled"}, "check device and channels"),
    ],
)
def test_the_probe_says_what_is_wrong(tmp_path, files, settings, cure):
    device, gyro = converter(tmp_path, ["le:u12/16"] * 3, **settings)
    fill(device, files)
    [finding] = gyro.probe()
    assert not finding.healthy
    assert cure in finding.message


def test_a_converter_without_a_buffer_is_polled_outside_the_loop(tmp_path):
    fill(
        tmp_path,
        {"in_voltage_scale": 1, "in_voltage0_raw": 2500, "in_voltage1_raw": 2560, "in_voltage2_raw": 1900},
    )
    gyro = GyroConnection(GyroSettings(device=str(tmp_path)), Signals())
    with gyro.opened():
        np.testing.assert_allclose(np.degrees(gyro.newest("rate")), [0, 10, -100])
        fill(tmp_path, {"in_voltage2_raw": 4095})
        give_up_at_s = time.monotonic() + 5
        while not gyro.device.poll(0.0)[2] and time.monotonic() < give_up_at_s:
            time.sleep(0.002)
        assert gyro.newest("saturated") == [1]


@pytest.mark.parametrize("settings", [{"channels": [1, 1, 2]}, {"axes": [[1, 0, 0], [0, 1, 0], [0, 0, 0]]}])
def test_a_gyro_needs_three_directions(settings):
    with pytest.raises(ValueError, match="must be three"):
        GyroSettings(device="mock", **settings)


@pytest.fixture
def ads1015(tmp_path, monkeypatch):
    """As ti-ads1015.c behaves: signed codes, a rate for each channel, and a buffer that takes one channel."""
    write_text = Path.write_text

    def make(refused_at="_en", code=1250, **settings):
        device, gyro = converter(tmp_path, ["le:s12/16>>4"] * 3, **settings)
        offered = "128 250 490 920 1600 2400 3300"
        fill(device, {"trigger/current_trigger": "timer", "sampling_frequency_available": offered})
        for key, value in {"raw": code, "scale": 2, "sampling_frequency": 1600}.items():
            fill(device, {f"in_voltage{number}_{key}": value for number in range(3)})

        def kernel(path, text):
            is_another_on = any(int(each.read_text()) for each in device.glob("buffer0/in_voltage*_en"))
            if path.name.endswith(refused_at) and text == "1\n" and is_another_on:
                raise OSError(errno.EINVAL, "Invalid argument")
            return write_text(path, text)

        monkeypatch.setattr(Path, "write_text", kernel)
        return device, gyro

    return make


@pytest.mark.parametrize("refused_at", ["_en", "enable"])
def test_a_buffer_that_takes_one_channel_is_polled_instead(ads1015, refused_at):
    device, gyro = ads1015(refused_at, rate_hz=250 if refused_at == "enable" else 240)
    with gyro.opened():
        assert gyro.newest("millivolts") == [2500] * 3
        assert gyro.inspect()[0].message.startswith("polled")
    assert int((device / "in_voltage2_sampling_frequency").read_text()) in (2400, 3300)
    assert int((device / "buffer0/enable").read_text()) == 0


def test_such_a_buffer_is_refused_when_it_is_asked_for(ads1015):
    [finding] = ads1015(mode="buffered")[1].probe()
    assert (finding.healthy, 'set mode = "polled"' in finding.message) == (False, True)


def test_single_reads_clip_where_the_drivers_codes_end(ads1015):
    _, gyro = ads1015(code=2047, range_deg_s=900)
    with gyro.opened():
        assert gyro.newest("saturated") == [1]


def test_single_reads_that_cannot_keep_up_are_refused(ads1015, monkeypatch):
    _, gyro = ads1015()
    pread = os.pread
    monkeypatch.setattr(os, "pread", lambda *arguments: time.sleep(0.002) or pread(*arguments))
    with pytest.raises(DeviceError, match="too long for rate_hz = 480; lower it to"), gyro.opened():
        pass


@pytest.mark.parametrize("name", ["sampling_frequency", "in_voltage_sampling_frequency"])
def test_a_rate_that_is_not_offered_is_refused(tmp_path, name):
    device, gyro = converter(tmp_path, ["le:u12/16"] * 3)
    fill(device, {name: 100, f"{name}_available": "100 400 1000"})
    assert "runs at 400 Hz, not 480; set rate_hz to one of 100, 400, 1000" in gyro.probe()[0].message
    fill(device, {f"{name}_available": "100 475.000000 1000"})
    with gyro.configured():
        assert (device / name).read_text() == "475.000000\n"


@pytest.mark.parametrize("files", [{}, {"trigger/current_trigger": "pin", "sampling_frequency": 1}])
@pytest.mark.parametrize("true_hz", [100, 480, 2000])
def test_a_rate_that_cannot_be_set_is_counted(tmp_path, monkeypatch, files, true_hz):
    device, gyro = converter(tmp_path, ["le:u12/16"] * 3)
    fill(device, files)
    fill(tmp_path, {"trigger0/name": "pin"})
    node = os.open(tmp_path / "node", os.O_RDWR)
    monkeypatch.setattr(gyro, "_listen", lambda *_, **__: 1)

    class Converter:
        """Its time passes only while the reader waits for a record."""

        now_s = 0.0

        def monotonic(self):
            return self.now_s

        def select(self, *_):
            self.now_s += 1 / true_hz
            os.write(node, bytes(6))

    clock = Converter()
    monkeypatch.setattr(iio, "time", clock)
    monkeypatch.setattr(iio, "select", clock)
    refusal = pytest.raises(DeviceError, match=f"gives {true_hz} samples a second, not 480")
    with nullcontext() if true_hz == 480 else refusal, gyro.opened():
        assert clock.now_s >= 0.5
    os.close(node)
