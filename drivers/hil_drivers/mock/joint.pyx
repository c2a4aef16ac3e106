"""A joint's sensors and actuator, for mock drives of any protocol."""

from libc.math cimport INFINITY, fabs, isnan

from hil_drivers.cycle cimport clamp
from hil_drivers.mock.actuator cimport read_encoder, read_torque
from hil_drivers.mock.faults cimport (
    ENCODER_FREEZE, ENCODER_JUMP, ENCODER_WRAP, OBSTACLE, PUSH, REVERSED_TORQUE, STUCK_VALVE,
)

from hil_drivers.mock.faults import Injected

JOINT_FAULTS = frozenset(
    map(Injected, (ENCODER_FREEZE, ENCODER_JUMP, ENCODER_WRAP, OBSTACLE, PUSH, REVERSED_TORQUE, STUCK_VALVE))
)

cdef double PUSH_SHARE = 0.1  # Of the stall torque, where a push has no amount: a firm one, which a joint can bear.


cdef inline double polarity(Faults faults, double now_s) noexcept nogil:
    """A reversed drive also reports its torque reversed, so that only the motion gives it away."""
    return -1 if faults.is_on(REVERSED_TORQUE, now_s) else 1


cdef class MockJoint:
    def __init__(self, Plant plant not None, str name, faults):
        self.plant, self.faults = plant, faults
        self.actuator = &plant.actuators[<int>plant.joint_names.index(name)]

    cdef void step(self, double now_s) noexcept nogil:
        cdef double push
        self.actuator.is_stuck = self.faults.is_on(STUCK_VALVE, now_s)
        if self.actuator.is_stuck:
            self.actuator.spool = self.faults.amount(STUCK_VALVE)
        self.actuator.external = self.obstacle_torque(now_s) if self.faults.is_on(OBSTACLE, now_s) else 0
        if self.faults.is_on(PUSH, now_s):
            push = self.faults.amount(PUSH)
            self.actuator.external += PUSH_SHARE * self.actuator.design.stall_torque if isnan(push) else push

    cdef double obstacle_torque(self, double now_s) noexcept nogil:
        """A stop as stiff as can be simulated, on the side that the joint was moving to. At rest, on both."""
        cdef const Actuator* actuator = self.actuator
        cdef bint is_at_rest = fabs(actuator.velocity) < actuator.design.stribeck_speed
        if self.faults.fires(OBSTACLE, now_s):
            self.lowest = actuator.position if is_at_rest or actuator.velocity < 0 else -INFINITY
            self.highest = actuator.position if is_at_rest or actuator.velocity > 0 else INFINITY
        cdef double depth = actuator.position - clamp(actuator.position, self.lowest, self.highest)
        cdef double torque = (
            -actuator.design.bristle_stiffness * depth - actuator.design.bristle_damping * actuator.velocity
        )
        return torque if torque * depth < 0 else 0  # It can only push.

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
