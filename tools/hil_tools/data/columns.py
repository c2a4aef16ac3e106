"""Decides which columns are inputs and which are outputs."""

import fnmatch
import re

import numpy as np

from hil.tables.clock import clocks
from hil.tables.table import Column

# The fields of a ROS message's header, the time of its arrival, and RTDE's measure of its own cycle.
BOOKKEEPING = re.compile(
    r"(.*[./_])?header[./_](seq|stamp.*|frame_id)|(.*[./])?time_from_start.*|rosbagTimestamp|actual_execution_time",
    re.IGNORECASE,
)
ROW_LABEL = re.compile(r"|index|idx|_?id|seq|row|sample|cycle|step|unnamed: 0", re.IGNORECASE)
INPUT = re.compile(r"(x|in|inputs?)[\s_]?\d*", re.IGNORECASE)
OUTPUT = re.compile(r"(y|out|outputs?|targets?)[\s_]?\d*", re.IGNORECASE)
TORQUE = re.compile(r"(tau|torques?|efforts?)([\s_]?\d+)?(\s*[(\[].*[)\]]|_nm)?", re.IGNORECASE)
LOGGED = re.compile(r"sample_(?!valid$)\w+(\..+)?")
LOGGED_OUTPUT = re.compile(r"sample_(torque|output)(\..+)?")
MIN_VELOCITY_CORRELATION = 0.5  # Midway between unrelated columns and a true derivative.


def choose_columns(
    columns: list[Column], inputs: str | None, outputs: str | None
) -> tuple[list[int], list[int]]:
    """Return the indices of the inputs and of the outputs. A side that is not named gets the rest."""
    signals = [index for index, column in enumerate(columns) if _is_signal(column)]
    usual_inputs, usual_outputs = _recognise(columns, signals)
    if inputs is None and outputs is None:
        if not usual_outputs:
            raise ValueError(
                f"cannot tell inputs from outputs; {_inventory(columns)}. "
                f"Name them, for example with --outputs {len(columns)}"
            )
        return usual_inputs, usual_outputs
    chosen_inputs = [] if inputs is None else _select(columns, inputs)
    chosen_outputs = [] if outputs is None else _select(columns, outputs)
    if both := sorted(set(chosen_inputs) & set(chosen_outputs)):
        raise ValueError(f"{summarise([columns[index].name for index in both])}: both input and output")
    # A torque that was not asked for must not become an input for the others.
    if not chosen_inputs and set(chosen_outputs) <= set(usual_outputs):
        return usual_inputs, chosen_outputs
    if not chosen_outputs and set(chosen_inputs) <= set(usual_inputs):
        return chosen_inputs, usual_outputs
    taken = {*chosen_inputs, *chosen_outputs}
    n_rows = len(columns[min(taken)].values)
    rest = [index for index in signals if index not in taken and len(columns[index].values) == n_rows]
    if not rest and not (chosen_inputs and chosen_outputs):
        raise ValueError(f"no column is left for the {'outputs' if chosen_inputs else 'inputs'}")
    return chosen_inputs or rest, chosen_outputs or rest


def _is_signal(column: Column) -> bool:
    """False for time, row numbers and text, which are used only when asked for."""
    name = column.name.rpartition("/")[2] if column.array else column.name
    is_label = clocks([name]) or BOOKKEEPING.fullmatch(column.name) or ROW_LABEL.fullmatch(name)
    return not is_label and bool(np.isfinite(column.values).any())


def summarise(names: list[str], max_characters: int = 90) -> str:
    shown = [name if name.isprintable() and name else repr(name) for name in names]
    whole = ", ".join(shown)
    return (
        whole
        if len(whole) <= max_characters or len(shown) <= 4
        else ", ".join([*shown[:2], "...", shown[-1]])
    )


def _select(columns: list[Column], selection: str) -> list[int]:
    items = [item.strip() for item in selection.split(",") if item.strip()]
    if not items:
        raise ValueError("the list of columns is empty")
    return list(dict.fromkeys(index for item in items for index in _match(columns, item)))


def _match(columns: list[Column], item: str) -> list[int]:
    for fold in (str, str.casefold):
        if found := [
            i for i, each in enumerate(columns) if fold(item) in (fold(each.name), fold(each.array))
        ]:
            if len({columns[index].array or index for index in found}) > 1:
                numbers = " and ".join(str(index + 1) for index in found)
                raise ValueError(f"{item!r} is the name of columns {numbers}; choose by number")
            return found
    if item.isdecimal():
        if not 1 <= int(item) <= len(columns):
            raise ValueError(f"there is no column {item}: they are numbered 1 to {len(columns)}")
        return [int(item) - 1]
    if ends := re.fullmatch(r"(\d+)\s*-\s*(\d+)", item) or re.fullmatch(r"(.+?)\s*\.\.\s*(.+)", item):
        first, last = _match(columns, ends[1])[0], _match(columns, ends[2])[-1]
        if first > last:
            raise ValueError(f"the range {item!r} runs backwards")
        return list(range(first, last + 1))
    if re.fullmatch(r"\d*:\d*", item):
        raise ValueError(f"{item!r} differs in Python and MATLAB; write the first 21 columns as 1-21")
    if found := [i for i, column in enumerate(columns) if fnmatch.fnmatch(column.name.lower(), item.lower())]:
        return found
    raise ValueError(f"no column matches {item!r}; {_inventory(columns)}")


def _inventory(columns: list[Column]) -> str:
    return f"its {len(columns)} columns are {summarise([column.name for column in columns], 400)}"


def _recognise(columns: list[Column], signals: list[int]) -> tuple[list[int], list[int]]:
    def named(pattern: re.Pattern[str]) -> list[int]:
        return [index for index in signals if pattern.fullmatch(columns[index].name)]

    if named(LOGGED) == signals and 0 < len(logged := named(LOGGED_OUTPUT)) < len(signals):
        return [index for index in signals if index not in logged], logged
    inputs, outputs, torques = named(INPUT), named(OUTPUT), named(TORQUE)
    are_arrays = all(columns[index].array for index in signals)
    if inputs and outputs and (are_arrays or len(inputs) + len(outputs) == len(signals)):
        return inputs, outputs
    if 0 < len(torques) < len(signals):
        return [index for index in signals if index not in torques], torques
    if _is_inverse_dynamics([columns[index] for index in signals]):
        n_inputs = len(signals) * 3 // 4
        return signals[:n_inputs], signals[n_inputs:]
    return [], []


def _is_inverse_dynamics(signals: list[Column]) -> bool:
    """Whether these are four equal groups, of which the second is the derivative of the first."""
    n_joints, remainder = divmod(len(signals), 4)
    lengths = {len(column.values) for column in signals}
    if remainder or len(lengths) != 1 or min(lengths) < 10:
        return False
    correlations = []
    for position, velocity in zip(signals[:n_joints], signals[n_joints : 2 * n_joints], strict=True):
        with np.errstate(all="ignore"):
            # Signs, so that a jump between two segments of the recording does not drown the rest.
            pairs = np.sign([np.gradient(position.values.astype(float)), velocity.values])
            correlations.append(np.nan_to_num(np.corrcoef(np.nan_to_num(pairs))[0, 1]))
    return bool(np.median(correlations) > MIN_VELOCITY_CORRELATION)
