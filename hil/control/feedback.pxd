from hil.core.controller cimport Controller
from hil_drivers.joints cimport Joints


cdef class Feedback(Controller):
    cdef Joints joints
