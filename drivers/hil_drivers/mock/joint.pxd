from hil_drivers.mock.actuator cimport Actuator
from hil_drivers.mock.faults cimport Faults
from hil_drivers.mock.plant cimport Plant


# One joint as any mock drive meets it, with the faults of its encoder and actuator.
cdef class MockJoint:
    cdef Plant plant  # Keeps the actuator alive.
    cdef Actuator* actuator  # The drive sets its is_powered.
    cdef Faults faults
    cdef double position, torque  # As last sampled.
    cdef double lowest, highest  # Where an obstacle stops it.

    cdef void step(self, double now_s) noexcept nogil  # After every step of the physics.
    cdef double obstacle_torque(self, double now_s) noexcept nogil
    cdef void command(self, double setpoint, double now_s) noexcept nogil
    cdef void sample(self, double now_s, double ago_s) noexcept nogil
