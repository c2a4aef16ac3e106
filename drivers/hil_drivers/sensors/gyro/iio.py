"""Voltage channels of a Linux IIO converter, as a stream of records on one descriptor."""

import os
import re
import struct
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

BUFFER_RECORDS = 256  # Half a second at the default rate, which is ten times the default timeout.
POLLED_RECORD = struct.Struct("<3i")


@dataclass(frozen=True)
class Channel:
    start: int  # In bytes, within a record.
    size: int
    bits: int
    shift: int
    is_big_endian: bool
    is_signed: bool
    offset: float  # Millivolts are (code + offset) × scale_mv.
    scale_mv: float
    code_range: tuple[int, int]


@dataclass(frozen=True)
class Stream:
    fd: int
    channels: list[Channel]
    record_size: int


def scan_folder(device: Path) -> Path | None:
    """Where the buffer's channels are switched on, or None if the kernel driver has no buffer."""
    return next((device / name for name in ("buffer0", "scan_elements") if (device / name).is_dir()), None)


@contextmanager
def buffered(
    device: Path, node: Path, numbers: Sequence[int], rate_hz: float, trigger: str | None
) -> Iterator[Stream]:
    scan = scan_folder(device)
    if scan is None:
        raise ValueError(f'the driver of {device} has no buffer; set mode = "polled"')
    buffer = scan if scan.name == "buffer0" else device / "buffer"
    with ExitStack() as stack:
        # The kernel allows one reader, so this fails before another program's buffer is disturbed.
        fd = os.open(node, os.O_RDONLY | os.O_NONBLOCK)
        stack.callback(os.close, fd)
        _put(buffer / "enable", 0)
        wanted = {f"in_voltage{number}_en" for number in numbers}
        if missing := sorted(name for name in wanted if not (scan / name).exists()):
            raise ValueError(f"{scan} has no {missing[0]}; check channels")
        for switch in scan.glob("*_en"):
            _put(switch, int(switch.name in wanted))
        _set_rate(device, trigger, rate_hz)
        channels, record_size = _record_layout(device, scan, numbers)
        _put(buffer / "length", BUFFER_RECORDS)
        if (buffer / "watermark").exists():
            _put(buffer / "watermark", 1)
        _put(buffer / "enable", 1)
        try:
            yield Stream(fd, channels, record_size)
        finally:
            with suppress(OSError):  # The converter may be gone.
                _put(buffer / "enable", 0)


@contextmanager
def polled(device: Path, numbers: Sequence[int], rate_hz: float, bits: int) -> Iterator[Stream]:
    """Single reads sleep in the kernel, so a thread makes them and hands the loop records through a pipe."""
    with ExitStack() as stack:
        sources = []
        for number in numbers:
            sources.append(os.open(device / f"in_voltage{number}_raw", os.O_RDONLY))
            stack.callback(os.close, sources[-1])
        channels = [
            Channel(
                start=4 * position,
                size=4,
                bits=32,
                shift=0,
                is_big_endian=False,
                is_signed=True,
                offset=_attribute(device, number, "offset") or 0.0,
                scale_mv=_scale_mv(device, number),
                code_range=(0, 2**bits - 1),
            )
            for position, number in enumerate(numbers)
        ]
        reader, writer = os.pipe2(os.O_NONBLOCK | os.O_CLOEXEC)
        stack.callback(os.close, reader)
        stop = threading.Event()
        thread = threading.Thread(target=_poll, args=(sources, writer, 1 / rate_hz, stop), daemon=True)
        thread.start()
        stack.callback(thread.join)
        stack.callback(stop.set)
        yield Stream(reader, channels, POLLED_RECORD.size)


def _poll(sources: Sequence[int], writer: int, period_s: float, stop: threading.Event) -> None:
    due_s = time.monotonic()
    # When the converter goes, closing the pipe tells the loop that the link is lost.
    with open(writer, "wb", buffering=0) as pipe, suppress(OSError):
        while not stop.wait(due_s - time.monotonic()):
            with suppress(ValueError, struct.error, BlockingIOError, TimeoutError):
                pipe.write(POLLED_RECORD.pack(*(int(os.pread(source, 32, 0)) for source in sources)))
            due_s = max(due_s + period_s, time.monotonic())


def _record_layout(device: Path, scan: Path, numbers: Sequence[int]) -> tuple[list[Channel], int]:
    """Channels lie in the order of their indices, each aligned to its own size."""
    by_number = {}
    end = largest = 0
    for number in sorted(numbers, key=lambda number: int((scan / f"in_voltage{number}_index").read_text())):
        text = (scan / f"in_voltage{number}_type").read_text().strip()
        match = re.fullmatch(r"([bl])e:([su])([1-9]\d?)/(8|16|32|64)(?:X1)?(?:>>(\d+))?", text)
        if not match:
            raise ValueError(f"channel {number} has the type {text!r}, which is not one voltage")
        bits, size, is_signed = int(match[3]), int(match[4]) // 8, match[2] == "s"
        start = end + -end % size
        lowest = -(2 ** (bits - 1)) if is_signed else 0
        by_number[number] = Channel(
            start=start,
            size=size,
            bits=bits,
            shift=int(match[5] or 0),
            is_big_endian=match[1] == "b",
            is_signed=is_signed,
            offset=_attribute(device, number, "offset") or 0.0,
            scale_mv=_scale_mv(device, number),
            code_range=(lowest, lowest + 2**bits - 1),
        )
        end, largest = start + size, max(largest, size)
    return [by_number[number] for number in numbers], end + -end % largest


def _attribute(device: Path, number: int, name: str) -> float | None:
    """A channel's own value of an attribute, or else the one that the channels share."""
    paths = (device / f"in_voltage{number}_{name}", device / f"in_voltage_{name}")
    return next((float(path.read_text()) for path in paths if path.exists()), None)


def _scale_mv(device: Path, number: int) -> float:
    scale_mv = _attribute(device, number, "scale")
    if not scale_mv:
        raise ValueError(
            f"{device} gives no scale for channel {number}; describe its reference to the kernel"
        )
    return scale_mv


def _set_rate(device: Path, trigger: str | None, rate_hz: float) -> None:
    current = device / "trigger" / "current_trigger"
    if trigger is not None:
        _put(current, trigger)
    clocks = [device]
    if current.exists():
        if not (name := current.read_text().strip()):
            raise ValueError(
                "the converter needs a trigger; make one with "
                '`mkdir /sys/kernel/config/iio/triggers/hrtimer/gyro` and set trigger = "gyro"'
            )
        named = (
            path.parent for path in device.parent.glob("trigger*/name") if path.read_text().strip() == name
        )
        clocks = [*named, device]
    for clock in clocks:
        if (clock / "sampling_frequency").exists():
            _put(clock / "sampling_frequency", f"{rate_hz:g}")
            return


def _put(attribute: Path, value: object) -> None:
    try:
        attribute.write_text(f"{value}\n")
    except OSError as error:  # The kernel refuses a value at write(), which names no file.
        raise OSError(error.errno, f"{error.strerror} on writing {value}", str(attribute)) from error
