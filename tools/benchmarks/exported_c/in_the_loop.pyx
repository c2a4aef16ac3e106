"""A model whose torques come from its exported C, while all else in the loop stays as it is."""

from hil.dynamics.model cimport NOT_FINITE, OK, Model, Motion, Outcome

import ctypes

ctypedef void (*Start)(void* state) noexcept nogil
ctypedef int (*Step)(
    void* state, float elapsed_s, const float* positions, const float* velocities, const float* accelerations,
    float* torques
) noexcept nogil


cdef class ExportedModel(Model):
    cdef Start start
    cdef Step step
    cdef float[1024] state
    cdef float[4][64] arguments
    cdef readonly long n_calls

    def use(self, library):
        self.start = <Start><size_t>ctypes.cast(library.exported_start, ctypes.c_void_p).value
        self.step = <Step><size_t>ctypes.cast(library.exported_step, ctypes.c_void_p).value

    cdef Outcome predict_sample(
        self, Motion motion, double elapsed_s, const double* position, const double* velocity,
        const double* acceleration, double* torque, double* deviation
    ) noexcept nogil:
        cdef int j
        if not motion.has_begun:
            self.start(self.state)
        motion.advance(elapsed_s, position, velocity, acceleration)  # The watch for contacts reads its regressor.
        for j in range(self.n_joints):
            self.arguments[0][j], self.arguments[1][j], self.arguments[2][j] = position[j], velocity[j], acceleration[j]
        if not self.step(
            self.state, elapsed_s, self.arguments[0], self.arguments[1], self.arguments[2], self.arguments[3]
        ):
            return NOT_FINITE
        for j in range(self.n_joints):
            torque[j] = self.arguments[3][j]
        self.n_calls += 1
        return OK
