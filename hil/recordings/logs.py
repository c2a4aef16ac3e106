"""Our own logs and their exports: the position in each cycle, and the torque that was then commanded."""

import re
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

import numpy as np

from hil.log import chunks
from hil.log.format import NAME_IN_FOLDER
from hil.log.reader import Log
from hil.recordings.source import Columns, Source
from hil.tables.sheet import bare_sheet
from hil.tables.table import check_size
from hil_drivers.cycle import Mode

# The loop's velocity is left out: it lags by velocity_age_s, which a velocity found afterwards does not.
SIGNALS = ("time_s", "mode", "position", "torque_applied")
YIELDING = "expecting_contact"  # 1 while a person may be pushing the robot. Earlier logs lack it.
_OF_A_JOINT = re.compile(r"(?P<signal>position|torque_applied)[./](?P<joint>.+)")


def is_log(path: Path) -> bool:
    if path.is_dir():
        return (path / NAME_IN_FOLDER).exists()
    with path.open("rb") as file:
        try:
            return bool(chunks.read_metadata(file))
        except ValueError:
            return False


def source_of_log(path: Path, units: Mapping[str, str]) -> Source:
    log = Log(path)
    signals = [log.signals[name] for name in (*SIGNALS, YIELDING) if name != YIELDING or name in log.signals]
    position = log.signals["position"]
    for joint, unit in zip(position.labels, position.units, strict=True):
        if units.get(joint, unit) != unit:
            raise ValueError(
                f"it has the position of {joint} in {unit}, and the robot has it in {units[joint]}"
            )
    places = [signal.start + element for signal in signals for element in range(len(signal.units))]

    def read(clocks: list[int], others: list[int]) -> Columns:
        check_size(log.n_cycles * len(clocks + others))
        columns, start = {index: np.empty(log.n_cycles) for index in clocks + others}, 0
        for block in log.blocks():
            for index, values in columns.items():
                values[start : start + block.n_cycles] = block.table[:, places[index]]
            start += block.n_cycles
        return columns

    notes = ["The log was cut off, and is read as far as it goes."] if log.condition == "cut off" else []
    return Source(
        bare_sheet([name for signal in signals for name in signal.element_names]), read, notes=notes
    )


def holds_cycles(headings: list[str]) -> bool:
    return "time_s" in headings and any(
        each.startswith(("torque_applied.", "torque_applied/")) for each in headings
    )


def running_cycles(source: Source) -> Source:
    """Only the time, the positions and the commands, and only while the robot ran untouched."""
    original = source.sheet.headings
    matches = [_OF_A_JOINT.fullmatch(each) for each in original]
    joints = [match["joint"] for match in matches if match and match["signal"] == "position"]
    if "mode" not in original or not joints:
        raise ValueError(
            f"it lacks some of a log's signals; export them with --signals {','.join(SIGNALS[1:])}"
        )
    headings = [
        f"{match['signal'].removesuffix('_applied')}/{match['joint']}" if match else each * (each == "time_s")
        for each, match in zip(original, matches, strict=True)
    ]

    def read(clocks: list[int], others: list[int]) -> Columns:
        flags = [original.index(name) for name in ("mode", YIELDING) if name in original]
        columns = source.read(clocks, [*others, *flags])
        mode, *yielding = (columns.pop(index) for index in flags)
        is_running = (mode == Mode.RUNNING) & ~np.any(yielding, axis=0)
        if not is_running.any():
            raise ValueError("the robot did not run in any of its cycles")
        for index in others:
            if original[index].startswith("torque_applied") and not columns[index][is_running].any():
                raise ValueError(
                    f"{original[index]} is always zero, as where a drive takes positions and no torques"
                )
        source.notes.append(
            f"The torque is the command, in the {is_running.sum():,} of {len(is_running):,} cycles "
            "in which the robot ran."
        )
        return {index: columns.pop(index)[is_running] for index in list(columns)}

    return Source(replace(source.sheet, headings=headings), read, joints, source.notes)
