from hil.dynamics.kalman cimport Columns
from hil.dynamics.tree cimport Tree


# Each joint's own terms, in the order of its row. layout.py gives their priors, and docs/dynamics.md their formulas.
cdef enum:
    N_TRAVELS = 5
    N_SPEEDS = 4
    N_LAGS = 2
    N_COUPLINGS = 4
    N_DRIFTS = 3

    OFFSET = 0
    ROTOR = 1
    VISCOUS = 2
    SPRING = 3
    ECCENTRIC = 4  # Two: the sine and the cosine.
    TRAVEL = 6
    SPEED = TRAVEL + N_TRAVELS
    LOAD = SPEED + N_SPEEDS
    LAG = LOAD + 1
    COUPLING = LAG + N_LAGS
    GAIN = COUPLING + N_COUPLINGS
    DELAY = GAIN + 1
    DRIFT = DELAY + 1
    N_TERMS = DRIFT + N_DRIFTS


cdef struct Memory:  # What a joint's friction and drive remember.
    double slack  # Its place within the band of jitter.
    double travel[N_TRAVELS]  # The direction of recent travel, -1 to 1, over several distances.
    double velocity[N_LAGS]  # Recent means.
    double load  # That of the model file's torque.


# One path through the joints' states, such as the desired or the measured one: its memory, and its regressor.
cdef class Motion:
    cdef readonly object robot
    cdef readonly double[:, ::1] memory  # A `Memory` for each joint.
    cdef readonly double[:, ::1] rows  # The regressor at the last state, a row for each joint.
    cdef public bint has_begun  # If not, the next state is the first.
    cdef int n_joints
    cdef const Columns* columns
    cdef object column_table
    cdef Tree tree
    cdef Py_ssize_t[::1] first_body  # The first link of each joint's row, or joint if there are no links.
    cdef double[::1] shapes  # Without links, the terms that stand in for them.
    cdef double** link_rows
    cdef const double[::1] given  # The parameters by the model file.

    cdef void advance(
        self, double elapsed_s, const double* position, const double* velocity, const double* acceleration
    ) noexcept nogil
    cdef void regress_structure(
        self, const double* position, const double* velocity, const double* acceleration
    ) noexcept nogil


cdef double sliding(double velocity) noexcept nogil
cdef void set_load(const Columns* at, double* row, const double* parameters) noexcept nogil
cdef void scale_dry_friction(double* terms, double factor) noexcept nogil
cdef double breakaway(const double* parameters, double load) noexcept nogil
