from hil.tasks.reach.history cimport History
from hil.tasks.reach.target cimport HandTarget
from hil_drivers.cycle cimport Cycle
from hil_drivers.joints cimport Joints


cdef class Sampler:
    cdef Joints joints
    cdef HandTarget target
    cdef History cycles  # Rows of joint positions; then those, and the desired ones, less the posture pull's part.
    cdef History images  # The same at each image's time, and then the hand and its target.
    cdef double[:, ::1] ends  # Rows of `images`: the start, middle and end of the window.
    cdef double[::1] pulled
    cdef double suspect_at_s, imaged_at_s, arrived_at_s

    # The sample.
    cdef double[::1] position, velocity, commanded
    cdef double hand_velocity[3]
    cdef double target_velocity[3]

    cdef void restart(self, Cycle* cycle) noexcept nogil
    cdef bint take(self, const double* pull, bint is_suspect, Cycle* cycle) noexcept nogil
    cdef double rate(self, int column) noexcept nogil
    cdef void note_image(self, Cycle* cycle) noexcept nogil
