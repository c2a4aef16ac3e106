"""A joint's sensors and actuator, for mock drives of any protocol."""

from libc.math cimport INFINITY, fabs, fmax, isnan

from hil_drivers.cycle cimport clamp
from hil_drivers.mock.actuator cimport Design, read_encoder, read_torque
from hil_drivers.mock.faults cimport (
    DEAD_WATCHDOG, ENCODER_FREEZE, ENCODER_JUMP, ENCODER_WRAP, OBSTACLE, PUSH, REVERSED_TORQUE, STUCK_VALVE,
)

from hil_drivers.mock.faults import Injected

JOINT_FAULTS = frozenset(map(
    Injected, (DEAD_WATCHDOG, ENCODER_FREEZE, ENCODER_JUMP, ENCODER_WRAP, OBSTACLE, PUSH, REVERSED_TORQUE, STUCK_VALVE)
))

cdef double PUSH_SHARE = 0.1  # Of the stall torque, where a push has no amount: a firm one, which a joint can bear.
# The servo is tuned by the usual rules for a cascade, on the least inertia that its motor meets.
cdef double VELOCITY_LOOP_RAD = 0.6  # Its bandwidth times the torque's lag, which leaves a phase margin of 55°.
cdef double POSITION_LOOP_SHARE = 0.2  # Of the velocity loop's bandwidth.
cdef double INTEGRAL_SHARE = 0.015  # Of the same. The loop stays stable up to the inverse of this times the inertia.
# A geared servo runs on its motor's encoder, and follows the joint's this slowly, or it would excite the gear.
cdef double WIND_UP_LAG_S = 0.5


cdef inline double polarity(Faults faults, double now_s) noexcept nogil:
    """A reversed drive also reports its torque reversed, so that only the motion gives it away."""
    return -1 if faults.is_on(REVERSED_TORQUE, now_s) else 1


cdef class MockJoint:
    def __init__(self, Plant plant not None, str name, faults):
        self.plant, self.faults = plant, faults
        self.actuator = &plant.actuators[<int>plant.joint_names.index(name)]
        self.torque_limit = self.actuator.design.stall_torque

    cdef void step(self, double now_s) noexcept nogil:
        cdef double push
        self.actuator.is_stuck = self.faults.is_on(STUCK_VALVE, now_s)
        if self.actuator.is_stuck:
            self.actuator.spool = self.faults.amount(STUCK_VALVE)
        self.actuator.external = self.obstacle_torque(now_s) if self.faults.is_on(OBSTACLE, now_s) else 0
        if self.faults.is_on(PUSH, now_s):
            push = self.faults.amount(PUSH)
            self.actuator.external += PUSH_SHARE * self.actuator.design.stall_torque if isnan(push) else push
        if self.servo.is_on:
            self.run_servo(now_s)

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
        self.servo.is_on = False
        self.actuator.setpoint = polarity(self.faults, now_s) * setpoint

    cdef void command_position(self, double position, double now_s) noexcept nogil:
        cdef Servo* servo = &self.servo
        if not servo.is_on:  # It starts from the torque that there is: none, unless oil carries the load.
            servo.setpoint, servo.integral = position, polarity(self.faults, now_s) * self.actuator.torque
            servo.wind_up = self.actuator.gear.position - self.actuator.position
        servo.speed = (position - servo.setpoint) / fmax(now_s - servo.given_at_s, self.plant.step_s)
        servo.is_on, servo.target, servo.given_at_s = self.actuator.is_powered, position, now_s

    cdef void run_servo(self, double now_s) noexcept nogil:
        """A PID loop, with the setpoint's speed fed forward."""
        cdef Servo* servo = &self.servo
        cdef const Design* design = &self.actuator.design
        cdef double step_s = self.plant.step_s, reach = fabs(servo.speed) * step_s
        if not self.actuator.is_powered:
            servo.is_on, self.actuator.setpoint = False, 0
            return
        cdef double advance = clamp(servo.target - servo.setpoint, -reach, reach)
        servo.setpoint += advance

        cdef double lag_s = design.current_lag_s, velocity = self.actuator.velocity, twist
        cdef double inertia = design.bristle_damping * design.bristle_damping / design.bristle_stiffness
        if design.is_hydraulic:
            lag_s = design.valve_lag_s + 1 / design.force_bandwidth_rad_s
        cdef double bandwidth = VELOCITY_LOOP_RAD / (lag_s + step_s), position_gain = POSITION_LOOP_SHARE * bandwidth

        cdef double position = self.actuator.position - design.encoder_offset + self.encoder_error(now_s)
        if self.faults.is_on(ENCODER_FREEZE, now_s):
            position = self.position
        if design.is_geared:
            twist = self.actuator.gear.position - self.actuator.position
            servo.wind_up += (twist - servo.wind_up) * step_s / WIND_UP_LAG_S
            position += twist - servo.wind_up
            inertia, velocity = design.gear.rotor_inertia, self.actuator.gear.velocity
        cdef double spring = inertia * bandwidth * position_gain * (servo.setpoint - position)
        cdef double torque = spring + servo.integral + inertia * bandwidth * (advance / step_s - velocity)
        if fabs(torque) < self.torque_limit:
            servo.integral += spring * INTEGRAL_SHARE * bandwidth * step_s
        self.actuator.setpoint = polarity(self.faults, now_s) * clamp(torque, -self.torque_limit, self.torque_limit)

    cdef double encoder_error(self, double now_s) noexcept nogil:
        return self.faults.amount(ENCODER_JUMP) if self.faults.is_on(ENCODER_JUMP, now_s) else 0

    cdef bint has_watchdog(self, double now_s) noexcept nogil:
        return not self.faults.is_on(DEAD_WATCHDOG, now_s)

    cdef void sample(self, double now_s, double ago_s) noexcept nogil:
        self.torque = polarity(self.faults, now_s) * read_torque(self.actuator)
        if self.faults.is_on(ENCODER_FREEZE, now_s):
            return
        self.position = read_encoder(self.actuator, ago_s) + self.encoder_error(now_s)
        if self.faults.is_on(ENCODER_WRAP, now_s):
            self.position -= self.faults.amount(ENCODER_WRAP)
