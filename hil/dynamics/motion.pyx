"""The regressor along a motion: the links' columns, and each joint's terms for its friction and its drive."""

cimport cython
from cpython.mem cimport PyMem_Calloc, PyMem_Free
from libc.math cimport INFINITY, M_PI, copysign, cos, exp, fabs, fmax, fmin, sin, sqrt
from libc.string cimport memcpy, memset

from hil.dynamics.kalman cimport dot
from hil.dynamics.tree cimport PER_LINK

import numpy as np

# Each is a ladder, so that some rung suits any drive. A slide has m in place of rad.
cdef double[N_TRAVELS] TRAVELS_RAD = [1e-4, 1e-4, 1e-3, 1e-2, 1e-1]  # From pre-sliding to a gear's wind-up.
cdef double[N_SPEEDS] SPEEDS_RAD_S = [0.01, 0.05, 0.2, 0.8]
cdef double[N_LAGS] LAGS_S = [0.04, 0.25]  # A hydraulic drive's force loop and its integrator.
cdef double STICKING_RAD_S = 0.02  # Above the noise of a velocity, and below any speed that is meant.
cdef double JITTER_RAD = 5e-5  # To either side: a count of a 16-bit encoder, or of a log with four decimals.
cdef double TINY = 1e-100  # Keeps what decays from becoming a slow subnormal number.


cdef inline double step(double velocity, double width) noexcept nogil:
    """A smooth sign, at a fraction of the cost of tanh."""
    return velocity / sqrt(velocity * velocity + width * width)


cdef inline void approach(double* value, double target, double progress) noexcept nogil:
    value[0] = target + (value[0] - target) * exp(-fmin(progress, 50)) + TINY


cdef double sliding(double velocity) noexcept nogil:
    """0 where a joint sticks, and ±1 where it slides."""
    return step(velocity, STICKING_RAD_S)


cdef void set_load(const Columns* at, double* row, const double* parameters) noexcept nogil:
    """Friction grows with the torque that the links and the payload put on the gear. Without links that is unknown."""
    if at.has_links:
        row[at.n_body + LOAD] = row[at.n_body + SPEED] * fabs(dot(row, parameters + at.body, at.n_body))


cdef void scale_dry_friction(double* terms, double factor) noexcept nogil:
    """The terms that go with the direction of a joint's own motion."""
    cdef int k
    for k in range(TRAVEL, LAG):
        terms[k] *= factor
    terms[DRIFT + 1] *= factor


cdef double breakaway(const double* parameters, double load) noexcept nogil:
    """The most that dry friction can hold: its size in slow, steady sliding under this load."""
    cdef double total = parameters[LOAD] * fabs(load) + parameters[DRIFT + 1]
    cdef int k
    for k in range(N_TRAVELS):
        total += parameters[TRAVEL + k]
    for k in range(N_SPEEDS):
        total += parameters[SPEED + k] * step(SPEEDS_RAD_S[1], SPEEDS_RAD_S[k])
    return fabs(total)


cdef void remember(Memory* memory, double elapsed_s, double velocity) noexcept nogil:
    """An encoder's jitter would wipe the memory at rest, so all rungs but the first count travel beyond a band."""
    cdef double moved = memory.slack + velocity * elapsed_s
    cdef int k
    memory.slack = fmax(-JITTER_RAD, fmin(moved, JITTER_RAD))
    moved -= memory.slack
    approach(&memory.travel[0], copysign(1, velocity), fabs(velocity) * elapsed_s / TRAVELS_RAD[0])
    for k in range(1, N_TRAVELS):
        approach(&memory.travel[k], copysign(1, moved), fabs(moved) / TRAVELS_RAD[k])
    for k in range(N_LAGS):
        approach(&memory.velocity[k], velocity, elapsed_s / LAGS_S[k])


cdef void begin(Memory* memory, double velocity) noexcept nogil:
    """With no past to go by, take the joint to have moved like this for a while."""
    cdef int k
    memory.slack = 0
    for k in range(N_TRAVELS):
        memory.travel[k] = sliding(velocity)
    for k in range(N_LAGS):
        memory.velocity[k] = velocity


@cython.final
cdef class Motion:
    """What friction and the drives remember along one motion. `Dynamics.new_motion` makes one."""

    def __init__(self, layout):
        n = self.n_joints = len(layout.robot.joints)
        self.robot, self.tree = layout.robot, Tree(layout.robot)
        self.column_table = np.array(layout.columns, dtype=np.intp)
        cdef Py_ssize_t[:, ::1] table = self.column_table
        self.columns, self.first_body = <Columns*>&table[0, 0], np.array(layout.first_body, dtype=np.intp)
        self.memory = np.zeros((n, sizeof(Memory) // sizeof(double)))
        self.rows = np.zeros((n, self.column_table[:, 1].max() + N_TERMS))
        self.shapes, self.given = np.zeros(PER_LINK * n), layout.mean
        self.link_rows = <double**>PyMem_Calloc(n, sizeof(double*))
        cdef int j
        if self.link_rows == NULL:
            raise MemoryError
        for j in range(n):
            self.link_rows[j] = &self.rows[j, 0] - PER_LINK * self.first_body[j]

    def __dealloc__(self):
        PyMem_Free(self.link_rows)

    cdef void advance(
        self, double elapsed_s, const double* position, const double* velocity, const double* acceleration
    ) noexcept nogil:
        """Move on to a state, and fill `rows`, but for the term that `set_load` fills."""
        cdef const Columns* at
        cdef Memory* memory
        cdef double* terms
        cdef double v
        cdef int j, k, n = self.n_joints
        memset(&self.rows[0, 0], 0, n * self.rows.shape[1] * sizeof(double))
        if self.tree.n_links:
            self.tree.regress(position, velocity, acceleration, self.link_rows)
        else:
            self.regress_structure(position, velocity, acceleration)
        for j in range(n):
            at, memory, v = &self.columns[j], <Memory*>&self.memory[j, 0], velocity[j]
            if self.has_begun:
                remember(memory, elapsed_s, v)
            else:
                begin(memory, v)
            terms = &self.rows[j, at.n_body]
            terms[OFFSET], terms[ROTOR], terms[VISCOUS] = 1, acceleration[j], v
            terms[SPRING] = fmax(-2 * M_PI, fmin(position[j], 2 * M_PI))  # What turns further has no spring.
            terms[ECCENTRIC], terms[ECCENTRIC + 1] = sin(position[j]), cos(position[j])
            for k in range(N_TRAVELS):
                terms[TRAVEL + k] = memory.travel[k]
            for k in range(N_SPEEDS):
                terms[SPEED + k] = step(v, SPEEDS_RAD_S[k])
            if self.tree.n_links:
                terms[GAIN] = dot(&self.rows[j, 0], &self.given[at.body], at.n_body)
                approach(&memory.load, terms[GAIN], elapsed_s / LAGS_S[0] if self.has_begun else INFINITY)
                terms[DELAY] = terms[GAIN] - memory.load
            for k in range(N_LAGS):
                terms[LAG + k] = v - memory.velocity[k]
            # In a differential or a coupled wrist, one motor turns with the sum or difference of two joints.
            if j > 0:
                terms[COUPLING], terms[COUPLING + 1] = sliding(v + velocity[j - 1]), sliding(v - velocity[j - 1])
            if j < n - 1:
                terms[COUPLING + 2], terms[COUPLING + 3] = sliding(v + velocity[j + 1]), sliding(v - velocity[j + 1])
            terms[DRIFT], terms[DRIFT + 1], terms[DRIFT + 2] = 1, terms[SPEED], v
        self.has_begun = True

    cdef void regress_structure(
        self, const double* position, const double* velocity, const double* acceleration
    ) noexcept nogil:
        """What a serial arm's torques are mostly made of, whatever its geometry. Parallel axes add their angles."""
        cdef double[4] angles
        cdef double* shapes
        cdef int j, k, n = self.n_joints
        for j in range(n):
            shapes = &self.shapes[PER_LINK * j]
            angles[0] = position[j]
            if j + 1 < n:
                angles[1], angles[2] = position[j] + position[j + 1], position[j] - position[j + 1]
            if j + 2 < n:
                angles[3] = angles[1] + position[j + 2]
            for k in range(4 if j + 2 < n else 3 if j + 1 < n else 1):
                shapes[2 * k], shapes[2 * k + 1] = sin(angles[k]), cos(angles[k])
            shapes[8], shapes[9] = velocity[j], acceleration[j]
        for j in range(n):
            memcpy(
                &self.rows[j, 0], &self.shapes[PER_LINK * self.first_body[j]], self.columns[j].n_body * sizeof(double)
            )


def link_regressor(robot, positions, velocities, accelerations):
    """The links' columns alone, of shape (..., joints, 10 × links), for states of shape (..., joints)."""
    cdef Tree tree = Tree(robot)
    cdef Py_ssize_t i, j, n = len(robot.joints)
    shape = np.shape(positions)
    if not (shape == np.shape(velocities) == np.shape(accelerations) and shape[len(shape) - 1:] == (n,)):
        raise ValueError(f"a state needs one value for each of {n} joints")
    cdef const double[:, :, ::1] states = np.array([positions, velocities, accelerations], float, order="C").reshape(
        3, -1, n
    )
    cdef double[:, :, ::1] regressor = np.zeros((states.shape[1], n, PER_LINK * tree.n_links))
    cdef size_t[::1] rows = np.zeros(n, np.uintp)
    for i in range(states.shape[1]):
        for j in range(n):
            rows[j] = <size_t>&regressor[i, j, 0]
        tree.regress(&states[0, i, 0], &states[1, i, 0], &states[2, i, 0], <double**>&rows[0])
    return np.asarray(regressor).reshape(*shape, -1)
