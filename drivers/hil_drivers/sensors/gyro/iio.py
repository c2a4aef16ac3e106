"""Voltage channels of a Linux IIO converter, as a stream of records on one descriptor."""

import errno
import os
import re
import select
import struct
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path

BUFFER_RECORDS = 256  # Half a second at the default rate, which is ten times the default timeout.
POLLED_RECORD = struct.Struct("<3i")
RATE_TOLERANCE = 0.05  # Dividers round a rate by less, and so small an error hardly misdates a sample.
COUNTED_S, COUNTED_RECORDS = 0.5, 20  # At least: enough to count a rate, and short enough to wait for.
COUNT_TOLERANCE = 0.2  # So short a count may be off by two records, and by a delay of the counting thread.
N_TIMED_READS = 5  # The quickest of them counts, so that a busy computer does not pass for a slow converter.
# A multiplexed converter needs two conversions for each of three channels, and time for its bus besides.
CONVERSIONS_PER_SAMPLE = 10


class NoBufferError(ValueError):
    """The kernel driver cannot buffer these channels together."""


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
    is_buffered: bool
    is_rate_known: bool  # If not, only counting the records tells.


def scan_folder(device: Path) -> Path | None:
    """Where the buffer's channels are switched on, or None if the kernel driver has no buffer."""
    return next((device / name for name in ("buffer0", "scan_elements") if (device / name).is_dir()), None)


@contextmanager
def buffered(
    device: Path, node: Path, numbers: Sequence[int], rate_hz: float, trigger: str | None
) -> Iterator[Stream]:
    scan = scan_folder(device)
    if scan is None:
        raise NoBufferError(f'the driver of {device} has no buffer; set mode = "polled"')
    buffer = scan if scan.name == "buffer0" else device / "buffer"
    with ExitStack() as stack:
        # The kernel allows one reader, so this fails before another program's buffer is disturbed.
        fd = os.open(node, os.O_RDONLY | os.O_NONBLOCK)
        stack.callback(os.close, fd)
        _put(buffer / "enable", 0)
        _select_channels(device, scan, numbers)
        is_rate_known = _set_rate(device, numbers, trigger, rate_hz)
        channels, record_size = _record_layout(device, scan, numbers)
        _put(buffer / "length", BUFFER_RECORDS)
        if (buffer / "watermark").exists():
            _put(buffer / "watermark", 1)
        with _refusal_of_channels(device):  # Some drivers look at them only now.
            _put(buffer / "enable", 1)
        try:
            yield Stream(fd, channels, record_size, is_buffered=True, is_rate_known=is_rate_known)
        finally:
            with suppress(OSError):  # The converter may be gone.
                _put(buffer / "enable", 0)


@contextmanager
def _refusal_of_channels(device: Path) -> Iterator[None]:
    """The ADS1015's driver, like many, buffers one channel at a time, and says so only by refusing a second."""
    try:
        yield
    except OSError as error:
        if error.errno != errno.EINVAL:
            raise
        raise NoBufferError(
            f'the driver of {device} does not buffer these three channels together; set mode = "polled"'
        ) from error


def _select_channels(device: Path, scan: Path, numbers: Sequence[int]) -> None:
    for number in numbers:
        if not (scan / f"in_voltage{number}_en").exists():
            kind = NoBufferError if (device / f"in_voltage{number}_raw").exists() else ValueError
            raise kind(f"{scan} has no in_voltage{number}_en; check channels and mode")
    for switch in scan.glob("*_en"):  # Off first, since the driver may take only so many.
        _put(switch, 0)
    with _refusal_of_channels(device):
        for number in numbers:
            _put(scan / f"in_voltage{number}_en", 1)


def check_record_rate(stream: Stream, rate_hz: float) -> None:
    """Count the records of a converter whose rate can be neither set nor read."""
    with suppress(BlockingIOError):
        os.read(stream.fd, BUFFER_RECORDS * stream.record_size)
    start_s, n_bytes = time.monotonic(), 0
    end_s = start_s + max(COUNTED_S, COUNTED_RECORDS / rate_hz)
    while (now_s := time.monotonic()) < end_s:
        select.select([stream.fd], [], [], end_s - now_s)
        with suppress(BlockingIOError):
            n_bytes += len(os.read(stream.fd, BUFFER_RECORDS * stream.record_size))
    found_hz = n_bytes / stream.record_size / (now_s - start_s)
    if abs(found_hz / rate_hz - 1) > COUNT_TOLERANCE:
        raise ValueError(
            f"the converter gives {found_hz:.0f} samples a second, not {rate_hz:g}, and its rate cannot be set "
            "from here; set rate_hz to that, or use an hrtimer trigger"
        )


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
                code_range=_code_range(device, number) or (0, 2**bits - 1),
            )
            for position, number in enumerate(numbers)
        ]
        _speed_up_conversions(device, numbers, rate_hz)
        _check_read_time(sources, rate_hz)
        reader, writer = os.pipe2(os.O_NONBLOCK | os.O_CLOEXEC)
        stack.callback(os.close, reader)
        stop = threading.Event()
        thread = threading.Thread(target=_poll, args=(sources, writer, 1 / rate_hz, stop), daemon=True)
        thread.start()
        stack.callback(thread.join)
        stack.callback(stop.set)
        yield Stream(reader, channels, POLLED_RECORD.size, is_buffered=False, is_rate_known=True)


def _code_range(device: Path, number: int) -> tuple[int, int] | None:
    """A driver that has a buffer states its codes' width and sign, which hold for single reads too."""
    scan = scan_folder(device)
    if scan is None or not (scan / f"in_voltage{number}_type").exists():
        return None
    return _stored_channel(device, scan, number).code_range


def _speed_up_conversions(device: Path, numbers: Sequence[int], rate_hz: float) -> None:
    """Choose the slowest conversion that keeps up, which has the least noise."""
    for attribute in _rate_attributes(device, numbers):
        if offered := _offered_rates(attribute):
            enough = [each for each in offered if float(each) >= CONVERSIONS_PER_SAMPLE * rate_hz]
            with suppress(PermissionError):  # It may be quick enough as it is, which is checked next.
                _put(attribute, min(enough, key=float) if enough else max(offered, key=float))


def _check_read_time(sources: Sequence[int], rate_hz: float) -> None:
    for_each_s = []
    for _ in range(N_TIMED_READS):
        start_s = time.monotonic()
        with suppress(BlockingIOError, TimeoutError):
            for source in sources:
                os.pread(source, 32, 0)
        for_each_s.append(time.monotonic() - start_s)
    if (read_s := min(for_each_s)) * rate_hz > 1 + RATE_TOLERANCE:
        raise ValueError(
            f"reading the three channels takes {1000 * read_s:.1f} ms, which is too long for rate_hz = "
            f"{rate_hz:g}; lower it to {0.9 / read_s:.3g}, or use a converter that buffers them"
        )


def _poll(sources: Sequence[int], writer: int, period_s: float, stop: threading.Event) -> None:
    due_s = time.monotonic()
    # When the converter goes, closing the pipe tells the loop that the link is lost.
    with open(writer, "wb", buffering=0) as pipe, suppress(OSError):
        while not stop.wait(due_s - time.monotonic()):
            with suppress(ValueError, struct.error, BlockingIOError, TimeoutError):
                pipe.write(POLLED_RECORD.pack(*(int(os.pread(source, 32, 0)) for source in sources)))
            due_s = max(due_s + period_s, time.monotonic())


def _stored_channel(device: Path, scan: Path, number: int) -> Channel:
    """As if it began a record."""
    text = (scan / f"in_voltage{number}_type").read_text().strip()
    match = re.fullmatch(r"([bl])e:([su])([1-9]\d?)/(8|16|32|64)(?:X1)?(?:>>(\d+))?", text)
    if not match:
        raise ValueError(f"channel {number} has the type {text!r}, which is not one voltage")
    bits, is_signed = int(match[3]), match[2] == "s"
    lowest = -(2 ** (bits - 1)) if is_signed else 0
    return Channel(
        start=0,
        size=int(match[4]) // 8,
        bits=bits,
        shift=int(match[5] or 0),
        is_big_endian=match[1] == "b",
        is_signed=is_signed,
        offset=_attribute(device, number, "offset") or 0.0,
        scale_mv=_scale_mv(device, number),
        code_range=(lowest, lowest + 2**bits - 1),
    )


def _record_layout(device: Path, scan: Path, numbers: Sequence[int]) -> tuple[list[Channel], int]:
    """Channels lie in the order of their indices, each aligned to its own size."""
    by_number = {}
    end = largest = 0
    for number in sorted(numbers, key=lambda number: int((scan / f"in_voltage{number}_index").read_text())):
        channel = _stored_channel(device, scan, number)
        by_number[number] = replace(channel, start=end + -end % channel.size)
        end, largest = by_number[number].start + channel.size, max(largest, channel.size)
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


def _rate_attributes(device: Path, numbers: Sequence[int]) -> list[Path]:
    """A driver keeps the rate for the whole device, for all its voltages, or for each."""
    for prefixes in ([""], ["in_"], ["in_voltage_"], [f"in_voltage{number}_" for number in numbers]):
        paths = [device / f"{prefix}sampling_frequency" for prefix in prefixes]
        if all(path.exists() for path in paths):
            return paths
    return []


def _offered_rates(attribute: Path) -> list[str]:
    """Empty where the driver lists none, or gives a range."""
    for name in (attribute.name, "in_voltage_sampling_frequency", "sampling_frequency"):
        if (listing := attribute.with_name(f"{name}_available")).exists():
            text = listing.read_text()
            return [] if "[" in text else text.split()
    return []


def _set_rate(device: Path, numbers: Sequence[int], trigger: str | None, rate_hz: float) -> bool:
    """Return whether the records are then known to come at that rate."""
    current = device / "trigger" / "current_trigger"
    if trigger is not None:
        _put(current, trigger)
    clock = device
    if current.exists():
        if not (name := current.read_text().strip()):
            raise ValueError(
                "the converter needs a trigger; make one with "
                '`mkdir /sys/kernel/config/iio/triggers/hrtimer/gyro` and set trigger = "gyro"'
            )
        named = (
            path.parent for path in device.parent.glob("trigger*/name") if path.read_text().strip() == name
        )
        clock = next(named, device)
    attributes = _rate_attributes(clock, numbers) or _rate_attributes(device, numbers)
    for attribute in attributes:
        _put_rate(attribute, rate_hz)
    # The converter's own rate may be that of one channel in turn, or be overruled by a trigger from outside.
    return attributes == [clock / "sampling_frequency"]


def _put_rate(attribute: Path, rate_hz: float) -> None:
    """Drivers round a rate that they cannot make, without an error."""
    offered = _offered_rates(attribute)
    nearest = min(offered, key=lambda each: abs(float(each) - rate_hz), default=f"{rate_hz:g}")
    _put(attribute, nearest)
    if abs((kept_hz := float(attribute.read_text())) / rate_hz - 1) > RATE_TOLERANCE:
        raise ValueError(
            f"the converter runs at {kept_hz:g} Hz, not {rate_hz:g}; set rate_hz to "
            + (f"one of {', '.join(offered)}" if offered else "that")
        )


def _put(attribute: Path, value: object) -> None:
    try:
        attribute.write_text(f"{value}\n")
    except OSError as error:  # The kernel refuses a value at write(), which names no file.
        raise OSError(error.errno, f"{error.strerror} on writing {value}", str(attribute)) from error
