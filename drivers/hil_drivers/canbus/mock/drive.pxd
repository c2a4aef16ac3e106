from hil_drivers.canbus.codec cimport N_QUANTITIES, Layout
from hil_drivers.canbus.mock.bus cimport MockNode
from hil_drivers.canbus.port cimport Frame
from hil_drivers.mock.joint cimport MockJoint


cdef class MockDrive(MockNode):
    cdef MockJoint joint
    cdef double values[N_QUANTITIES]
    cdef double now_s
    cdef double watchdog_s  # 0 is off.
    cdef double commanded_at_s
    cdef double awake_at_s

    cdef bint is_cut_off(self) noexcept nogil
    cdef void sample(self, double ago_s) noexcept nogil
    cdef void transmit(self, const Layout* layout, double at_s) noexcept nogil
    cdef void send(self, const Frame* frame, double at_s) noexcept nogil
    cdef bint comes_due(self, double* due_s, double period_s) noexcept nogil
    cdef void fail(self, int code) noexcept nogil
    cdef bint is_overdue(self) noexcept nogil
    cdef void time_out(self) noexcept nogil
    cdef void reboot(self) noexcept nogil
