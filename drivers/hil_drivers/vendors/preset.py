"""What the presets share: their keys, and the way from a drive's numbers to a joint's."""

import re
from collections.abc import Collection
from dataclasses import replace

from pydantic import AfterValidator

from hil_drivers.canbus.message import Field, Quantity
from hil_drivers.dbc.drive import ProtocolDrive
from hil_drivers.settings import Scale


class Preset(ProtocolDrive):
    gear_ratio: Scale = (
        1.0  # What the drive reports, in rad, for each rad or m of the joint. Negative reverses it.
    )

    @property
    def measures_torque(self) -> bool:
        return True

    def in_joint_units(self, field: Field) -> Field:
        """For a position in rad, or a torque in N·m, at the drive's own shaft."""
        is_position = field.quantity == "position"
        factor, shift = (1 / self.gear_ratio, self.position_offset) if is_position else (self.gear_ratio, 0)
        return replace(field, scale=field.scale * factor, offset=field.offset * factor + shift)


def spanning(quantity: Quantity, first_bit: int, width: int, reach: float) -> Field:
    """A big-endian code that runs from −reach to reach. Bits are counted from the top of the first byte."""
    return Field(
        quantity, first_bit ^ 7, width, big_endian=True, scale=2 * reach / (2**width - 1), offset=-reach
    )


def float_at(quantity: Quantity, byte: int, scale: float = 1.0) -> Field:
    return Field(quantity, 8 * byte, 32, is_float=True, scale=scale)


def model_among(models: Collection[str], otherwise: str = "") -> AfterValidator:
    """Takes a model's name in either letter case, and with or without its hyphens."""

    def bare(name: str) -> str:
        return re.sub(r"[\s_-]", "", name.upper())

    def known(name: str) -> str:
        if (found := {bare(model): model for model in models}.get(bare(name))) is None:
            raise ValueError(f"must be one of {', '.join(models)}, not {name!r:.40}{otherwise}")
        return found

    return AfterValidator(known)
