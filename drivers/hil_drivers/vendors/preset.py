"""What the presets share: their keys, and the way from a drive's numbers to a joint's."""

import math
import re
from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import ClassVar

from pydantic import AfterValidator

from hil_drivers.canbus.message import Field, Quantity
from hil_drivers.dbc.drive import ProtocolDrive
from hil_drivers.links import DriveGuess
from hil_drivers.settings import Scale

SLIDE_RAD = 10  # A slide's drive is guessed to turn this far at most, which every preset's frames reach,
SLIDE_RAD_PER_M = 100  # on a pinion with a radius of 10 mm or more.


class Preset(ProtocolDrive):
    gear_ratio: Scale = (
        1.0  # What the drive reports, in rad, for each rad or m of the joint. Negative reverses it.
    )

    # For guesses:
    torque_ranges: ClassVar[Mapping[str, float]] = {"": math.inf}  # By model, if there are several.
    # They all have a 14-bit encoder or frames about as fine.
    shaft_step_rad: ClassVar[float] = 2 * math.pi / 2**14
    usual_keys: ClassVar[Mapping[str, float]] = {}
    usual_link_keys: ClassVar[Mapping[str, float]] = {}

    @classmethod
    def guess(cls, position_limits: tuple[float, float], torque_limit: float, is_slide: bool) -> DriveGuess:
        """The weakest model that is strong enough, or else the strongest behind a gear."""
        ratio = min(SLIDE_RAD / max(map(abs, position_limits)), SLIDE_RAD_PER_M) if is_slide else 1
        ratio = math.ceil(10 * max(ratio, torque_limit / max(cls.torque_ranges.values()))) / 10
        _, model = min(
            (most, model) for model, most in cls.torque_ranges.items() if most * ratio >= torque_limit - 1e-9
        )
        keys: dict[str, str | float] = {"model": model} if model else {}
        return DriveGuess(
            {**keys, "gear_ratio": ratio, **cls.usual_keys}, cls.shaft_step_rad / ratio, cls.usual_link_keys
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
