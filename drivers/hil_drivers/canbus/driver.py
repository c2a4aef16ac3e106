"""The kind of link that a rig names with kind = "can"."""

import socket
from collections.abc import Mapping
from contextlib import AbstractContextManager
from dataclasses import dataclass
from functools import partial

from hil_drivers.canbus.connection import CanConnection
from hil_drivers.canbus.plan import BusPlan
from hil_drivers.canbus.settings import BusSettings
from hil_drivers.canbus.transport import open_link
from hil_drivers.joints import Joints
from hil_drivers.links import DrivenJoint


class CanLink(BusSettings):
    def plan(self, name: str, joints: Mapping[str, DrivenJoint], rate_hz: float) -> "CanPlan":
        return CanPlan(name, self, joints, rate_hz)

    def open_wire(self, name: str) -> AbstractContextManager[socket.socket]:
        return open_link(name, self)


@dataclass(frozen=True)
class CanPlan(BusPlan):
    link: CanLink

    def connect(self, joints: Joints, *, timeout_s: float, watchdog_s: float) -> CanConnection:
        open_wire = partial(self.link.open_wire, self.name)
        return CanConnection(self, joints, open_wire, timeout_s=timeout_s, watchdog_s=watchdog_s)
