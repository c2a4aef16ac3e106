"""How Python opens and configures a device for the loop."""

from abc import ABC, abstractmethod
from collections.abc import Collection
from contextlib import AbstractContextManager
from dataclasses import dataclass

from hil_drivers.device import Device


@dataclass(frozen=True)
class Finding:
    device: str
    healthy: bool
    message: str  # What was found and, if it is wrong, the cure.


class Connection(ABC):
    """One link: the native device that the loop runs, and its set-up. Making one touches no hardware."""

    name: str
    device: Device

    @abstractmethod
    def opened(self) -> AbstractContextManager[int]:
        """Open and configure the link, enabling nothing, and yield its non-blocking descriptor.

        It is entered again at a reset, so that a device that rebooted or was unplugged comes back.
        """

    def reconfigure(self, held_joints: Collection[str], *, loop_is_running: bool) -> None:  # noqa: B027
        """At a reset, configure the open link's other drives again, without letting go of these joints.

        A link that holds no joint is closed and opened again instead.
        """

    def is_active(self, joint: str, *, loop_is_running: bool) -> bool | None:
        """Ask a drive whether it follows commands, outside the cycle and changing nothing. None if it cannot be asked.

        `hil check` needs it for a drive that stops reporting when it loses the host.
        """
        return None

    def home(self, joint: str, *, search: bool) -> float:
        """Give an incremental encoder its zero: where the drive's search ends, or else where the joint is.

        The link is not open. Return the joint's position afterwards, and leave its drive disabled.
        """
        raise ValueError(f"joints.{joint}.drive: the drives of the link {self.name} have no homing")

    @abstractmethod
    def probe(self) -> list[Finding]:
        """Look at the link and its devices without enabling anything."""
