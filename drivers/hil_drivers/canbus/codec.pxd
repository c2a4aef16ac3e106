from libc.stdint cimport uint8_t, uint32_t

from hil_drivers.canbus.port cimport MAX_PAYLOAD, Frame


# Slots in the array of values that the codec reads and fills.
cdef enum:
    CONTROL_WORD
    SETPOINT
    STATUS_WORD
    POSITION
    TORQUE
    ERROR_CODE
    PRESSURE_A
    PRESSURE_B
    N_QUANTITIES


cdef struct BitField:
    int quantity
    int low_byte  # Holds the least significant bit,
    int low_bit  # at this place.
    int byte_step  # Towards the more significant bytes: +1 little-endian, -1 big-endian.
    int width
    int n_bytes  # That a frame needs to hold it.
    bint in_identifier
    bint is_signed
    bint is_float
    double scale
    double offset
    double raw_low
    double raw_high


cdef struct Layout:
    Frame blank  # Identifier, length and constant bits.
    uint32_t id_mask  # The bits of an identifier that name the message.
    int shortest
    uint8_t selector[MAX_PAYLOAD]
    int selector_length
    int quantities  # One bit for each quantity that the message carries.
    int n_fields
    BitField fields[N_QUANTITIES]


cdef int compile_layout(object message, Layout* layout) except -1
cdef bint matches(const Layout* layout, const Frame* frame) noexcept nogil
cdef int decode(const Layout* layout, const Frame* frame, double* values) noexcept nogil
cdef void encode(const Layout* layout, const double* values, Frame* frame) noexcept nogil
