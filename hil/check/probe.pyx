"""The guard of `hil check`. It enables one drive for one trial, and disables it at the first thing that is amiss.

The usual guard trusts the signs and scales that are in doubt here. This one relies on none of them: a trial ends
when any reading leaves its window, when its time is up, or at a fault, whatever Python is doing meanwhile.
"""

from libc.math cimport M_PI, ceil, exp, fabs, fmin, sin
from libc.stdint cimport int64_t, uint32_t

from hil.core.clock cimport Clock
from hil.core.estimator cimport Estimator
from hil.core.guard cimport Guard
from hil_drivers.cycle cimport NO_FAULT, Cycle, clamp


cpdef enum Phase:
    OFF
    ENABLING
    WAITING  # At the bias.
    SHAKING
    HOLDING  # By the rig's own gains.
    PUSHING  # At the bias plus the push, with no feedback.
    LISTENING  # The same, after the host's silence.


cpdef enum Ending:
    RUNNING
    COMPLETED
    LEFT_WINDOW
    NOT_ENABLED
    OVER_CAP  # The measured torque was.
    DRIVE_STOPPED
    ABORTED  # By a fault, or because the program is ending.


# What Python asks for, as the signal `probe`. Torques are in the units of the command, whatever those really are.
cdef struct Plan:
    double number  # A new one starts a trial.
    double joint
    double cap
    double bias
    double wait_s
    double shake_s
    double sign  # Of the reading's acceleration under a positive torque.
    double level  # The first amplitude of the shake's torque, or of its position if the drive takes those.
    double highest_level  # At 0, the level stays as it is.
    double swing  # The amplitude of the reading that the level is adapted to.
    double rate_rad_s
    double centre
    double approach_s  # The way there takes this long.
    double comes_back  # 1 if it takes the same way back before the shake ends.
    double hold_s
    double push
    double push_s
    double silence_s


cdef struct State:
    double number
    double phase
    double ending
    double level
    double bias
    double dither


PLAN = (
    "number", "joint", "cap", "bias", "wait_s", "shake_s", "sign", "level", "highest_level", "swing", "rate_rad_s",
    "centre", "approach_s", "comes_back", "hold_s", "push", "push_s", "silence_s",
)
STATE = ("number", "phase", "ending", "level", "bias", "dither")

cdef double ENABLING_S = 2.0  # As long as arming may take.
cdef double LISTENING_S = 0.3  # Some drives report their state only ten times a second.
cdef double OVER_CAP_S = 0.01  # One noisy sample ends nothing.
cdef double CAP_MARGIN = 1.5  # A force loop overshoots a command that is at the cap.
cdef double FEEDBACK_RAD_S = 40  # The shake's own feedback stays below this, where a link's delay does no harm.
cdef double INTEGRAL_SHARE = 0.1  # Of the feedback's bandwidth.
cdef double GROWTH_S = 0.3  # The level grows e-fold in this time while nothing moves. The swing must keep up.
cdef double RISE_S = 0.3  # Of the sine. By then the joint has come near the centre.
cdef double DITHER = 0.2  # Of the level: random steps, by which the delay shows.


cdef class Probe(Guard):
    cdef Clock clock
    cdef const Plan* asked
    cdef Plan plan
    cdef State* state
    cdef const double* lowest
    cdef const double* highest
    cdef double phase_since_s, over_cap_s, start, mean, size
    cdef uint32_t noise

    def __init__(self, Estimator estimator not None, settings, Clock clock):
        super().__init__(estimator, settings)
        self.clock, self.noise = clock, 1
        self.asked = <Plan*>self.joints.signals.claim_input("probe", "", PLAN)
        self.state = <State*>self.joints.signals.claim("probe_state", "", STATE)
        self.lowest = self.joints.signals.claim_input("probe_lowest", self.joints.units("rad"), self.joints.names)
        self.highest = self.joints.signals.claim_input("probe_highest", self.joints.units("rad"), self.joints.names)

    cdef void apply(self, Cycle* cycle, bint is_lowering) noexcept nogil:
        cdef int j
        if self.state.phase == <int>OFF and self.asked.number != self.state.number:
            self.begin(cycle)
        if self.state.phase != <int>OFF:
            self.watch(<int>self.plan.joint, cycle, is_lowering)
        for j in range(self.joints.count):
            if self.state.phase != <int>OFF and j == self.plan.joint:
                self.drive(j, cycle)
            else:
                self.joints.enable[j] = self.joints.torque_desired[j] = self.joints.torque_applied[j] = 0
                self.command_position(j, 0, cycle)

    cdef void begin(self, Cycle* cycle) noexcept nogil:
        self.plan = self.asked[0]
        self.state[0] = State(self.plan.number, <int>OFF, <int>RUNNING, self.plan.level, self.plan.bias, 0)
        self.over_cap_s = 0
        self.enter(ENABLING, cycle)

    cdef void enter(self, Phase phase, Cycle* cycle) noexcept nogil:
        self.state.phase, self.phase_since_s = <int>phase, cycle.now_s

    cdef void end(self, Ending ending) noexcept nogil:
        self.state.phase, self.state.ending = <int>OFF, <int>ending

    cdef void watch(self, int j, Cycle* cycle, bint is_lowering) noexcept nogil:
        """The silence latches a fault of its own, so that one phase goes on in spite of it."""
        cdef bint is_listening = self.state.phase == <int>LISTENING
        cdef double cap = self.plan.cap * (1 if self.limits[j].takes_position else CAP_MARGIN)
        self.over_cap_s = self.over_cap_s + cycle.period_s if fabs(self.joints.torque_measured[j]) > cap else 0
        if is_listening and not self.joints.active[j] and self.joints.sampled_at_s[j] > self.phase_since_s:
            self.end(DRIVE_STOPPED)
        elif is_lowering or (cycle.fault != NO_FAULT and not is_listening):
            self.end(ABORTED)
        elif self.has_left_window():
            self.end(LEFT_WINDOW)
        elif self.over_cap_s > OVER_CAP_S:
            self.end(OVER_CAP)
        else:
            self.advance(j, cycle)

    cdef bint has_left_window(self) noexcept nogil:
        cdef int j
        for j in range(self.joints.count):
            if not self.lowest[j] <= self.joints.position_measured[j] <= self.highest[j]:
                return True
        return False

    cdef void advance(self, int j, Cycle* cycle) noexcept nogil:
        cdef double lasted_s = cycle.now_s - self.phase_since_s
        if self.state.phase == <int>ENABLING and self.joints.enable[j] and self.joints.active[j]:
            self.start, self.mean = self.joints.position_applied[j], self.joints.position[j]
            self.size = self.plan.swing
            self.enter(WAITING, cycle)
        elif self.state.phase == <int>ENABLING and lasted_s > ENABLING_S:
            self.end(NOT_ENABLED)
        elif self.state.phase == <int>WAITING and lasted_s >= self.plan.wait_s:
            self.enter(SHAKING if self.plan.shake_s else PUSHING, cycle)
        elif self.state.phase == <int>SHAKING and lasted_s >= self.plan.shake_s:
            self.enter(HOLDING if self.plan.hold_s else PUSHING, cycle)
        elif self.state.phase == <int>HOLDING and lasted_s >= self.plan.hold_s:
            self.enter(PUSHING, cycle)
        elif self.state.phase == <int>PUSHING and lasted_s >= self.plan.push_s and self.plan.silence_s:
            self.fall_silent(cycle)
        elif self.state.phase == <int>PUSHING and lasted_s >= self.plan.push_s:
            self.end(COMPLETED)
        elif self.state.phase == <int>LISTENING and lasted_s >= LISTENING_S:
            self.end(COMPLETED)

    cdef void fall_silent(self, Cycle* cycle) noexcept nogil:
        """The whole loop stands still, as if the host had died, so no driver can keep a watchdog fed."""
        cdef double silence_s = ceil(self.plan.silence_s / cycle.period_s) * cycle.period_s
        self.clock.wait_until(cycle.now_ns + <int64_t>(1e9 * silence_s) + 1000)  # Just past a deadline.
        self.state.phase, self.phase_since_s = <int>LISTENING, cycle.now_s + silence_s - cycle.period_s / 2

    cdef void drive(self, int j, Cycle* cycle) noexcept nogil:
        cdef double torque = self.state.bias, position = self.start
        if self.state.phase == <int>SHAKING:
            self.shake(j, cycle, &torque, &position)
        elif self.state.phase > <int>SHAKING and self.plan.shake_s and not self.plan.comes_back:
            position = self.plan.centre
        if self.state.phase == <int>HOLDING:
            torque += self.plan.sign * (
                self.joints.kp[j] * (position - self.joints.position[j]) - self.joints.kd[j] * self.joints.velocity[j]
            )
        elif self.state.phase >= <int>PUSHING:
            torque += self.plan.push
        torque = clamp(torque, -self.plan.cap, self.plan.cap)
        self.command_torque(j, torque, cycle)
        if self.limits[j].takes_position or self.joints.torque_applied[j] == torque:  # Before a brake opens.
            self.joints.enable[j] = 1
        self.command_position(j, position, cycle)

    cdef void shake(self, int j, Cycle* cycle, double* torque, double* position) noexcept nogil:
        """A sine about the centre. Its level grows until the joint swings, and the feedback's gains grow with it."""
        cdef const Plan* plan = &self.plan
        cdef double lasted_s = cycle.now_s - self.phase_since_s, dt = cycle.period_s
        cdef double way_s = fmin(lasted_s, plan.shake_s - lasted_s) if plan.comes_back else lasted_s
        cdef double progress = clamp(way_s / plan.approach_s, 0, 1)
        cdef double centre = self.start + (plan.centre - self.start) * progress * progress * (3 - 2 * progress)
        cdef double error = centre - self.joints.position[j], share = dt * plan.rate_rad_s / (2 * M_PI)
        self.mean += share * (self.joints.position[j] - self.mean)
        self.size += share * (M_PI / 2 * fabs(self.joints.position[j] - self.mean) - self.size)
        cdef double growth = exp(clamp(1 - self.size / plan.swing, -2, 1) * dt / GROWTH_S)
        cdef double level = fmin(self.state.level * growth, plan.highest_level) if plan.highest_level else plan.level
        cdef double wave = fmin(lasted_s / RISE_S, 1) * sin(plan.rate_rad_s * lasted_s)
        if not plan.hold_s:  # It dies away, unless the rig's gains are to stop it.
            wave *= clamp((plan.shake_s - lasted_s) * plan.rate_rad_s / (2 * M_PI), 0, 1)
        self.state.level = level
        position[0] = centre + level * wave
        if self.limits[j].takes_position:
            return
        self.noise = 1664525 * self.noise + 1013904223
        self.state.dither = DITHER * level * (1 if self.noise >> 31 else -1)
        # Whether friction or inertia takes up the level, level / swing is the joint's stiffness at this rate.
        cdef double bandwidth = fmin(plan.rate_rad_s, FEEDBACK_RAD_S)
        cdef double gain = plan.sign * level / plan.swing / 2 * bandwidth / plan.rate_rad_s
        self.state.bias = clamp(self.state.bias + gain * error * INTEGRAL_SHARE * bandwidth * dt, -plan.cap, plan.cap)
        torque[0] = (
            self.state.bias + level * wave + self.state.dither + gain * (error - self.joints.velocity[j] / bandwidth)
        )
