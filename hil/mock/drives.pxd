from hil.mock.actuator cimport Actuator
from hil.mock.injection cimport Window
from hil.mock.plant cimport Plant
from hil.mock.wire cimport Station
from hil_drivers.canbus.codec cimport N_QUANTITIES, Layout


cdef class MockDrive(Station):
    cdef Plant plant  # Keeps the actuator alive.
    cdef Actuator* actuator
    cdef Window[::1] faults
    cdef double values[N_QUANTITIES]
    cdef double now_s
    cdef double watchdog_s  # 0 is off.
    cdef double commanded_at_s
    cdef double awake_at_s

    cdef bint is_cut_off(self) noexcept nogil
    cdef double polarity(self) noexcept nogil
    cdef void sample(self, double ago_s) noexcept nogil
    cdef void transmit(self, const Layout* layout, double at_s) noexcept nogil
    cdef void fail(self, int code) noexcept nogil
    cdef void reboot(self) noexcept nogil
