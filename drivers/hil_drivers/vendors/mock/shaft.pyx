"""A mock drive that works in the units of its own shaft, and on plain bytes. Hosts are little-endian."""

from libc.string cimport memcpy, memset

from hil_drivers.canbus.port cimport FD_FLAGS, Frame
from hil_drivers.cycle cimport clamp


cdef class ShaftDrive(MockDrive):
    def __init__(self, joint, settings):
        super().__init__(joint)
        self.node, self.gear_ratio, self.position_offset = settings.node, settings.gear_ratio, settings.position_offset
        self.sensed_at_s = -1

    cdef void sense(self, double at_s) noexcept nogil:
        """Set-up asks a varying number of times in one instant, which must not change the noise that follows."""
        if self.bus.is_frozen and self.sensed_at_s == self.now_s:
            return
        self.sensed_at_s = self.now_s
        self.sample(self.now_s - at_s)
        self.angle = (self.joint.position - self.position_offset) * self.gear_ratio
        self.speed, self.torque = self.joint.actuator.velocity * self.gear_ratio, self.joint.torque / self.gear_ratio

    cdef void exert(self, double torque) noexcept nogil:
        self.joint.command(torque * self.gear_ratio, self.now_s)

    cdef void power(self, bint is_on) noexcept nogil:
        self.joint.actuator.is_powered = is_on

    cdef void answer(self, uint32_t can_id, const uint8_t* data, int length, bint is_fd, double at_s) noexcept nogil:
        cdef Frame frame
        memset(&frame, 0, sizeof(Frame))
        frame.can_id, frame.length, frame.flags = can_id, length, FD_FLAGS if is_fd else 0
        memcpy(frame.data, data, length)
        self.send(&frame, at_s)


cdef unsigned int to_code(double value, double reach, int n_bits) noexcept nogil:
    """Firmware cuts the fraction off."""
    return <unsigned int>((clamp(value, -reach, reach) + reach) * ((1 << n_bits) - 1) / (2 * reach))


cdef double from_code(unsigned int code, double low, double high, int n_bits) noexcept nogil:
    return low + code * (high - low) / ((1 << n_bits) - 1)


cdef uint32_t get_word(const uint8_t* data) noexcept nogil:
    cdef uint32_t value
    memcpy(&value, data, 4)
    return value


cdef float get_float(const uint8_t* data) noexcept nogil:
    cdef float value
    memcpy(&value, data, 4)
    return value


cdef void put_word(uint8_t* data, uint32_t value) noexcept nogil:
    memcpy(data, &value, 4)


cdef void put_float(uint8_t* data, float value) noexcept nogil:
    memcpy(data, &value, 4)
