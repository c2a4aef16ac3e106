"""From queued hand waypoints to the hand velocity that follows them: the target's own, plus feedback."""

from hil.control.vectors cimport shorten
from hil_drivers.cycle cimport RUNNING

from hil.control.follower import Follower
from hil_drivers.signals import Signals

LONGEST_DELAY_S = 1.0  # The targets that are kept to compare images with: four times the vision link's default timeout.

cdef double SMOOTHING_S = 0.02  # Takes the steps out of the feedback, which comes image by image.
# Of the speed limit: a distant target is approached no faster than the model has learned to move.
cdef double CORRECTION_SHARE = 0.3


cdef class HandTarget(Controller):
    def __init__(self, Joints joints, HandSensor hand, limits, double gain_per_s, double rate_hz):
        self.hand = hand
        self.path = Joints(Signals(), hand.axes, [True] * 3)
        self.follower = Follower(self.path, limits)
        self.history = History(round(LONGEST_DELAY_S * rate_hz), 3)
        self.path_holding = self.path.signals.find("holding", "")
        self.path_waypoints_taken = self.path.signals.find("waypoints_taken", "")
        self.babble_left_s = joints.signals.find("babble_left_s", "s")
        self.holding = joints.signals.claim("holding", "")
        self.waypoints_taken = joints.signals.claim("waypoints_taken", "")
        self.position = joints.signals.claim("hand_target", hand.unit, hand.axes)
        self.error = joints.signals.claim("hand_error", hand.unit, hand.axes)
        self.velocity_wanted = joints.signals.claim("hand_velocity_wanted", f"{hand.unit}/s", hand.axes)
        self.gain_per_s, self.speed_limit = gain_per_s, limits["speed"][0]

    cdef void start(self, Cycle* cycle) noexcept nogil:
        cdef int i
        for i in range(3):
            self.path.position[i] = self.hand.measured[i]
            self.correction[i] = 0
        self.follower.start(cycle)
        self.history.clear()

    cdef void control(self, Cycle* cycle) noexcept nogil:
        cdef bint is_babbling = self.babble_left_s[0] > 0
        cdef double* past = self.history.add(cycle.now_s)
        cdef int i
        if not is_babbling:
            self.follower.control(cycle)
        self.holding[0] = self.path_holding[0] and not is_babbling
        self.waypoints_taken[0] = self.path_waypoints_taken[0]
        for i in range(3):
            past[i] = self.position[i] = self.path.position_desired[i]
        self.is_pursued = (
            cycle.mode == RUNNING and self.waypoints_taken[0] > 0 and self.hand.seen[0] and not is_babbling
        )
        self.compare(cycle)
        for i in range(3):
            self.velocity_wanted[i] = self.path.velocity_desired[i] + self.correction[i] if self.is_pursued else 0

    cdef void compare(self, Cycle* cycle) noexcept nogil:
        cdef double then[3]
        cdef bint is_known = self.babble_left_s[0] <= 0 and self.history.look_up(self.hand.sampled_at_s[0], then)
        cdef double gain_per_s = self.gain_per_s if self.is_pursued else 0
        cdef double share = cycle.period_s / (cycle.period_s + SMOOTHING_S)
        cdef int i
        for i in range(3):
            self.error[i] = then[i] - self.hand.measured[i] if is_known else 0
            self.correction[i] += share * (gain_per_s * self.error[i] - self.correction[i])
        shorten(self.correction, CORRECTION_SHARE * self.speed_limit)
