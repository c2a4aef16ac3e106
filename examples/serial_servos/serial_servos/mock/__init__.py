"""The servos' side of the line. Only the mock back end imports it."""

from hil_drivers.mock.faults import Injected
from hil_drivers.mock.joint import JOINT_FAULTS
from hil_drivers.mock.kinds import ActuatorKind, MockContext, MockLink
from serial_servos.mock.servos import MockLine, MockServo


class MockServoLine(MockLink):
    faults = frozenset({Injected.UNPLUGGED_PORT, Injected.BABBLING_PORT})
    joint_faults = JOINT_FAULTS | {Injected.SILENT_NODE}

    def actuator(self, joint: str) -> ActuatorKind:
        return ActuatorKind(encoder_step=abs(self.plan.joints[joint].drive.position_scale))

    def build(self, context: MockContext) -> MockLine:
        port = self.serial_port(self.plan.link, context.resources)
        servos = [MockServo(context.joint(name), joint.drive) for name, joint in self.plan.joints.items()]
        return MockLine(port, context.faults_of(self.name), context.rng, self.plan.link.byte_s, servos)
