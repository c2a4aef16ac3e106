from hil_drivers.mock.actuator cimport Actuator


cdef class Plant:
    cdef readonly double step_s
    cdef readonly tuple joint_names
    cdef Actuator* actuators  # One for each joint, with its true position and velocity.

    cdef void read_hand(self, double* position_m) noexcept nogil
    cdef void* physics_function(self, str name) except NULL  # One of MuJoCo's C functions.
