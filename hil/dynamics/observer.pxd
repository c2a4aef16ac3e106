from hil.dynamics.physics cimport Physics


cdef enum Verdict:
    FREE  # Every joint is within its threshold.
    LOADED  # Some joint is not, but a change of payload would explain that.
    TOUCHED  # None would.


# What frames say of a change in the payload's mass: it is moment / precision. Those of several frames add up.
cdef struct Weighing:
    double moment, precision, n_frames


cdef class Observer:
    cdef Physics physics
    cdef int n_joints
    # For each joint, at the last tick:
    cdef readonly double[::1] external  # The torque that the surroundings exert on it.
    cdef readonly double[::1] threshold  # The most that the model's errors can explain; infinite until it knows them.
    cdef readonly double excess  # The largest ratio of the two,
    cdef readonly int culprit  # and its joint.

    cdef public bint may_gain  # Whether mass may be added without being announced.
    cdef bint has_gained  # The last change of payload added mass, and the hand has stayed at that height.
    cdef double lift_j_kg  # The work on each kilogram at the hand since then.
    cdef double balanced_s  # For how long it has seemed no heavier than the model says.

    cdef double[:, ::1] rows  # The regressor, without the dry friction of joints that stick.
    cdef double[::1] spread  # The parameters' part of the variance, as last computed.
    cdef double[::1] held  # What static friction may hold.
    cdef double[::1] mistimed  # What a small error in time makes of a changing torque.
    cdef double[::1] per_kg, off_centre  # The torque for 1 kg at the hand, and the most that its centre adds.
    # What the desired motion asks for, with its peaks held.
    cdef double[::1] expected_spread, expected_change, mean_expected
    cdef int n_expectations  # Goes round from 1 to the number of joints. 0 while no controller says what to expect.
    cdef double settling_s  # For this long the robot may still be off its path, after a change of payload.

    cdef void expect(self, const double* rows, const double* torque, double elapsed_s) noexcept nogil
    cdef Verdict judge(
        self, const double* rows, const double* newer_rows, const double* torque, const double* sticking,
        double gain, bint is_exact
    ) noexcept nogil
    cdef void note_payload(self, bint has_gained) noexcept nogil
    cdef void follow_hand(self, const double* velocity, Weighing weighing, double elapsed_s) noexcept nogil
    cdef double addable_kg(self) noexcept nogil
    cdef bint exceeds(self) noexcept nogil
    cdef bint is_payload(self, double sign, double most_kg) noexcept nogil
    cdef Weighing weigh(self) noexcept nogil
    cdef bint confirms_payload(self, Weighing early, Weighing late) noexcept nogil
