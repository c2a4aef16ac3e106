"""Each target feeds one stream to a sensor's parser and returns how many packets were accepted."""

import io
import os
import struct
import zlib
from collections.abc import Callable
from random import Random

import numpy as np

from fuzz.mutation import mutated
from hil_drivers.sensors import xbus
from hil_drivers.sensors.gyro.decoder import GyroDecoder
from hil_drivers.sensors.gyro.iio import Channel
from hil_drivers.sensors.sensor import Sensor
from hil_drivers.sensors.vision.decoder import VisionDecoder
from hil_drivers.sensors.xsens_decoder import Item, Message, XsensDecoder, item_size
from hil_drivers.signals import Signals
from hil_drivers.vision_sender import EyeView, VisionSender

ORIENTATIONS = {0x2010: [0.5] * 4, 0x2020: [0, 1, 0, 0, 0, 1, 1, 0, 0], 0x2030: [10, 20, 30]}


def feed(make: Callable[[Signals], Sensor], stream: bytes, random: Random) -> int:
    """Through a pipe in random pieces and as a whole, both of which must give the same finite values."""
    whole = make(Signals()).replay(stream)
    assert all(np.isfinite(values).all() for values in whole.values())
    signals = Signals()
    sensor = make(signals)
    reader, writer = os.pipe2(os.O_NONBLOCK)
    with os.fdopen(reader, "rb"), os.fdopen(writer, "wb", buffering=0) as pipe:
        sensor.attach(reader, 0.0)
        source = io.BytesIO(stream)
        while piece := source.read(random.choice((1, 3, 70, 1024, 2000))):
            pipe.write(piece)
            sensor.poll(0.0)
            sensor.poll(0.0)
    if "lost" in whole and len(whole["samples"]):
        assert signals.view("it_samples")[0] == whole["samples"][-1]
    return len(whole["samples"])


def xsens_item(random: Random) -> bytes:
    kind = random.choice([*Item, *ORIENTATIONS, random.getrandbits(12) << 4])
    identifier = kind | random.choice((0, 0, 3, random.getrandbits(4)))
    value = random.randbytes(item_size(identifier) or random.choice((0, 12, 255)))
    if kind in ORIENTATIONS and identifier & 3 in (0, 3):
        value = np.array(ORIENTATIONS[kind], ">f8" if identifier & 3 else ">f4").tobytes()
    return struct.pack(">HB", identifier, len(value)) + value


def xsens(random: Random) -> int:
    mode, settings = random.getrandbits(4), random.getrandbits(7) & ~0x2 & ~random.choice((0x4, 0x8))
    items, size = xbus.legacy_layout(mode, settings | random.choice((0, xbus.FIXED_POINT)))

    def make(signals: Signals) -> Sensor:
        decoder = XsensDecoder(signals, "it", 0.1, 1e-4)
        decoder.expect_legacy(items, size, 0.01)
        return decoder

    stream = b""
    for _ in range(20):
        message, data = Message.LEGACY_DATA, bytes(size)
        if random.random() < 0.8:
            n_items = random.choice((1, 2, 3, 6, 70))
            message, data = Message.DATA2, b"".join(xsens_item(random) for _ in range(n_items))
        # Damage under a valid checksum reaches the item decoder; damage on top of it, the frame search.
        stream += mutated(xbus.encode(message, mutated(data, random)), random)
    return feed(make, stream, random)


def vision(random: Random) -> int:
    stream = b""
    for _ in range(40):
        line = io.BytesIO()
        VisionSender(line, lambda: 1.0).send(0.9, EyeView((0.1, 0.2), (1, 2)), EyeView((0, 0), (0, 0)))
        body = mutated(line.getvalue()[:4] + random.randbytes(6) + line.getvalue()[10:-4], random)
        stream += mutated(body + zlib.crc32(body).to_bytes(4, "little"), random)
    return feed(lambda signals: VisionDecoder(signals, "it", 0.25, 1e-4), stream, random)


def gyro(random: Random) -> int:
    channels = []
    for _ in range(3):
        size = random.choice((1, 2, 4, 8))
        place = (
            random.randint(-1, 17),
            size,
            random.randint(0, 8 * size + 1),
            random.choice((0, 0, 0, 4, 64)),
        )
        channels.append(Channel(*place, random.random() < 0.5, random.random() < 0.5, 0.0, 1.2, (0, 4095)))
    record_size = random.randint(8, 25)

    def make(signals: Signals) -> Sensor:
        decoder = GyroDecoder(signals, "it", 0.05, [2500] * 3, [1800] * 3, np.eye(3))
        decoder.expect_records(channels, record_size, 0.002)
        return decoder

    try:
        make(Signals())
    except ValueError:
        return 0
    return feed(make, random.randbytes(random.randint(0, 5000)), random)


TARGETS = (xsens, vision, gyro)
