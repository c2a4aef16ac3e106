"""A mock CiA 408 device."""

from hil_drivers.canopen.mock.node cimport CanopenNode, Scaled, read_scaled, write_scaled
from hil_drivers.mock.actuator cimport read_torque


cdef enum:
    FAULT_DISABLED = 0x1
    INIT = 0x8
    DISABLED = 0x9
    HOLD = 0xB
    ACTIVE = 0xF
    READY_BIT = 0x8
    FULL_SPOOL = 16384


cdef class FluidPowerDrive(CanopenNode):
    """It climbs one state for each control word, which is the strictest that devices ask for."""

    cdef object control_address
    cdef const double* control_word
    cdef const double* device_mode
    cdef const double* control_mode
    cdef double* status_word
    cdef Scaled setpoint, position, torque
    cdef int status, last_word
    cdef int own_modes[2]  # In which it follows the setpoint.
    cdef bint is_axis  # It has the joint's sensors.

    def __init__(self, joint, dictionary, drive):
        super().__init__(joint, dictionary)
        moved = {quantity: entry.address for quantity, entry in drive.objects.items()}
        self.control_address = moved.get("control_word", (0x6040, 0))
        self.control_word = self.input(self.control_address)
        self.status_word = self.output(moved.get("status_word", (0x6041, 0)))
        self.device_mode, self.control_mode = self.input((0x6042, 0)), self.input((0x6043, 0))
        self.is_axis = "position" in drive.mapped_objects
        if self.is_axis:
            self.position = self.scaled(
                moved.get("position", (0x6601, 1)), drive.position_scale, drive.position_offset, True
            )
            self.torque = self.scaled(moved.get("torque", (0x6581, 1)), drive.torque_scale, 0, True)
        if drive.takes_spool:
            opening = <double>drive.spool_direction / FULL_SPOOL
            self.setpoint = self.scaled(moved.get("setpoint", (0x6300, 1)), opening, 0, False)
            modes = 1, 2
        else:
            self.setpoint = self.scaled(moved.get("setpoint", (0x6580, 1)), drive.torque_scale, 0, False)
            modes = 8, 8
        if drive.stated_mode is not None:  # The rig has it from the manual of the valve that this one plays.
            modes = drive.stated_mode, drive.stated_mode
        self.own_modes[0], self.own_modes[1] = modes if (0x6043, 0) in dictionary else (0, 0)
        self.joint.actuator.takes_spool = drive.takes_spool
        self.power_on()

    def after_write(self, address):
        CanopenNode.after_write(self, address)
        if address == self.control_address:
            self.obey(<int>self.control_word[0])

    cdef void power_on(self) noexcept nogil:
        self.status, self.joint.actuator.is_powered, self.last_word = INIT, False, 0

    cdef void enter_fault(self) noexcept nogil:
        self.status, self.joint.actuator.is_powered = FAULT_DISABLED, False

    cdef void measure(self, double ago_s) noexcept nogil:
        if self.is_axis:
            self.joint.sample(self.now_s, ago_s)
            write_scaled(&self.position, self.joint.position)
            write_scaled(&self.torque, self.joint.torque)
        self.status_word[0] = self.status

    cdef void take_pdo(self) noexcept nogil:
        self.obey(<int>self.control_word[0])
        cdef bint has_own_mode = self.control_mode[0] in (self.own_modes[0], self.own_modes[1])
        if self.status == ACTIVE and self.device_mode[0] == 1 and has_own_mode:
            self.joint.command(read_scaled(&self.setpoint), self.now_s)

    cdef void obey(self, int word) noexcept nogil:
        cdef int wanted = READY_BIT | (7 if word & 7 == 7 else 3 if word & 3 == 3 else word & 1)
        cdef bint was_powered = self.joint.actuator.is_powered
        if self.status == FAULT_DISABLED:
            if word & ~self.last_word & READY_BIT:
                self.status = DISABLED if word & 1 else INIT
        elif wanted <= self.status:
            self.status = wanted
        else:
            self.status = DISABLED if self.status == INIT else HOLD if self.status == DISABLED else ACTIVE
        self.joint.actuator.is_powered = self.status == HOLD or self.status == ACTIVE
        if self.joint.actuator.is_powered and not was_powered:
            self.joint.actuator.setpoint = 0 if self.joint.actuator.takes_spool else read_torque(self.joint.actuator)
        self.last_word = word
