"""What the check found."""

from dataclasses import dataclass
from typing import Literal

Aspect = Literal["identity", "sign", "scale", "delay", "holding", "watchdog"]
Status = Literal["ok", "wrong", "not verified"]
ASPECTS: tuple[Aspect, ...] = ("identity", "sign", "scale", "delay", "holding", "watchdog")


@dataclass(frozen=True)
class Verdict:
    status: Status
    detail: str  # What was seen, or why nothing was.


@dataclass(frozen=True)
class Mistake:
    """Something that must be mended before the robot runs.

    Attributes
    ----------
    name : str
        Such as "torque_sign". docs/first-contact.md lists them.
    joints : tuple of str
    cause, cure : str
        What was seen, and what to do about it.
    alternatives : tuple of str
        The names of other mistakes that would explain it about as well. The cure covers them too.
    """

    name: str
    joints: tuple[str, ...]
    cause: str
    cure: str
    alternatives: tuple[str, ...] = ()

    def __str__(self) -> str:
        names = " or ".join((self.name, *self.alternatives))
        return f"{names} ({', '.join(self.joints)}): {self.cause}. {self.cure}"


@dataclass(frozen=True)
class CheckReport:
    """The result of `hil.check_rig`.

    Attributes
    ----------
    findings : list of Mistake
    joints : dict
        For each joint that was to be checked, a Verdict on each of identity, sign, scale, delay, holding and watchdog.
    travel : dict
        How far each joint's reading got from where it began, in rad or m.
    passed : bool
        Whether there is no finding. Some verdicts may still be "not verified".
    """

    findings: list[Mistake]
    joints: dict[str, dict[Aspect, Verdict]]
    travel: dict[str, float]

    @property
    def passed(self) -> bool:
        return not self.findings
