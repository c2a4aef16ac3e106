"""Turns queued waypoints into a desired state for every cycle, and brakes when they run out."""

from libc.math cimport INFINITY, fabs, fmax, fmin

from hil_drivers.cycle cimport STOPPING, Cycle, clamp

import numpy as np

CAPACITY = 4096  # Waypoints: four seconds of the closest that are kept, which are a millisecond apart.
BRAKING_S = 0.2  # Shorter takes more torque, and longer carries a joint further after a stop.

cdef int MAX_WAYPOINTS_PER_CYCLE = 256  # It bounds the work after a stall, and covers a quarter of a second or more.
cdef double braking_s = BRAKING_S
# Of the speed limit, from rest to the first waypoint: slow, since nobody planned that stretch.
cdef double APPROACH_SPEED = 0.25
cdef double PEAK_OVER_MEAN_SPEED = 1.875  # Of a minimum-jerk move.
# Of the range. Braking aims this far inside, so that the tracking error breaks no limit.
LIMIT_MARGIN = 0.02
cdef double margin_share = LIMIT_MARGIN
cdef double SHORTEST_BRAKING_S = 0.02  # About the time in which a drive's torque can reverse.
# At the speed limit: an approach may overshoot this far, or rounding alone would shorten it.
cdef double OVERSHOOT_S = 1e-3
cdef int MAX_SHORTENINGS = 12  # Each halves the added time, so under a thousandth of it is then left.
cdef double AT_REST = 1e-6  # Velocity plus acceleration: above the rounding of a segment that ends at rest.


cdef double limit_margin(const Limits* limits) noexcept nogil:
    return margin_share * (limits.position_high - limits.position_low)


cdef class Follower(Controller):
    """Each segment is the quintic from the present desired state to a waypoint, so nothing ever jumps."""

    def __init__(self, Joints joints, limits):
        self.joints = joints
        self.limits = limits
        self.waypoints = Ring(CAPACITY, 1 + 3 * joints.count)
        self.coefficients = np.zeros((joints.count, 6))
        self.jerk_desired = joints.claim("jerk_desired", "rad/s³")
        self.holding = joints.signals.claim("holding", "")
        self.waypoints_taken = joints.signals.claim("waypoints_taken", "")

    cdef void start(self, Cycle* cycle) noexcept nogil:
        cdef int j
        self.waypoints.drop_all()  # What was queued before a stop must not run after it.
        self.waypoints_taken[0] = 0
        self.has_braked = False
        for j in range(self.joints.count):
            self.joints.position_desired[j] = self.joints.position[j]
        self.hold()

    cdef void control(self, Cycle* cycle) noexcept nogil:
        cdef int _
        if cycle.mode == STOPPING:
            self.waypoints.drop_all()
            if self.phase == FOLLOWING:
                self.time_s = 0
                self.brake()
        if self.phase == HOLDING and self.waypoints.peek() != NULL:
            self.time_s = self.duration_s = 0
        self.time_s += cycle.elapsed_s
        for _ in range(MAX_WAYPOINTS_PER_CYCLE):
            if self.time_s < self.duration_s:
                break
            self.evaluate(self.duration_s)
            self.time_s -= self.duration_s
            self.begin_next_segment()
        self.evaluate(min(self.time_s, self.duration_s))
        self.holding[0] = self.phase == HOLDING

    cdef void abandon_plan(self) noexcept nogil:
        """Forget the waypoints, and brake from the desired state, whoever wrote it."""
        self.waypoints.drop_all()
        self.waypoints_taken[0] = self.time_s = 0
        self.come_to_rest()
        self.has_braked = False  # The script plans anew from where this ends.

    cdef void come_to_rest(self) noexcept nogil:
        if self.is_at_rest():
            self.hold()
        else:
            self.brake()

    cdef void begin_next_segment(self) noexcept nogil:
        cdef const double* waypoint = self.waypoints.peek()
        cdef int j, n = self.joints.count
        if waypoint == NULL:
            self.come_to_rest()
            return
        self.duration_s = waypoint[0]
        if self.phase != FOLLOWING:
            self.lengthen_approach(waypoint)
        for j in range(n):
            self.aim(j, waypoint[1 + j], waypoint[1 + n + j], waypoint[1 + 2 * n + j])
        self.waypoints.drop()
        self.waypoints_taken[0] += 1
        self.phase, self.has_braked = FOLLOWING, False

    cdef void lengthen_approach(self, const double* waypoint) noexcept nogil:
        """The script cannot know where a stall left the joints, so the way to the next waypoint is slow."""
        cdef int _, j, n = self.joints.count
        for j in range(n):
            self.duration_s = fmax(self.duration_s, self.approach_s(j, waypoint[1 + j], waypoint[1 + n + j]))
        if self.has_braked:
            self.duration_s = fmax(self.duration_s, braking_s)  # Speed is regained as gently as it was lost.
            return
        # Given too long to reach a waypoint in motion, a joint backs up first. The planned time was checked.
        for _ in range(MAX_SHORTENINGS):
            if not self.would_swing(waypoint):
                return
            self.duration_s = (self.duration_s + waypoint[0]) / 2

    cdef bint would_swing(self, const double* waypoint) noexcept nogil:
        """From rest, only two of the quintic's control points can lie outside the span of its ends."""
        cdef int j, n = self.joints.count
        cdef double start, end, coast, bend, room, t = self.duration_s
        for j in range(n):
            start, end = self.joints.position_desired[j], waypoint[1 + j]
            coast, bend = waypoint[1 + n + j] * t / 5, waypoint[1 + 2 * n + j] * t * t / 20
            room = fabs(end - start) / 2 + OVERSHOOT_S * self.limits[j].speed
            if fmax(fabs((end - start) / 2 - coast), fabs((end - start) / 2 - 2 * coast + bend)) > room:
                return True
        return False

    cdef double approach_s(self, int j, double position, double velocity) noexcept nogil:
        cdef double distance = fabs(position - self.joints.position_desired[j])
        return (
            PEAK_OVER_MEAN_SPEED * distance / APPROACH_SPEED + 2 * braking_s * fabs(velocity)
        ) / self.limits[j].speed

    cdef bint is_at_rest(self) noexcept nogil:
        cdef int j
        for j in range(self.joints.count):
            if fabs(self.joints.velocity_desired[j]) + fabs(self.joints.acceleration_desired[j]) > AT_REST:
                return False
        return True

    cdef void hold(self) noexcept nogil:
        cdef int j, k
        for j in range(self.joints.count):
            for k in range(6):
                self.coefficients[j, k] = self.joints.position_desired[j] if k == 0 else 0
        self.phase, self.time_s, self.duration_s = HOLDING, 0, INFINITY

    cdef void brake(self) noexcept nogil:
        cdef double position, rest, margin
        cdef int j
        self.phase, self.duration_s, self.has_braked = BRAKING, braking_s, True
        for j in range(self.joints.count):
            self.duration_s = fmin(self.duration_s, fmax(SHORTEST_BRAKING_S, self.longest_braking_s(j)))
        for j in range(self.joints.count):
            position = self.joints.position_desired[j]
            margin = limit_margin(&self.limits[j])
            rest = clamp(
                position + self.joints.velocity_desired[j] * self.duration_s / 2,
                min(position, self.limits[j].position_low + margin),
                max(position, self.limits[j].position_high - margin),
            )
            self.aim(j, rest, 0, 0)

    cdef double longest_braking_s(self, int j) noexcept nogil:
        """The longest braking time with which the joint stops short of the limit that it is heading for."""
        cdef double velocity = self.joints.velocity_desired[j]
        cdef double limit = self.limits[j].position_high if velocity > 0 else self.limits[j].position_low
        cdef double reached_s = (limit - self.joints.position_desired[j]) / velocity if velocity else INFINITY
        return 2 * reached_s if reached_s >= 0 else INFINITY

    cdef void aim(self, int j, double position, double velocity, double acceleration) noexcept nogil:
        cdef double* c = &self.coefficients[j, 0]
        cdef double t = self.duration_s
        c[0] = self.joints.position_desired[j]
        c[1] = self.joints.velocity_desired[j]
        c[2] = self.joints.acceleration_desired[j] / 2
        # What the first three terms leave undone at the end, each as a distance.
        cdef double distance = position - c[0] - (c[1] + c[2] * t) * t
        cdef double speed = (velocity - c[1] - 2 * c[2] * t) * t
        cdef double bend = (acceleration - 2 * c[2]) * t * t
        c[3] = (10 * distance - 4 * speed + bend / 2) / (t * t * t)
        c[4] = (-15 * distance + 7 * speed - bend) / (t * t * t * t)
        c[5] = (6 * distance - 3 * speed + bend / 2) / (t * t * t * t * t)

    cdef void evaluate(self, double t) noexcept nogil:
        cdef const double* c
        cdef int j
        for j in range(self.joints.count):
            c = &self.coefficients[j, 0]
            self.joints.position_desired[j] = c[0] + t * (c[1] + t * (c[2] + t * (c[3] + t * (c[4] + t * c[5]))))
            self.joints.velocity_desired[j] = c[1] + t * (2 * c[2] + t * (3 * c[3] + t * (4 * c[4] + t * 5 * c[5])))
            self.joints.acceleration_desired[j] = 2 * c[2] + t * (6 * c[3] + t * (12 * c[4] + t * 20 * c[5]))
            self.jerk_desired[j] = 6 * c[3] + t * (24 * c[4] + t * 60 * c[5])
