"""A rig as the mock sees it: its own tables parsed, and a mock for each link and sensor."""

from collections.abc import Set
from dataclasses import dataclass

from hil.mock.settings import MockJointSettings, MockSettings
from hil.rig.schema import Joint, Rig, merged
from hil_drivers.messages import parse_table
from hil_drivers.mock.cylinder_sheet import CylinderSheet
from hil_drivers.mock.faults import Injected
from hil_drivers.mock.kinds import MOCK_LINKS, MOCK_SENSORS, ActuatorKind, MockPort

HOST_FAULTS = {
    Injected.PAYLOAD,
    Injected.DIVERGING_LEARNER,
    Injected.OVERRUN,
    Injected.FULL_DISK,
    Injected.KILL_HOST,
}
PRIORITY_BELOW_LOOP = 10


@dataclass(frozen=True)
class SimulatedJoint:
    joint: Joint
    settings: MockJointSettings
    is_hydraulic: bool
    encoder_step: float  # Of the position on the wire.
    cylinder: CylinderSheet | None = None


def joint_settings(joint: Joint) -> MockJointSettings:
    return parse_table(MockJointSettings, joint.mock, f"joints.{joint.name}.mock")


def as_built(joint: Joint) -> Joint:
    """The joint as the mock's devices have it, which its `mock` table may set apart from what the host believes."""
    settings = joint_settings(joint)
    changes: dict[str, object] = {}
    if settings.drive:
        table = merged(joint.drive.model_dump(exclude_unset=True), settings.drive)
        changes["drive"] = parse_table(type(joint.drive), table, f"joints.{joint.name}.mock.drive")
    if settings.holds_when_disabled is not None:
        changes["holds_when_disabled"] = settings.holds_when_disabled
    return joint.model_copy(update=changes)


def _simulated(joint: Joint, kind: ActuatorKind) -> SimulatedJoint:
    settings = joint_settings(joint)
    if kind.takes_spool and settings.actuator not in (None, "hydraulic"):
        raise ValueError(
            f"joints.{joint.name}: a spool drive needs a hydraulic actuator; remove mock.actuator"
        )
    is_hydraulic = kind.is_hydraulic if settings.actuator is None else settings.actuator == "hydraulic"
    return SimulatedJoint(joint, settings, is_hydraulic, kind.encoder_step, kind.cylinder)


class MockSetup:
    def __init__(self, rig: Rig) -> None:
        self.rig = rig = rig.model_copy(update={"joints": tuple(map(as_built, rig.joints))})
        self.settings = parse_table(MockSettings, rig.mock, "mock")
        self.links = {plan.name: MOCK_LINKS[plan.link.kind](plan) for plan in rig.plans()}
        self.sensors = {sensor.name: MOCK_SENSORS[sensor.kind](sensor) for sensor in rig.sensors}
        self.joints = [
            _simulated(each, self.links[each.drive.link].actuator(each.name)) for each in rig.joints
        ]

    @property
    def ports(self) -> list[MockPort]:
        return [*self.links.values(), *self.sensors.values()]

    @property
    def priority(self) -> int:
        return max(self.rig.loop.priority - PRIORITY_BELOW_LOOP, 0)

    @property
    def possible_faults(self) -> dict[str, Set[Injected]]:
        """By the name of the device that they can be injected into."""
        has_oil = any(each.is_hydraulic for each in self.joints)
        faults: dict[str, Set[Injected]] = {
            "host": HOST_FAULTS | {Injected.LOST_SUPPLY} if has_oil else HOST_FAULTS
        }
        for each in self.joints:
            own = self.links[each.joint.drive.link].joint_faults
            faults[each.joint.name] = own if each.is_hydraulic else own - {Injected.STUCK_VALVE}
        for link in self.links.values():
            faults |= link.part_faults()
        return faults | {port.name: port.faults for port in self.ports}
