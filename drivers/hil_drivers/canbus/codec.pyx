"""Executes a compiled message description: frame ⇄ values."""

from libc.math cimport isnan, rint
from libc.stdint cimport int64_t, uint32_t, uint64_t
from libc.string cimport memcpy, memset

from hil_drivers.canbus.port cimport FD_FLAGS
from hil_drivers.cycle cimport clamp

from typing import get_args

from hil_drivers.canbus.message import Quantity

QUANTITIES = get_args(Quantity)


cdef union Bits:
    uint64_t raw
    double as_double


cdef union ShortBits:
    uint32_t raw
    float as_float


cdef int compile_field(object source, int length, BitField* field) except -1:
    cdef int first = source.start_bit, width = source.width
    if source.big_endian:
        first = first // 8 * 8 + 7 - first % 8  # Counted from the top of byte 0.
    cdef int last = first + width - 1
    if source.in_identifier:
        if source.big_endian or not 0 <= first <= last < 29:
            raise ValueError(f"the {source.quantity} field does not fit in an identifier")
    elif not (source.start_bit >= 0 and 1 <= width <= 64 and last < 8 * length):
        raise ValueError(f"the {source.quantity} field does not fit in a frame of {length} bytes")
    if source.is_float and width not in (32, 64):
        raise ValueError(f"the {source.quantity} field is a float of {width} bits, not 32 or 64")
    field.quantity = QUANTITIES.index(source.quantity)
    field.low_byte = (last if source.big_endian else first) // 8
    field.low_bit = 7 - last % 8 if source.big_endian else first % 8
    field.byte_step = -1 if source.big_endian else 1
    field.width = width
    field.n_bytes = source.n_bytes
    field.in_identifier = source.in_identifier
    field.is_signed = source.signed
    field.is_float = source.is_float
    field.scale = source.scale
    field.offset = source.offset
    field.raw_low, field.raw_high = source.raw_range
    return 0


cdef int compile_layout(object message, Layout* layout) except -1:
    cdef bytes template = message.template, selector = message.selector
    cdef int length = len(template), i
    if length > (MAX_PAYLOAD if message.is_fd else 8) or len(selector) > length:
        raise ValueError(f"message {message.can_id:#x} has {length} bytes, too many for its kind of frame")
    if len(message.fields) > N_QUANTITIES:
        raise ValueError(f"message {message.can_id:#x} has more fields than there are quantities")
    memset(layout, 0, sizeof(Layout))
    layout.blank.can_id = message.can_id
    layout.blank.length = length
    layout.blank.flags = FD_FLAGS if message.is_fd else 0
    memcpy(layout.blank.data, <char*>template, length)
    layout.id_mask = 0xFFFF_FFFF & ~message.free_id_bits
    layout.selector_length = len(selector.rstrip(b"\0"))
    layout.shortest = max(length if message.shortest is None else message.shortest, layout.selector_length)
    memcpy(layout.selector, <char*>selector, len(selector))
    layout.n_fields = len(message.fields)
    for i in range(layout.n_fields):
        compile_field(message.fields[i], length, &layout.fields[i])
        layout.quantities |= 1 << layout.fields[i].quantity
    return 0


cdef bint matches(const Layout* layout, const Frame* frame) noexcept nogil:
    """Devices may pad a frame, so it can be longer than its layout."""
    cdef int i
    if (frame.can_id ^ layout.blank.can_id) & layout.id_mask or not layout.shortest <= frame.length <= MAX_PAYLOAD:
        return False
    for i in range(layout.selector_length):
        if (frame.data[i] ^ layout.blank.data[i]) & layout.selector[i]:
            return False
    return True


cdef inline uint64_t low_bits(int width) noexcept nogil:
    return (~<uint64_t>0) >> (64 - width)


cdef uint64_t extract(const BitField* field, const Frame* frame) noexcept nogil:
    if field.in_identifier:
        return frame.can_id >> (8 * field.low_byte + field.low_bit) & low_bits(field.width)
    cdef int byte = field.low_byte, done = 8 - field.low_bit
    cdef uint64_t raw = frame.data[byte] >> field.low_bit
    while done < field.width:
        byte += field.byte_step
        raw |= <uint64_t>frame.data[byte] << done
        done += 8
    return raw & low_bits(field.width)


cdef void insert(const BitField* field, uint64_t raw, Frame* frame) noexcept nogil:
    cdef int byte = field.low_byte, shift = field.low_bit
    cdef uint64_t mask = low_bits(field.width)
    cdef uint8_t* data = frame.data
    if field.in_identifier:
        shift += 8 * byte
        frame.can_id = <uint32_t>((frame.can_id & ~(mask << shift)) | ((raw & mask) << shift))
        return
    while mask:
        data[byte] = <uint8_t>((data[byte] & ~(mask << shift)) | ((raw & mask) << shift))
        raw >>= 8 - shift
        mask >>= 8 - shift
        byte += field.byte_step
        shift = 0


cdef int decode(const Layout* layout, const Frame* frame, double* values) noexcept nogil:
    """Returns one bit for each quantity that the frame was long enough to hold."""
    cdef const BitField* field
    cdef Bits bits
    cdef ShortBits short_bits
    cdef double number
    cdef int i, quantities = 0
    for i in range(layout.n_fields):
        field = &layout.fields[i]
        if field.n_bytes > frame.length:
            continue
        quantities |= 1 << field.quantity
        bits.raw = extract(field, frame)
        if field.is_float:
            short_bits.raw = <uint32_t>bits.raw
            number = short_bits.as_float if field.width == 32 else bits.as_double
        elif field.is_signed:
            number = <int64_t>(bits.raw << (64 - field.width)) >> (64 - field.width)
        else:
            number = bits.raw
        values[field.quantity] = number * field.scale + field.offset
    return quantities


cdef void encode(const Layout* layout, const double* values, Frame* frame) noexcept nogil:
    """Values saturate instead of wrapping, and NaN is sent as the value zero."""
    cdef const BitField* field
    cdef Bits bits
    cdef ShortBits short_bits
    cdef double number
    cdef int i
    frame[0] = layout.blank
    for i in range(layout.n_fields):
        field = &layout.fields[i]
        number = 0 if isnan(values[field.quantity]) else values[field.quantity]
        number = clamp((number - field.offset) / field.scale, field.raw_low, field.raw_high)
        if field.is_float and field.width == 32:
            short_bits.as_float = <float>number
            bits.raw = short_bits.raw
        elif field.is_float:
            bits.as_double = number
        elif number < 0:
            bits.raw = <uint64_t><int64_t>rint(number)
        else:
            bits.raw = <uint64_t>rint(number)
        insert(field, bits.raw, frame)


def pack(message, values):
    return pack_frame(message, values)[1]


def pack_frame(message, values):
    """The identifier and the payload that the loop would send for a mapping from quantity to value."""
    cdef Layout layout
    cdef Frame frame
    cdef double slots[N_QUANTITIES]
    compile_layout(message, &layout)
    slots = [values.get(quantity, 0.0) for quantity in QUANTITIES]
    encode(&layout, slots, &frame)
    return frame.can_id, (<char*>frame.data)[:frame.length]


def unpack(message, can_id, bytes payload):
    """The values that the loop would read from a frame, or None if it is another message."""
    cdef Layout layout
    cdef Frame frame
    cdef double slots[N_QUANTITIES]
    compile_layout(message, &layout)
    frame.can_id = can_id
    frame.length = min(len(payload), MAX_PAYLOAD)
    memcpy(frame.data, <char*>payload, frame.length)
    if not matches(&layout, &frame):
        return None
    found = decode(&layout, &frame, slots)
    return {quantity: slots[<int>slot] for slot, quantity in enumerate(QUANTITIES) if found >> slot & 1}
