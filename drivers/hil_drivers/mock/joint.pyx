"""A joint's sensors and actuator, for mock drives of any protocol."""

from hil_drivers.mock.actuator cimport read_encoder, read_torque
from hil_drivers.mock.faults cimport ENCODER_FREEZE, ENCODER_JUMP, ENCODER_WRAP, REVERSED_TORQUE, STUCK_VALVE

from hil_drivers.mock.faults import Injected

JOINT_FAULTS = frozenset(map(Injected, (ENCODER_FREEZE, ENCODER_JUMP, ENCODER_WRAP, REVERSED_TORQUE, STUCK_VALVE)))


cdef inline double polarity(Faults faults, double now_s) noexcept nogil:
    """A reversed drive also reports its torque reversed, so that only the motion gives it away."""
    return -1 if faults.is_on(REVERSED_TORQUE, now_s) else 1


cdef class MockJoint:
    def __init__(self, Plant plant not None, str name, faults):
        self.plant, self.faults = plant, faults
        self.actuator = &plant.actuators[<int>plant.joint_names.index(name)]

    cdef void step(self, double now_s) noexcept nogil:
        self.actuator.is_stuck = self.faults.is_on(STUCK_VALVE, now_s)
        if self.actuator.is_stuck:
            self.actuator.spool = self.faults.amount(STUCK_VALVE)

    cdef void command(self, double setpoint, double now_s) noexcept nogil:
        self.actuator.setpoint = polarity(self.faults, now_s) * setpoint

    cdef void sample(self, double now_s, double ago_s) noexcept nogil:
        self.torque = polarity(self.faults, now_s) * read_torque(self.actuator)
        if self.faults.is_on(ENCODER_FREEZE, now_s):
            return
        self.position = read_encoder(self.actuator, ago_s)
        if self.faults.is_on(ENCODER_JUMP, now_s):
            self.position += self.faults.amount(ENCODER_JUMP)
        if self.faults.is_on(ENCODER_WRAP, now_s):
            self.position -= self.faults.amount(ENCODER_WRAP)
