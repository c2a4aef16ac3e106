"""The mock Xsens unit's settings, and its half of the handshake."""

import struct

from hil_drivers.sensors import xbus
from hil_drivers.sensors.imu.driver import ImuSettings
from hil_drivers.sensors.xsens_decoder import Item, Message, item_size

BAD_PERIOD, BAD_PARAMETER = 3, 0x21
FASTEST_HZ = 400
LONGEST_DATA = 254


class XsensUnit:
    """It measures from power-up. Its stored outputs are the factory's, unless the rig relies on its own."""

    def __init__(self, settings: ImuSettings, is_legacy_model: bool) -> None:
        self._is_legacy_model = is_legacy_model
        self._is_measuring = True
        self._received = b""
        self._outputs = [(int(Item.COUNTER), xbus.EVERY_PACKET), (Item.QUATERNION, 100)]
        self._legacy = {Message.OUTPUT_MODE: 0x4, Message.OUTPUT_SETTINGS: 0x1, Message.PERIOD: 1152}
        if self._is_legacy_model or settings.protocol == "legacy":
            self._outputs = []
            if not settings.configure:
                self._legacy = dict(zip(self._legacy, settings.legacy_outputs, strict=True))
        elif not settings.configure:
            self._outputs = settings.outputs

    @property
    def rate_hz(self) -> float:
        if self._outputs:
            return max((rate for _, rate in self._outputs if 0 < rate < xbus.EVERY_PACKET), default=100)
        return xbus.LEGACY_CLOCK_HZ / self._legacy[Message.PERIOD]

    def packet(self) -> tuple[bytes, list[tuple[int, int]]]:
        """A data packet without values, and each item's identifier and place in it."""
        if not self._is_measuring:
            return b"", []
        if self._outputs:
            message, data, items = Message.DATA2, b"", []
            for identifier, _ in self._outputs:
                items.append((identifier, len(data) + xbus.ITEM_OVERHEAD))
                data += struct.pack(">HB", identifier, item_size(identifier)) + bytes(item_size(identifier))
        else:
            items, size = xbus.legacy_layout(
                self._legacy[Message.OUTPUT_MODE], self._legacy[Message.OUTPUT_SETTINGS]
            )
            message, data = Message.LEGACY_DATA, bytes(size)
        return xbus.encode(message, data), [(identifier, 4 + offset) for identifier, offset in items]

    def reply(self, received: bytes) -> bytes:
        self._received = self._received[-xbus.KEPT_BYTES :] + received
        messages = list(xbus.short_messages(self._received))
        if messages:
            self._received = self._received[messages[-1][2] :]
        return b"".join(self._answer(message, data) for message, data, _ in messages)

    def _answer(self, message: int, data: bytes) -> bytes:
        if message in (Message.GO_TO_CONFIG, Message.GO_TO_MEASUREMENT):
            self._is_measuring = message == Message.GO_TO_MEASUREMENT
            return xbus.encode(message + 1)
        if not self._is_measuring and message == Message.OUTPUT_CONFIGURATION and not self._is_legacy_model:
            return self._configure(data)
        if not self._is_measuring and message in self._legacy:
            return self._configure_legacy(Message(message), data)
        return _refusal(xbus.UNKNOWN_MESSAGE)

    def _configure(self, data: bytes) -> bytes:
        if data:
            outputs = [] if len(data) % 4 else list(struct.iter_unpack(">HH", data))
            size = sum(xbus.ITEM_OVERHEAD + item_size(identifier) for identifier, _ in outputs)
            if not 0 < size <= LONGEST_DATA:
                return _refusal(BAD_PARAMETER)
            self._outputs = [
                (item, rate if rate == xbus.EVERY_PACKET else min(rate, FASTEST_HZ)) for item, rate in outputs
            ]
        granted = b"".join(struct.pack(">HH", *output) for output in self._outputs)
        return xbus.encode(Message.OUTPUT_CONFIGURATION + 1, granted)

    def _configure_legacy(self, message: Message, data: bytes) -> bytes:
        if not data:
            return xbus.encode(
                message + 1, self._legacy[message].to_bytes(xbus.LEGACY_SETTING_BYTES[message])
            )
        wanted = self._legacy | {message: int.from_bytes(data)}
        if wanted[Message.PERIOD] not in xbus.LEGACY_PERIODS:
            return _refusal(BAD_PERIOD)
        try:
            xbus.legacy_layout(wanted[Message.OUTPUT_MODE], wanted[Message.OUTPUT_SETTINGS])
        except ValueError:
            return _refusal(BAD_PARAMETER)
        self._legacy, self._outputs = wanted, []
        return xbus.encode(message + 1)


def _refusal(code: int) -> bytes:
    return xbus.encode(Message.ERROR, bytes([code]))
