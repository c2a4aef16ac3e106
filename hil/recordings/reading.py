"""From a file of any known format to the joints' motion and torques."""

import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hil.recordings.bags import joints_in_bag, read_bag
from hil.recordings.channels import Channel, joints_in
from hil.recordings.choice import Choice, choose_channels
from hil.recordings.efforts import SMALLEST_MOTION, check_not_ur_currents, check_not_zero, effort_sizes
from hil.recordings.from_arrays import source_of_arrays
from hil.recordings.logs import holds_cycles, is_log, running_cycles, source_of_log
from hil.recordings.rows import choose_rows, find_main_rows
from hil.recordings.source import Columns, Source, listed
from hil.recordings.text_columns import open_sheet, source_of_sheet
from hil.recordings.text_messages import find_messages, find_ros2_echo, read_messages
from hil.recordings.times import clock_columns, read_times
from hil.tables.array_formats import OPENERS
from hil.tables.delimited import TEXT_ENDINGS, explaining_csv_errors
from hil.tables.headings import words
from hil.tables.stated_units import StatedUnits
from hil.tables.table import check_file_size

Array = NDArray[np.float64]

BAG_ENDINGS = (".bag", ".db3", ".mcap")
# A desired position differs from the measured one by far less than this share of the motion's spread.
DESIRED_POSITION_SHARE = 0.3


@dataclass(frozen=True)
class JointRecording:
    """Every value is finite. The matrices are rows × joints, with the joints in the order asked for."""

    times_s: Array  # from the first row, never falling
    positions: Array  # in rad or m
    velocities: Array | None
    torques: Array  # in N·m or N
    notes: tuple[str, ...]  # whole sentences on what was dropped or assumed


def read_joint_recording(
    path: str | os.PathLike[str],
    units: Mapping[str, str],
    *,
    topic: str | None = None,
    torque_scales: Sequence[float] | None = None,
) -> JointRecording:
    """Read a recording in any of the formats of docs/recordings.md. What could mean two things raises ValueError.

    `units` gives "rad" or "m" for each joint's name, from base to tip. `topic` chooses a ROS topic, a group or a
    namespace. `torque_scales` multiply the efforts, and so turn motor currents into torques: one for each joint,
    or one for all.
    """
    if not units or not set(units.values()) <= {"rad", "m"}:
        raise ValueError("at least one joint must be asked for, each in 'rad' or 'm'")
    if torque_scales is not None:
        scales = np.array(torque_scales, float)
        if scales.shape not in ((1,), (len(units),)) or not (np.isfinite(scales).all() and scales.all()):
            raise ValueError(
                f"--torque-scale needs one finite number other than zero, or one for each of {listed(list(units), 40)}"
            )
    with _opened(Path(path), units, topic) as (source, topic):
        return _read(source, units, topic, torque_scales)


def recorded_joints(path: str | os.PathLike[str], *, topic: str | None = None) -> list[str] | None:
    """The names that the file gives its joints, or None. Of a bag or a text file, only the start is read."""
    if _is_bag(path := Path(path)):
        with _naming(path):
            return joints_in_bag(path, topic) or None
    with _opened(path, {}, topic, n_chunks=1) as (source, topic):
        headings = [each for each in source.sheet.headings if topic is None or f"{topic.strip('/')}/" in each]
        return source.names or joints_in(headings)


def _is_bag(path: Path) -> bool:
    return (path.is_dir() or path.suffix.lower() in BAG_ENDINGS) and not is_log(path)


@contextmanager
def _naming(path: Path) -> Iterator[None]:
    try:
        with explaining_csv_errors():
            yield
    except ValueError as error:
        raise ValueError(f"{path}: {str(error).removeprefix(f'{path}: ')}") from error


@contextmanager
def _opened(
    path: Path, units: Mapping[str, str], topic: str | None, n_chunks: int | None = None
) -> Iterator[tuple[Source, str | None]]:
    """The source, and the topic if that is still to be chosen among its columns."""
    ending = path.suffix.lower()
    with _naming(path), ExitStack() as stack:
        if _is_bag(path):
            source, topic = source_of_arrays(read_bag(path, list(units), topic)), None
        elif path.is_dir() or ending in BAG_ENDINGS:
            source = source_of_log(path, units)
        elif ending in OPENERS:
            check_file_size(path)
            source = source_of_arrays(stack.enter_context(OPENERS[ending](path)))
        elif ending in TEXT_ENDINGS:
            check_file_size(path)
            table = find_ros2_echo(path)
            sheet = table.sheet if table else open_sheet(path, units)
            if table := table or find_messages(path, sheet, topic):
                source, topic = source_of_arrays(read_messages(path, table, n_chunks)), None
                source.sheet.notes.extend(sheet.notes)
            else:
                source = source_of_sheet(path, sheet)
        else:
            path.stat()
            raise ValueError(
                f"its name must end in one of {', '.join([*TEXT_ENDINGS, *BAG_ENDINGS, *OPENERS])}"
            )
        yield (running_cycles(source) if holds_cycles(source.sheet.headings) else source), topic


def _read(
    source: Source, units: Mapping[str, str], topic: str | None, scales: Sequence[float] | None
) -> JointRecording:
    sheet, joints = source.sheet, list(units)
    try:
        choice = choose_channels(source, joints, topic, scales is not None)
    except ValueError as error:  # What was not read may be the cause.
        raise ValueError(". ".join([str(error), *source.notes])) from error
    notes = choice.notes
    candidates = clock_columns(sheet.headings, [each.heading for each in choice.positions])
    if not candidates:
        raise ValueError(f"it needs a column named time; its columns are {listed(sheet.headings, 40)}")
    effort_sizes(choice.efforts, sheet, units, scales, [])  # Refuse before the wait.
    channels = choice.positions + choice.velocities + choice.efforts
    columns = source.read(
        [each.index for clock in candidates for each in clock], [each.index for each in channels]
    )
    _check_columns(columns, choice, sheet.headings)
    choice = _without_false_velocities(choice, columns, notes)

    # Comments among the rows may state units too, so the units come after the reading.
    stated = StatedUnits(sheet, {word for joint in joints for word in words(joint)[:1]} - {"joint", "q"})
    position_sizes = [stated.size(*_about(each, units)) for each in choice.positions]
    sizes = np.array([size or 1.0 for size in position_sizes])
    main = find_main_rows(choice.positions, columns)
    times_s = read_times(candidates, columns, main, stated, notes)
    rows = choose_rows(choice.positions + choice.velocities + choice.efforts, columns, main, times_s, notes)
    times_s = times_s[rows.kept] - times_s[rows.kept[0]]
    positions = rows.gather(choice.positions, columns, sizes)
    velocities = None
    if choice.velocities:  # Without a unit of its own, a velocity has its position's, per second.
        own = [stated.own(*_about(each, units), 1) for each in choice.velocities]
        velocities = rows.gather(
            choice.velocities, columns, np.array([size or sizes[n] for n, size in enumerate(own)])
        )
    torques = rows.gather(choice.efforts, columns, effort_sizes(choice.efforts, sheet, units, scales, notes))

    check_not_zero(torques, positions, joints, notes)
    if scales is None:
        check_not_ur_currents(torques, choice.efforts, sheet, notes)
    for channel, size, values in zip(choice.positions, position_sizes, positions.T, strict=True):
        if size is None and units[str(channel.joint)] == "rad":
            _note_if_degrees(channel, values, notes)
    return JointRecording(times_s, positions, velocities, torques, (*source.notes, *notes))


def _about(channel: Channel, units: Mapping[str, str]) -> tuple[int, str, str, str]:
    return channel.index, channel.heading, channel.unit, units[str(channel.joint)]


def _check_columns(columns: Columns, choice: Choice, headings: list[str]) -> None:
    first = choice.positions[0].index
    if len(columns[first]) < 2:
        raise ValueError("it has fewer than two rows")
    for index, values in columns.items():
        if len(values) != len(columns[first]):
            raise ValueError(
                f"{headings[first]!r} has {len(columns[first]):,} rows, but {headings[index]!r} has {len(values):,}"
            )
    for family, quantity in ((choice.positions, "position"), (choice.efforts, "effort")):
        if empty := [str(each.joint) for each in family if not np.isfinite(columns[each.index]).any()]:
            raise ValueError(
                f"the {quantity} of {listed(empty)} is empty in every row, so it was not recorded"
            )


def _without_false_velocities(choice: Choice, columns: Columns, notes: list[str]) -> Choice:
    for position, velocity in zip(choice.positions, choice.velocities, strict=False):
        if doubt := _doubt(columns[position.index], columns[velocity.index], velocity):
            notes.append(f"The velocities are not used, since {velocity.heading!r} {doubt}.")
            for each in choice.velocities:
                del columns[each.index]
            return replace(choice, velocities=[])
    return choice


def _doubt(positions: NDArray[Any], velocities: NDArray[Any], channel: Channel) -> str:
    has_position, given = np.isfinite(positions), np.isfinite(velocities)
    if 2 * given.sum() < has_position.sum():
        return "is mostly empty"
    if not velocities[given].any() and np.ptp(positions[has_position]) > SMALLEST_MOTION:
        return "is zero while the joint moves"
    # "qd" means both "q dot" and "q desired".
    if channel.word == "qd" and not channel.qualifiers and (both := has_position & given).any():
        difference = np.abs(velocities[both] - positions[both]).mean()
        if difference < DESIRED_POSITION_SHARE * positions[both].std():
            return "is a desired position"
    return ""


def _note_if_degrees(channel: Channel, positions: Array, notes: list[str]) -> None:
    if np.ptp(positions) > 4 * np.pi and not any("degrees" in note for note in notes):
        notes.append(
            f"Column {channel.heading!r} has no unit and is taken as radians, though it spans more than two turns; "
            f"if it holds degrees, call it '{channel.heading} (deg)'."
        )
