from hil_drivers.canbus.mock.drive cimport MockDrive
from hil_drivers.canbus.port cimport MAX_PAYLOAD, Frame


cdef enum:
    MAX_PDOS = 16  # In use at once, in each direction.
    MAX_WATCHED = 8
    LOST_HEARTBEAT = 0x8130
    RPDO_TIMEOUT = 0x8250


# An object in the dictionary's memory, and its type.
cdef struct Object:
    double* value
    int width
    bint is_signed
    bint is_float


# An object that stands for a physical quantity, which is its value · scale + offset.
cdef struct Scaled:
    Object raw
    double scale
    double offset


cdef struct Pdo:
    unsigned int can_id
    int kind  # The transmission type.
    double timer_s
    int length
    int n_mapped
    Object mapped[MAX_PAYLOAD]
    int n_syncs
    double last_s  # When it was last sent or received, or -1.
    bint is_pending  # A synchronous RPDO waits in `frame` for the next SYNC.
    Frame frame


cdef struct Watched:
    unsigned int can_id
    double timeout_s
    double heard_at_s  # -1 until a first heartbeat.


cdef double read_scaled(const Scaled* target) noexcept nogil
cdef void write_scaled(const Scaled* target, double quantity) noexcept nogil  # It saturates.


cdef class CanopenNode(MockDrive):
    cdef readonly object dictionary
    cdef double[::1] objects, defaults
    cdef unsigned int node
    cdef bint is_fd
    cdef readonly int nmt_state
    cdef Pdo rpdos[MAX_PDOS]
    cdef Pdo tpdos[MAX_PDOS]
    cdef int n_rpdos, n_tpdos
    cdef Watched watched[MAX_WATCHED]
    cdef int n_watched
    cdef const double* guard_ms
    cdef const double* life_factor
    cdef double guarded_at_s  # -1 until a first request.
    cdef unsigned char toggle
    cdef const double* heartbeat_ms
    cdef const double* error_behaviour
    cdef double* error_register
    cdef unsigned int sync_id
    cdef double beat_at_s

    # To bind objects, in a subclass's __init__. One that the node lacks reads as 0, and takes writes unseen.
    cdef const double* input(self, address) except NULL
    cdef double* output(self, address) except NULL
    cdef Scaled scaled(self, address, double scale, double offset, bint is_output) except *

    # For a profile to override. The host's writes are in the objects by the time that it is called.
    cdef void power_on(self) noexcept nogil  # The objects have their defaults again.
    cdef void measure(self, double ago_s) noexcept nogil  # Bring the objects that the host reads up to date.
    cdef void take_pdo(self) noexcept nogil
    cdef void enter_fault(self) noexcept nogil
    cdef void lose_host(self) noexcept nogil  # A watchdog has expired. By default, enter_fault().
    cdef bint is_live(self) noexcept nogil  # The RPDO timer counts only then. By default, while it is powered.

    cdef void send_emergency(self, int code) noexcept nogil
    cdef void send_service(self, int base_id, const unsigned char* payload, int length) noexcept nogil
    cdef void watch(self) noexcept nogil
    cdef void expire(self, int code) noexcept nogil
    cdef void answer_guarding(self, double now_s) noexcept nogil
    cdef void send_tpdo(self, Pdo* pdo, double at_s) noexcept nogil
    cdef void manage(self, int command) noexcept nogil
    cdef void synchronise(self, double at_s, double now_s) noexcept nogil
    cdef void apply(self, Pdo* pdo) noexcept nogil
    cdef int load_pdos(self, int first, Pdo* pdos) except -1
