from hil_drivers.canbus.codec cimport N_QUANTITIES, Layout
from hil_drivers.canbus.port cimport Frame, FramePort
from hil_drivers.cycle cimport Cycle
from hil_drivers.joint_driver cimport JointDriver


cdef enum:
    MAX_FEEDBACK = 8


cdef class CanDriver(JointDriver):
    cdef Layout command
    cdef Layout feedback[MAX_FEEDBACK]
    cdef int n_feedback
    cdef double heard_at_s[MAX_FEEDBACK]
    cdef bint was_not_finite[MAX_FEEDBACK]
    cdef double grace_s[MAX_FEEDBACK]  # How much longer than the timeout a slow message may stay away.
    cdef bint is_position_requested
    cdef int counted  # The feedback message whose replies are counted, or -1.
    cdef bint has_position  # In this cycle.
    cdef double values[N_QUANTITIES]
    cdef double sample_delay_s
    cdef double encoder_period  # 0 if the count never wraps.
    cdef double range_middle
    cdef int n_outstanding  # Replies asked for and not yet received.
    cdef double caught_up_at_s  # When no more were outstanding than the link's known delay explains.
    cdef int n_since_pause  # Cycles in which a reply came although the bus had paused, or -1 once none did.
    cdef bint has_replied  # In this cycle.

    cdef bint accept(self, const Frame* frame, double asked_at_s, Cycle* cycle) noexcept nogil
    cdef void take_position(self, double asked_at_s, Cycle* cycle) noexcept nogil
    cdef void note_request(self) noexcept nogil
    cdef void check_silence(self, Cycle* cycle) noexcept nogil
    cdef bint wants_pause(self, Cycle* cycle) noexcept nogil
    cdef void note_pause(self, Cycle* cycle) noexcept nogil
    cdef void count_replies(self, Cycle* cycle) noexcept nogil

    # For subclasses. `quantities` has a bit for each slot of `values` that the latest frame filled.
    cdef void convert(self, int quantities) noexcept nogil
    cdef void follow_status(self, int quantities, Cycle* cycle) noexcept nogil
    cdef void send(self, FramePort port, Cycle* cycle) noexcept nogil
    cdef void compose(self, Frame* frame, Cycle* cycle) noexcept nogil
