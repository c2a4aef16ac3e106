from hil.core.controller cimport Observer


cdef inline void stereo_coordinates(const double* pixels, double* coordinates) noexcept nogil:
    """From x and y in the left and in the right image, to their means and the disparity."""
    coordinates[0] = (pixels[0] + pixels[2]) / 2
    coordinates[1] = (pixels[1] + pixels[3]) / 2
    coordinates[2] = pixels[0] - pixels[2]


# Where the hand was last seen. As an observer it is up to date before the joints are armed.
cdef class HandSensor(Observer):
    cdef readonly tuple axes
    cdef readonly str unit
    cdef double* measured
    cdef double* sampled_at_s
    cdef double* seen  # 0 while it is out of sight.
