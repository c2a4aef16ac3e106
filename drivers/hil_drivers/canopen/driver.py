"""The kinds of CANopen drive that a rig can name."""

import socket
from typing import Annotated

from pydantic import Field, PositiveFloat

from hil_drivers.canbus.drive import CanDriver
from hil_drivers.canbus.message import Traffic
from hil_drivers.canbus.settings import DrivePlan
from hil_drivers.canopen import commissioning
from hil_drivers.canopen.cyclic import CanopenDriver, SpoolDriver
from hil_drivers.canopen.profiles import pdo_traffic
from hil_drivers.canopen.settings import CanopenSettings
from hil_drivers.connection import Finding
from hil_drivers.joints import Joints


class CanopenDrive(CanopenSettings):
    def traffic(self, is_fd: bool) -> Traffic:
        return pdo_traffic(self, is_fd)

    def driver(self, joints: Joints, plan: DrivePlan) -> CanDriver:
        return CanopenDriver(joints, self, plan)

    def configure(self, wire: socket.socket, plan: DrivePlan) -> None:
        with commissioning.master_on(wire) as network:
            commissioning.configure(network, plan.joint, self, plan.traffic, plan.watchdog_s)

    def probe(self, wire: socket.socket, plan: DrivePlan) -> Finding:
        with commissioning.master_on(wire) as network:
            return Finding(plan.joint, *commissioning.describe(network, plan.joint, self))


class TorqueDrive(CanopenDrive):
    """The drive closes the force or current loop."""

    reports_torque: bool = True

    @property
    def measures_torque(self) -> bool:
        return self.reports_torque


class SpoolDrive(CanopenDrive):
    """The host closes the force loop around a proportional valve."""

    torque_quantity = "torque"
    spool_per_torque: PositiveFloat  # Opening, as a share of full, for each unit of torque error.
    integral_time_s: PositiveFloat = 0.1
    full_spool_speed: PositiveFloat  # The unloaded joint's speed with the valve wide open.
    overlap: Annotated[float, Field(ge=0, le=0.3)] = 0.0  # The share of spool travel that passes no oil.

    @property
    def takes_spool(self) -> bool:
        return True

    @property
    def measures_torque(self) -> bool:
        return True

    def driver(self, joints: Joints, plan: DrivePlan) -> CanDriver:
        return SpoolDriver(
            joints,
            self,
            plan,
            spool_per_torque=self.spool_per_torque,
            integral_time_s=self.integral_time_s,
            full_spool_speed=self.full_spool_speed,
            overlap=self.overlap,
        )
