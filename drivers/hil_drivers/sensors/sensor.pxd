from libc.stdint cimport uint8_t

from hil_drivers.cycle cimport Cycle
from hil_drivers.device cimport Device
from hil_drivers.signals cimport Signals


cdef class Sensor(Device):
    cdef readonly str name
    cdef Signals signals
    cdef list signal_names
    cdef double timeout_s

    cdef uint8_t* received  # Bytes that are not decoded yet: at most one unfinished frame and one cycle's.
    cdef int n_received
    cdef int bytes_per_cycle

    cdef bint has_sampled  # Since it was attached.
    cdef double heard_at_s  # When the last good sample arrived.
    cdef double* unusable_bytes  # Since then: none means silence, many mean babble.

    cdef double* samples  # Counts good samples, so a change means that there is a new one.
    cdef double* sampled_at_s  # When the newest was true, on the loop's clock.
    cdef double* saturated  # 1 while the newest is clipped.

    cdef double[:, ::1] transcript  # Only inside replay(): the table after each packet.
    cdef Py_ssize_t n_transcribed  # Negative outside replay().

    cdef double* claim(self, str suffix, object unit, object labels=*) except NULL
    cdef int fetch(self, uint8_t* buffer, int room) noexcept nogil
    cdef int take(self, Cycle* cycle) noexcept nogil
    cdef void digest(self, Cycle* cycle, int n_new) noexcept nogil
    cdef void publish(self, Cycle* cycle, double sampled_at_s) noexcept nogil
    cdef void transcribe(self) noexcept nogil
