# The model for native code: `from hil.dynamics.model cimport Model, Motion, OK`. A `hil.Dynamics` is a `Model`.
# The nogil methods never allocate, wait or take the GIL, and their work is bounded. They are for one thread at a
# time; wrap that thread's life in `with dynamics.lent():` so that Python cannot change the model under it.
# Arrays have one value for each joint.

from hil.dynamics.fields cimport Fields
from hil.dynamics.motion cimport Motion
from hil.dynamics.observer cimport Observer, Verdict, Weighing
from hil.dynamics.physics cimport Physics
from hil.dynamics.ticks cimport Ticks
from lwpr_c.model cimport BUSY, NOT_FINITE, OK, Outcome


cdef struct Entry:  # Of a frame: one low-passed tick, kept until it has been learned.
    double clock_s  # The sum of `elapsed_s` so far, which never goes back.
    double elapsed_s  # Since the frame before.
    double trust  # In the fields' guess.
    double span_s  # The data that it counts for.
    Weighing weighing
    bint is_usable
    bint is_loaded  # It becomes usable if a change of payload is confirmed.


cdef class Model:
    cdef readonly int n_joints
    cdef readonly object _layout
    cdef readonly Physics _physics
    cdef readonly Fields _fields  # None without fields.
    cdef readonly Observer _observer  # Its `external`, `threshold` and `culprit` are those of the last tick.
    cdef readonly Motion _measured
    cdef Ticks ticks
    cdef char in_use
    cdef public bint _is_lent

    cdef public double _last_s  # The time of the last sample; NaN before a stretch.
    cdef readonly bint in_contact
    cdef double suspected_s  # When the present run of ticks that look like a contact began.
    cdef double loaded_s  # For how long some joint has been over its threshold.
    cdef double touched_s  # The last tick that was one.
    cdef public long n_samples  # Those that were taken to be learned.
    cdef readonly long n_payload_changes  # Those that the model noticed by itself.
    # While false, the model watches for contacts but stays as it is.
    cdef public bint is_learning

    # The low-pass filter's two stages and the ring of frames. A line holds the regressor, and then for each
    # joint its position, velocity, acceleration, torque and sticking, and what the fields are judged by.
    cdef double[:, ::1] stages, frames
    cdef double[::1] values  # Scratch.
    cdef Py_ssize_t n_regressor
    cdef bint is_filtering
    cdef double pace  # How much faster than usual the filter and the frames are.
    cdef Entry* entries
    cdef long capacity
    cdef long n_frames, n_released, n_taught  # So many were made, have gone to physics, and have gone to the fields.
    cdef long for_physics, for_fields  # The places in the ring that the present jobs work on, or -1.
    cdef double frame_s, since_frame_s, clock_s
    cdef int next_job, n_jobs
    cdef double job_credit

    cdef double[::1] resting_place
    cdef double rested_s, refused_s
    cdef double mixed_until_s  # By `clock_s`: until then the filter mixes an announced payload with the one before.

    # Learn a measured sample. `velocity` and `acceleration` may be NULL. Times may be uneven; one that goes back or
    # leaves a gap begins a new stretch.
    cdef Outcome learn_sample(
        self, double time_s, const double* position, const double* torque, const double* velocity,
        const double* acceleration
    ) noexcept nogil
    # The torques for the next state of `motion`, and their standard deviations unless `deviation` is NULL.
    cdef Outcome predict_sample(
        self, Motion motion, double elapsed_s, const double* position, const double* velocity,
        const double* acceleration, double* torque, double* deviation
    ) noexcept nogil
    # From now on the hand carries this. `centre_m` may be NULL.
    cdef Outcome announce(self, double mass_kg, const double* centre_m) noexcept nogil
    # Write eight values: the mass and the centre, and then their standard deviations. NaN without a model file.
    cdef void read_payload(self, double* values) noexcept nogil
    # The next sample begins a new stretch. Call it where samples are left out for less than the longest gap.
    cdef void interrupt(self) noexcept nogil

    cdef void take_tick(self) noexcept nogil
    cdef void take_frame(self, Verdict verdict) noexcept nogil
    cdef void watch_refusals(self, const Entry* entry, double sticking) noexcept nogil
    cdef void watch_payload(self) noexcept nogil
    cdef void drop_frames(self, long start, long end) noexcept nogil
    cdef long release(self, long* count, long end, double age_s) noexcept nogil
    cdef void run_job(self) noexcept nogil
