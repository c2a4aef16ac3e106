from hil_drivers.mock.actuator cimport Actuator
from hil_drivers.mock.faults cimport Faults
from hil_drivers.mock.plant cimport Plant


# The position loop of a drive that has one.
cdef struct Servo:
    bint is_on  # The drive was last given a position, and has been powered since.
    double target  # The last position that it was given,
    double given_at_s
    double setpoint  # and the way there, which takes as long as that position took to come.
    double speed
    double integral
    double wind_up  # By how much a geared motor has lately been ahead of its joint.


# One joint as any mock drive meets it, with the faults of its encoder and actuator.
cdef class MockJoint:
    cdef Plant plant  # Keeps the actuator alive.
    cdef Actuator* actuator  # The drive sets its is_powered.
    cdef Faults faults
    cdef double position, torque  # As last sampled.
    cdef double lowest, highest  # Where an obstacle stops it.
    cdef Servo servo
    cdef double torque_limit  # Of the servo. The stall torque, unless the drive sets less.

    cdef void step(self, double now_s) noexcept nogil  # After every step of the physics.
    cdef double obstacle_torque(self, double now_s) noexcept nogil
    cdef void command(self, double setpoint, double now_s) noexcept nogil
    cdef void command_position(self, double position, double now_s) noexcept nogil  # In every cycle, as sampled.
    cdef void run_servo(self, double now_s) noexcept nogil
    cdef double encoder_error(self, double now_s) noexcept nogil
    cdef bint has_watchdog(self, double now_s) noexcept nogil  # A drive asks before it stops for the host's silence.
    cdef void sample(self, double now_s, double ago_s) noexcept nogil
