import struct

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from hil_drivers.sensors import xbus
from hil_drivers.sensors.xsens_decoder import XsensDecoder
from hil_drivers.signals import Signals

FROM_EAST_NORTH_UP = np.array([[0, 1, 0], [-1, 0, 0], [0, 0, 1]])
TO_NORTH_WEST_UP = {0x0: FROM_EAST_NORTH_UP, 0x4: np.diag([1, -1, -1]), 0x8: np.eye(3)}
RECORDINGS = {"spp2.mtb": 6374, "footnav_2.mtb": 6856}
ENCODERS = [
    lambda value: struct.pack(">f", value),
    lambda value: struct.pack(">i", round(value * 2**20)),
    lambda value: struct.pack(">Ih", round(value * 2**32) % 2**32, round(value * 2**32) >> 32),
    lambda value: struct.pack(">d", value),
]


def decoder():
    return XsensDecoder(Signals(), "imu", 0.1, 10 / 115200)


def item(identifier, values):
    data = values if isinstance(values, bytes) else b"".join(map(ENCODERS[identifier & 3], values))
    return struct.pack(">HB", identifier, len(data)) + data


def packet(*items):
    return xbus.encode(0x36, b"".join(items))


def split(recording):
    """The data packets of an undamaged recording, by their lengths alone."""
    packets, start = [], 0
    while start < len(recording):
        extended = recording[start + 3] == 0xFF
        size = 7 + int.from_bytes(recording[start + 4 : start + 6]) if extended else 5 + recording[start + 3]
        if recording[start + 2] == 0x36:
            packets.append(recording[start : start + size])
        start += size
    return packets


def items_of(whole):
    items, start = {}, 4
    while start < len(whole) - 1:
        identifier, size = struct.unpack_from(">HB", whole, start)
        items[identifier] = whole[start + 3 : start + 3 + size]
        start += 3 + size
    return items


def in_chunks(data, sizes):
    imu = decoder()
    ends = np.cumsum(sizes)
    ends = [0, *ends[ends < len(data)], len(data)]
    parts = [imu.replay(data[ends[index] : ends[index + 1]]) for index in range(len(ends) - 1)]
    return {
        key: np.concatenate([part[key] for part in parts]) for key in ("rotation", "rate", "acceleration")
    }


@pytest.mark.parametrize("name", RECORDINGS)
def test_every_recorded_packet_is_decoded(shared, name):
    recording = (shared / "data/xsens" / name).read_bytes()
    decoded = decoder().replay(recording)
    packets = [items_of(whole) for whole in split(recording)]
    assert len(decoded["rate"]) == len(packets) == RECORDINGS[name]
    for key, identifier in [("rate", 0x8020), ("acceleration", 0x4020), ("rotation", 0x2010)]:
        rows = [row for row, items in enumerate(packets) if identifier in items]
        assert len(rows) > 6000
        expected = np.array([np.frombuffer(packets[row][identifier], ">f4") for row in rows], dtype=float)
        if key == "rotation":
            expected = FROM_EAST_NORTH_UP @ Rotation.from_quat(expected[:, [1, 2, 3, 0]]).as_matrix()
        np.testing.assert_allclose(decoded[key][rows], expected.reshape(len(rows), -1), atol=1e-12)
    counters = [int.from_bytes(items[0x1020]) for items in packets]
    assert decoded["lost"][-1] == counters[-1] - counters[0] + 1 - len(counters)


@pytest.mark.parametrize("name", RECORDINGS)
@pytest.mark.parametrize(("longest_chunk", "n_bytes"), [(1, 12_000), (9, 60_000), (3000, None)])
def test_chunking_changes_nothing(shared, name, longest_chunk, n_bytes):
    recording = (shared / "data/xsens" / name).read_bytes()[:n_bytes]
    sizes = np.random.default_rng(0).integers(1, longest_chunk + 1, len(recording))
    whole = decoder().replay(recording)
    for key, values in in_chunks(recording, sizes).items():
        np.testing.assert_array_equal(values, whole[key])


@pytest.mark.parametrize("name", RECORDINGS)
@pytest.mark.parametrize("damage", ["flip", "length", "drop", "cut", "insert"])
def test_only_damaged_packets_are_lost(shared, name, damage):
    packets = split((shared / "data/xsens" / name).read_bytes())[100:]
    clean = decoder().replay(b"".join(packets))["rotation"]
    random = np.random.default_rng(1)
    damaged = random.random(len(packets)) < 0.3
    for index in np.flatnonzero(damaged):
        data = bytearray(packets[index])
        place = 3 if damage == "length" else random.integers(1, len(data) - 1)
        if damage in ("flip", "length"):
            data[place] ^= random.integers(1, 256)
        elif damage == "insert":
            data[place:place] = b"\xfa\xff\x36" + random.bytes(random.integers(4))
        else:
            del data[place : place + 1 if damage == "drop" else None]
        packets[index] = bytes(data)
    decoded = in_chunks(b"".join(packets), random.integers(1, 900, len(packets)))["rotation"]
    found = {row.tobytes() for row in decoded}
    assert {row.tobytes() for row in clean[~damaged]} <= found
    # One checksum byte catches every changed byte, but passes about one in 256 of the shifted ones.
    assert len(decoded) - np.sum(~damaged) <= (0 if damage in ("flip", "length") else 0.01 * damaged.sum())


def test_a_damaged_length_does_not_delay_the_next_packet():
    good = packet(item(0x2010, [1, 0, 0, 0]))
    assert len(decoder().replay(b"\xfa\xff\x36\xff\x07\xff" + good)["rotation"]) == 1


@given(st.integers(0, 2**32), st.integers(0, 3), st.sampled_from([0x0, 0x4, 0x8]), st.sampled_from("qme"))
def test_every_orientation_in_every_number_format_and_world_frame(seed, number_format, world, form):
    random = np.random.default_rng(seed)
    rotation, rate = Rotation.from_quat(random.normal(size=4)), random.normal(size=3)
    identifier, values = {
        "q": (0x2010, rotation.as_quat()[[3, 0, 1, 2]]),
        "m": (0x2020, rotation.as_matrix().T.ravel()),
        "e": (0x2030, rotation.as_euler("xyz", degrees=True)),
    }[form]
    unknown = item(0x5040, random.bytes(250))  # Which also makes the length an extended one.
    data = packet(
        item(0x8020 | number_format, rate), unknown, item(identifier | world | number_format, values)
    )
    decoded = decoder().replay(data)
    expected = TO_NORTH_WEST_UP[world] @ rotation.as_matrix()
    tolerance = [1e-6, 3e-6, 1e-9, 1e-14][number_format]
    np.testing.assert_allclose(decoded["rotation"], [expected.ravel()], atol=tolerance)
    np.testing.assert_allclose(decoded["rate"], [rate], atol=tolerance)


# The next two tests' bytes are from the recordings of einride/xsens-go (MIT licence, © 2020 Einride AB).
def test_a_recorded_matrix_agrees_with_its_quaternion():
    matrix = "bf7ffcae3c2262113adf1750b786f2003e2bb3b0bf7c6020bc24c28cbf7c5cdcbe2bb170"
    quaternion = "3b7c2094bb542cd0bf439afe3f25251a"
    data = packet(item(0x2020, bytes.fromhex(matrix))) + packet(item(0x2010, bytes.fromhex(quaternion)))
    from_matrix, from_quaternion = decoder().replay(data)["rotation"]
    np.testing.assert_allclose(from_matrix, from_quaternion, atol=1e-6)


def test_a_recorded_fixed_point_item():
    data = packet(bytes.fromhex("402212070d5ee8000052873000fff659cc8000fffe"))
    np.testing.assert_allclose(
        decoder().replay(data)["acceleration"], [[0.027548, -9.677625, -1.649223]], atol=1e-6
    )


def test_the_recorded_legacy_packet(shared):
    data = bytes.fromhex((shared / "data/xsens/legacy_mtdata_packet.hex").read_text())
    imu = decoder()
    assert len(imu.replay(data)["rate"]) == 0, "its layout is not known yet"
    imu.expect_legacy(*xbus.legacy_layout(0x6, 0x44), 0.01)
    decoded = imu.replay(data)
    values = np.frombuffer(data[4:-1], ">f4").astype(float)
    np.testing.assert_array_equal(decoded["acceleration"], [values[:3]])
    np.testing.assert_array_equal(decoded["rate"], [values[3:6]])
    expected = Rotation.from_euler("xyz", values[6:], degrees=True).as_matrix()
    np.testing.assert_allclose(decoded["rotation"], [expected.ravel()], atol=1e-12)
    assert (expected @ values[:3])[2] == pytest.approx(9.82, abs=0.02), "gravity is vertical"


@pytest.mark.parametrize(
    "bad",
    [
        item(0x2010, [0, 0, 0, 0]),
        item(0x2010, [np.nan, 0, 0, 1]),
        item(0x2020, np.diag([1, 1, -1]).ravel()),
        item(0x2020, np.zeros(9)),
        item(0x2030, [np.inf, 0, 0]),
        item(0x2010, [1, 0, 0]),
        item(0x2010, [1, 0, 0, 0]) + item(0x8020, [0, np.nan, 0]),
    ],
)
def test_impossible_values_are_no_sample(bad):
    assert len(decoder().replay(packet(bad))["rotation"]) == 0


def test_repeats_are_dropped_and_gaps_counted_across_the_wrap():
    counters = [65534, 65535, 65535, 2]
    data = b"".join(packet(item(0x1020, n.to_bytes(2)), item(0x2010, [1, 0, 0, 0])) for n in counters)
    assert decoder().replay(data)["lost"].tolist() == [0, 0, 2]


def test_samples_are_dated_by_the_units_clock_despite_a_batching_adapter():
    imu = decoder()
    errors_s = []
    for index in range(300):
        sampled_at_s = 5 + index / 100
        ticks = (2**32 - 10_000 + 100 * index) % 2**32
        data = packet(item(0x1060, ticks.to_bytes(4)), item(0x2010, [1, 0, 0, 0]))
        arrived_at_s = np.ceil((sampled_at_s + len(data) * 10 / 115200) / 0.016) * 0.016
        errors_s.append(imu.replay(data, arrived_at_s)["sampled_at_s"][0] - sampled_at_s)
    assert 0 <= min(errors_s[10:]) <= max(errors_s[10:]) < 0.002


def test_commands_match_the_makers_examples():
    assert xbus.encode(0x30).hex() == "faff3000d1"
    assert xbus.encode(0xD2, (9).to_bytes(4)).hex() == "faffd2040000000922"
    assert xbus.legacy_layout(6, 9)[1] == 74
