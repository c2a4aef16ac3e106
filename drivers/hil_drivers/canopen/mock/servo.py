"""The mock of the CiA 402 profiles."""

from contextlib import suppress
from pathlib import Path

from hil_drivers.canbus.mock import MockProfile
from hil_drivers.canopen import cia402, scales
from hil_drivers.canopen.mock.dictionary import Dictionary, described
from hil_drivers.canopen.mock.servo_node import MotionDrive, stall_torque
from hil_drivers.canopen.node import Refusal
from hil_drivers.canopen.objects import Address
from hil_drivers.canopen.servo_settings import ServoSettings
from hil_drivers.mock.joint import MockJoint
from hil_drivers.mock.kinds import ActuatorKind

OWN_EDS = Path(__file__).with_name("servo.eds")
INCREMENTS_PER_TURN = 2**17  # A common servo motor's, for a file that knows of no encoder.


class MockCia402(MockProfile):
    """The rig's scales are the mock's truth. Where it leaves one to the drive, the file's objects are."""

    drive: ServoSettings

    def _dictionary(self, rated_torque_nm: float = 0) -> Dictionary:
        """A maker's file has no motor in it, so one is entered where the rig relies on that."""
        drive = self.drive
        eds = described(drive.eds, OWN_EDS, drive.node, (*drive.objects.values(), *drive.sdo))
        maker = scales.maker_of(Dictionary(eds, drive.node, self.is_fd, 402).read)
        stored: dict[Address, float] = {}
        if drive.position_scale is None:
            stored[maker.increments_per_turn or (cia402.ENCODER_RESOLUTION, 1)] = INCREMENTS_PER_TURN
        if drive.torque_scale is None and drive.gear_ratio:
            stored[cia402.RATED_TORQUE] = round(
                rated_torque_nm / abs(drive.gear_ratio) / maker.rated_torque_unit_nm
            )
        return Dictionary(eds, drive.node, self.is_fd, 402, stored)

    def _position_scale(self) -> float:
        with suppress(Refusal):  # Set-up will say so.
            return self.drive.position_scale or scales.position_scale(self._dictionary().read, self.drive, [])
        return 1 / INCREMENTS_PER_TURN

    def actuator(self) -> ActuatorKind:
        return ActuatorKind(abs(self._position_scale()))

    def build(self, joint: MockJoint) -> MotionDrive:
        dictionary, torque_scale = self._dictionary(stall_torque(joint)), self.drive.torque_scale
        with suppress(Refusal):
            torque_scale = torque_scale or scales.torque_scale(dictionary.read, self.drive, [])
        return MotionDrive(
            joint, dictionary, self.drive, self._position_scale(), torque_scale or stall_torque(joint) / 1000
        )
