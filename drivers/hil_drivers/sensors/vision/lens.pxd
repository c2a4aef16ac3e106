from libc.math cimport atan2, hypot


cdef inline void bearing(
    const double* eye, const double* axes, const double* target, double* angles
) noexcept nogil:
    """The pan and tilt, in the eye's own frame, that would centre the target. The eye looks along its x."""
    cdef double seen[3]
    cdef int axis, row
    for axis in range(3):
        seen[axis] = 0
        for row in range(3):
            seen[axis] += axes[3 * row + axis] * (target[row] - eye[row])
    angles[0] = atan2(seen[1], seen[0])
    angles[1] = atan2(-seen[2], hypot(seen[0], seen[1]))


cdef inline void mounted_bearing(
    const double* eye, const double* body_axes, const double* axes_in_body, const double* target, double* angles
) noexcept nogil:
    """The same for an eye whose frame is turned in its body's."""
    cdef double axes[9]
    cdef int entry, inner
    for entry in range(9):
        axes[entry] = 0
        for inner in range(3):
            axes[entry] += body_axes[entry - entry % 3 + inner] * axes_in_body[3 * inner + entry % 3]
    bearing(eye, axes, target, angles)


cdef inline void distort(double* angles, double distortion) noexcept nogil:
    """Where a lens with barrel distortion puts a bearing."""
    cdef double shrinking = 1 - distortion * (angles[0] * angles[0] + angles[1] * angles[1])
    angles[0] *= shrinking
    angles[1] *= shrinking
