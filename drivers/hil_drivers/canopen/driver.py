"""What every kind of CANopen drive shares: one set-up, which `hil doctor` runs dry."""

import socket
from abc import abstractmethod
from contextlib import AbstractContextManager

from hil_drivers.canbus.message import Message
from hil_drivers.canbus.settings import DrivePlan
from hil_drivers.canopen.eds import read_eds
from hil_drivers.canopen.node import Node, talking_to
from hil_drivers.canopen.settings import CanopenSettings
from hil_drivers.canopen.traffic import host_heartbeat
from hil_drivers.connection import Finding

HIGHEST_HOST_NODE = 126  # Many devices leave the factory as node 127.


class CanopenDrive(CanopenSettings):
    @abstractmethod
    def commission(self, node: Node, plan: DrivePlan) -> object:
        """The steps of commissioning.py, with the profile's own among them. Raises Refusal."""

    def host_number(self, plan: DrivePlan) -> int:
        """The node number in the host's heartbeat. By default it is the same for all drives of a link."""
        numbers = [self.host_node] if self.host_node else range(HIGHEST_HOST_NODE, 0, -1)
        for number in numbers:
            if host_heartbeat(number).can_id not in plan.link_ids:
                return number
        raise ValueError(f"joints.{plan.joint}.drive.host_node: choose a number that no node of its link has")

    def keep_alive(self, plan: DrivePlan) -> Message:
        return host_heartbeat(self.host_number(plan))

    def talking(self, wire: socket.socket, plan: DrivePlan, *, is_dry: bool) -> AbstractContextManager[Node]:
        eds = read_eds(self.eds, self.node) if self.eds else None
        return talking_to(wire, plan.joint, self.link, self.node, eds, is_dry=is_dry)

    def configure(self, wire: socket.socket, plan: DrivePlan) -> None:
        with self.talking(wire, plan, is_dry=False) as node:
            self.commission(node, plan)

    def probe(self, wire: socket.socket, plan: DrivePlan) -> Finding:
        with self.talking(wire, plan, is_dry=True) as node:
            self.commission(node, plan)
        if self.eds is None:
            node.notes.append("without the key eds, only set-up can tell which objects are read-only")
        if plan.traffic.command.is_fd:
            node.notes.append("its PDOs will be CAN FD frames, which a classic CANopen node destroys")
        return Finding(plan.joint, True, "; ".join(node.notes))
