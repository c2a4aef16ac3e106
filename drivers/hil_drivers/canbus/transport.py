"""Turns any python-can interface into a socket that speaks SocketCAN frames."""

import select
import socket
import struct
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import can

from hil_drivers.canbus.message import EXTENDED_ID, ID_BITS, REMOTE_FRAME
from hil_drivers.canbus.port import ERROR_FRAME
from hil_drivers.canbus.settings import BusSettings
from hil_drivers.errors import DeviceError

HEADER = struct.Struct("=IBB2x")
FAST_DATA_PHASE = 0x01
POLL_S = 0.01  # Frames wake a bridge at once. This only bounds how long it takes to close, or waits to send.
MOST_QUEUED_FRAMES = 10_000  # Far more than a socket holds. A busy bus refills its queue for ever.
REPLY_TIMEOUT_S = 1.0  # During set-up, when the host may be busy and an adapter slow.


class RefusedError(DeviceError):
    """A device answered, and what it said will not do."""


def socket_pair() -> tuple[socket.socket, socket.socket]:
    return socket.socketpair(socket.AF_UNIX, socket.SOCK_SEQPACKET)


class SocketBus(can.BusABC):
    """A python-can view of such a socket, for set-up and tests. It does not own the socket."""

    def __init__(self, wire: socket.socket) -> None:
        super().__init__(channel=wire.fileno())
        self.wire = wire

    def send(self, msg: can.Message, timeout: float | None = None) -> None:
        can_id = msg.arbitration_id | (EXTENDED_ID if msg.is_extended_id else 0)
        if msg.is_error_frame:  # Only SocketCAN says what kind of error it was.
            can_id = ERROR_FRAME
        elif msg.is_remote_frame:
            can_id |= REMOTE_FRAME
        header = HEADER.pack(
            can_id, msg.dlc if msg.is_remote_frame else len(msg.data), FAST_DATA_PHASE if msg.is_fd else 0
        )
        try:
            frame = header + msg.data.ljust(64 if msg.is_fd else 8, b"\0")
            self.wire.send(frame, socket.MSG_DONTWAIT | socket.MSG_NOSIGNAL)
        except OSError as error:
            raise can.CanOperationError(f"cannot send: {error.strerror}") from error

    def _recv_internal(self, timeout: float | None) -> tuple[can.Message | None, bool]:
        waiting = select.poll()
        waiting.register(self.wire, select.POLLIN)
        if not waiting.poll(None if timeout is None else 1000 * timeout):
            return None, False
        try:
            frame = self.wire.recv(HEADER.size + 64)
            can_id, length, _ = HEADER.unpack_from(frame)
        except (OSError, struct.error) as error:
            raise can.CanOperationError("the link has closed") from error
        is_fd = len(frame) > HEADER.size + 8
        return can.Message(
            arbitration_id=can_id & ID_BITS,
            is_extended_id=bool(can_id & EXTENDED_ID),
            is_remote_frame=bool(can_id & REMOTE_FRAME),
            is_error_frame=bool(can_id & ERROR_FRAME),
            is_fd=is_fd,
            bitrate_switch=is_fd,
            dlc=length,
            data=frame[HEADER.size : HEADER.size + length],
        ), False


def _forward(source: can.BusABC, sink: can.BusABC, done: threading.Event) -> None:
    """Copy frames until told to stop and none is waiting. The loop notices losses as silence."""
    with suppress(can.CanError, OSError):
        last_frames = 256  # The commands that disable the drives come last, but a busy bus never ends.
        while last_frames:
            message = source.recv(POLL_S)
            if message is not None and message.is_rx:
                try:
                    sink.send(message, POLL_S)
                except can.CanError:  # What has queued up behind a blocked adapter must not be obeyed late.
                    for _ in range(MOST_QUEUED_FRAMES):
                        if not source.recv(0):
                            break
            if done.is_set():
                last_frames = last_frames - 1 if message else 0


@contextmanager
def _bridged(bus: can.BusABC) -> Iterator[socket.socket]:
    near, far = socket_pair()
    done = threading.Event()
    with near, far, SocketBus(far) as inner:
        threads = [
            threading.Thread(target=_forward, args=(*ends, done), name="hil-bridge", daemon=True)
            for ends in ((bus, inner), (inner, bus))
        ]
        for thread in threads:
            thread.start()
        try:
            yield near
        finally:
            done.set()
            for thread in threads:
                thread.join()


@contextmanager
def open_link(name: str, link: BusSettings) -> Iterator[socket.socket]:
    """SocketCAN's own socket, or for any other adapter one end of a bridge that runs in Python threads."""
    options: dict[str, object] = {"bitrate": link.bitrate, **link.options}
    if link.data_bitrate:
        options |= {"fd": True, "data_bitrate": link.data_bitrate}
    try:
        bus = can.Bus(link.channel, link.interface, ignore_config=True, **options)  # type: ignore[arg-type]
    except Exception as error:  # Without its maker's library, an adapter's module raises all sorts.
        raise DeviceError(
            f"links.{name}: cannot open {link.interface} channel {link.channel!r}: {error}. "
            "Check that the adapter is plugged in, its driver is installed and the interface is up"
        ) from error
    with bus:
        if link.interface == "socketcan":
            yield bus.socket  # type: ignore[attr-defined]
        else:
            with _bridged(bus) as wire:
                try:
                    yield wire
                except DeviceError as error:
                    if link.interface != "virtual" or isinstance(error, RefusedError):
                        raise
                    raise DeviceError(
                        f"{error}. A virtual bus reaches only its own process; use vcan"
                    ) from error
