"""Holds the joints of a stopped robot that would otherwise fall, and gives up a hold that does not work."""

from cpython.mem cimport PyMem_Calloc, PyMem_Free
from libc.math cimport fabs, fmax

from hil.core.checks cimport finite_or_zero, persists
from hil_drivers.cycle cimport CONTACT, ENCODER_FROZEN, NO_FAULT, OSCILLATION, RUNAWAY, Fault, latch

cdef double LOWERING_S = 2.0  # Shorter lets a joint fall faster, and longer keeps an ending program waiting.
# The load is a mean of the command. Shorter takes in the torque that accelerated the joint, and longer lags its pose.
cdef double LOAD_LAG_S = 0.5
cdef double HELD_SWING = 0.05  # Of the speed limit: a hold may buzz this much, which is better than a fall.
cdef double FAR_FROM_HOLD = 0.1  # Of the range: a hold that works has pulled the joint back from there in time.
cdef double HOLD_TIMEOUT_S = 0.2  # Braking from the speed limit takes half as long.


cdef class Holds:
    """Each is a PD controller about the joint's last position, with its recent load fed forward.

    A drive that takes positions is sent that position instead.
    """

    def __init__(self, Monitor monitor not None):
        """The gains that the joints have now are the rig's, and are the ones that it holds them with."""
        self.joints, self.limits, self.monitor = monitor.estimator.joints, monitor.estimator.limits, monitor
        self.holds = <Hold*>PyMem_Calloc(self.joints.count + 1, sizeof(Hold))
        if self.holds == NULL:
            raise MemoryError
        self.rig_kp, self.rig_kd = self.joints.signals.view("kp").copy(), self.joints.signals.view("kd").copy()
        self.support = 1

    def __dealloc__(self):
        PyMem_Free(self.holds)

    cdef void start(self) noexcept nogil:
        """Take each joint's present command as its load, as the robot begins to move."""
        cdef int j
        for j in range(self.joints.count):
            self.holds[j].load = self.joints.torque_applied[j]
        self.support = 1

    cdef void follow(self, int j, Cycle* cycle) noexcept nogil:
        """Keep a moving joint's hold ready, since any cycle may be the last of its motion."""
        cdef double load = self.holds[j].load
        self.begin(j, load + (self.joints.torque_applied[j] - load) * cycle.period_s / LOAD_LAG_S)

    cdef void begin(self, int j, double load) noexcept nogil:
        """Hold the joint where it is. The rig's gains come first, since those of a script may be the trouble."""
        cdef Hold* hold = &self.holds[j]
        hold.is_on, hold.position, hold.load = True, self.joints.position[j], load
        hold.failing_s, hold.has_struck, hold.n_reversals, hold.limit_sign = 0, False, 0, 0
        hold.kp = self.rig_kp[j] or fmax(finite_or_zero(self.joints.kp[j]), 0)
        hold.kd = self.rig_kd[j] or fmax(finite_or_zero(self.joints.kd[j]), 0)

    cdef void take_over(self, Cycle* cycle) noexcept nogil:
        """As the robot stops. A task that stops it may know a better load, or that an encoder has frozen."""
        cdef int j
        for j in range(self.joints.count):
            if cycle.fault == CONTACT:
                self.holds[j].load = finite_or_zero(self.joints.load_expected[j]) or self.holds[j].load
            elif cycle.fault == ENCODER_FROZEN and cycle.culprit == self.joints.culprits[j]:
                self.give_up(j)

    cdef void give_up(self, int j) noexcept nogil:
        self.holds[j].is_on = False

    cdef void lower(self, Cycle* cycle) noexcept nogil:
        """Take a cycle's share of the support away. The dampers stay until all of it is gone."""
        self.support = fmax(self.support - cycle.period_s / LOWERING_S, 0)

    cdef bint keeps(self, int j) noexcept nogil:
        """Whether the joint stays held. A hold that is not needed, or no longer possible, ends for good."""
        cdef bint can_be_held = self.joints.encoder_sound[j] and self.joints.active[j] and self.support > 0
        if self.limits[j].holds_when_disabled or not can_be_held:
            self.give_up(j)
        return self.holds[j].is_on

    cdef double torque(self, int j, Cycle* cycle) noexcept nogil:
        cdef const Hold* hold = &self.holds[j]
        cdef double spring = hold.kp * (hold.position - self.joints.position[j])
        cdef double damper = -hold.kd * self.joints.velocity[j]
        cdef double torque = self.support * self.support * (hold.load + spring) + damper
        # Not the spring's whole pull: a joint that is being lowered would seem to run away against that.
        self.monitor.observe(j, 0, torque - hold.load, cycle)
        return torque

    cdef void check(self, Cycle* cycle) noexcept nogil:
        """Give up a hold that does not work. Its joint shakes the others, so the worst goes first, and alone."""
        cdef Hold* hold
        cdef Fault fault = NO_FAULT
        cdef int j, worst = -1
        cdef double speed, size, largest = 0
        cdef bint is_pressed, is_failing
        for j in range(self.joints.count):
            hold = &self.holds[j]
            if not hold.is_on:
                continue
            speed = fabs(self.joints.velocity[j]) / self.limits[j].speed
            is_pressed = self.is_pressed_on_stop(j)
            # A joint that is being lowered is meant to reach its stop, and without its damper would only fall faster.
            is_failing = (is_pressed or speed > 1) and self.support == 1
            is_failing = persists(&hold.failing_s, is_failing, HOLD_TIMEOUT_S, cycle)
            size = 1 if self.is_chattering(j, cycle) else self.monitor.lasting_oscillation(j)
            if size > fmax(HELD_SWING, largest):
                worst, largest, fault = j, size, OSCILLATION
            size = self.monitor.runaway(j)
            if speed > 1 and self.has_left_setpoint(j):
                size = speed
            if size > largest:
                worst, largest, fault = j, size, RUNAWAY
            if is_failing and worst < 0:
                worst, fault = j, RUNAWAY
        if worst >= 0:
            size = self.monitor.frequency_hz(worst) if fault == OSCILLATION else self.joints.velocity[worst]
            latch(cycle, fault, self.joints.culprits[worst], size)
            self.give_up(worst)
            self.monitor.reset()

    cdef bint is_chattering(self, int j, Cycle* cycle) noexcept nogil:
        """A stable hold may brake at full torque and even catch the rebound so, but does not go on."""
        cdef Hold* hold = &self.holds[j]
        cdef double torque = self.joints.torque_desired[j]
        if fabs(torque) < self.limits[j].torque:
            return False
        if cycle.now_s - hold.at_limit_s > HOLD_TIMEOUT_S:
            hold.n_reversals = 0
        elif torque * hold.limit_sign < 0:
            hold.n_reversals += 1
        hold.limit_sign, hold.at_limit_s = torque, cycle.now_s
        return hold.n_reversals >= 2

    cdef bint has_left_setpoint(self, int j) noexcept nogil:
        """The torque of a drive that takes positions is unknown, so only its distance tells that it does not hold."""
        cdef double distance = fabs(self.joints.position[j] - self.holds[j].position)
        return self.limits[j].takes_position and distance > self.limits[j].following_error

    cdef bint is_pressed_on_stop(self, int j) noexcept nogil:
        """Beyond its limits a joint may just be sagging under a load, but then it comes to rest gently."""
        cdef const Limits* limits = &self.limits[j]
        cdef Hold* hold = &self.holds[j]
        cdef double position = self.joints.position[j]
        if limits.position_low <= position <= limits.position_high:
            hold.has_struck = False
            return False
        hold.has_struck |= self.monitor.has_stopped_dead(j)
        cdef bint is_far = fabs(position - hold.position) > FAR_FROM_HOLD * (limits.position_high - limits.position_low)
        cdef bint is_at_full_torque = fabs(self.joints.torque_applied[j]) >= limits.torque or self.has_left_setpoint(j)
        return (hold.has_struck and is_far) or is_at_full_torque
