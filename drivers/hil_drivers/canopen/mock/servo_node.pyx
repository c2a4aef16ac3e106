"""A mock CiA 402 drive: the whole state machine with its option codes, the torque and position modes, and homing."""

from libc.math cimport fabs, fmin

from hil_drivers.canopen.mock.node cimport CanopenNode, Scaled, read_scaled, write_scaled
from hil_drivers.cycle cimport clamp
from hil_drivers.mock.actuator cimport Design
from hil_drivers.mock.faults cimport REVERSED_TORQUE
from hil_drivers.mock.joint cimport MockJoint

from hil_drivers.canopen.mock import dictionary as _dictionary

cdef double BRAKING_LOOP_RAD = 0.6  # The velocity loop's bandwidth times the torque's lag, as in the joint's servo.
cdef double BRAKING_INTEGRAL_SHARE = 0.1  # Of that bandwidth.
cdef double STILL_SHARE = 0.002  # Of the no-load speed.
cdef double LONGEST_RAMP_S = 1.0  # A load that it cannot stop does not keep a drive from its next state.
cdef double HOMING_SHARE_PER_S = 0.25  # Of the joint's range.
cdef double AT_HOME_SHARE = 0.001  # Of the same: the width of its home switch.


cdef enum:
    SWITCH_ON_DISABLED = 0x40
    READY_TO_SWITCH_ON = 0x21
    SWITCHED_ON = 0x23
    OPERATION_ENABLED = 0x27
    QUICK_STOP_ACTIVE = 0x07
    FAULT_REACTION = 0x0F
    FAULT = 0x08
    NO_STATE = -1


cdef enum:
    START_BIT = 0x10
    RESET_BIT = 0x80
    VOLTAGE_AND_REMOTE = 0x210
    TARGET_REACHED = 0x400
    MODE_BIT = 0x1000  # It follows its target, or it has been homed.
    REFERENCED = 0x8000  # On a maxon drive.


cdef enum:
    PROFILE_TORQUE = 4
    HOMING = 6
    INTERPOLATED_POSITION = 7
    CYCLIC_POSITION = 8
    CYCLIC_TORQUE = 10


cdef enum:
    ABORT_CONNECTION
    QUICK_STOP
    SHUTDOWN
    DISABLE_OPERATION
    FAULT_OPTION
    N_OPTIONS


cdef enum:
    N_LIMITS = 4


# In the order above, with what a drive that lacks the object does.
cdef dict OPTIONS = {0x6007: 1, 0x605A: 2, 0x605B: 0, 0x605C: 1, 0x605E: 2}


def stall_torque(MockJoint joint not None):
    return joint.actuator.design.stall_torque


cdef class MotionDrive(CanopenNode):
    """Every ramp of an option code is the steepest that its torque limits allow."""

    cdef object control_address
    cdef const double* control_word
    cdef const double* mode
    cdef const double* homing_method
    cdef const double* torque_slope
    cdef const double* options[N_OPTIONS]
    cdef double usual_options[N_OPTIONS]
    cdef const double* limits[N_LIMITS]
    cdef double* status_word
    cdef double* mode_display
    cdef double* error_code
    cdef Scaled position, torque, target_torque, target_position, interpolated_position
    cdef double true_offset  # The joint's position at its home switch, and at an absolute encoder's zero.
    cdef bint is_incremental, is_homed, is_homing, shows_reference, has_slope
    cdef int state, last_word
    cdef int state_after_ramp  # NO_STATE while it is on none.
    cdef double ramp_began_s, braking_integral, held_position, ramped_torque

    def __init__(self, joint, dictionary, drive, double position_scale, double torque_scale):
        super().__init__(joint, dictionary)
        moved = {quantity: entry.address for quantity, entry in drive.objects.items()}
        self.control_address = moved.get("control_word", (0x6040, 0))
        self.control_word, self.mode = self.input(self.control_address), self.input((0x6060, 0))
        self.status_word = self.output(moved.get("status_word", (0x6041, 0)))
        self.mode_display, self.error_code = self.output((0x6061, 0)), self.output((0x603F, 0))
        self.homing_method, self.torque_slope = self.input((0x6098, 0)), self.input((0x6087, 0))
        self.has_slope = (0x6087, 0) in dictionary
        for i, (index, usual) in enumerate(OPTIONS.items()):
            self.usual_options[<int>i] = usual
            self.options[<int>i] = self.input((index, 0)) if (index, 0) in dictionary else &self.usual_options[<int>i]
        for i, index in enumerate((0x6072, 0x6073, 0x60E0, 0x60E1)):
            self.limits[<int>i] = self.input((index, 0))
        self.position = self.scaled(moved.get("position", (0x6064, 0)), position_scale, 0, True)
        self.torque = self.scaled(moved.get("torque", (0x6077, 0)), torque_scale, 0, True)
        self.target_torque = self.scaled(moved.get("setpoint", (0x6071, 0)), torque_scale, 0, False)
        self.target_position = self.scaled(moved.get("setpoint", (0x607A, 0)), position_scale, 0, False)
        self.interpolated_position = self.scaled(moved.get("setpoint", (0x60C1, 1)), position_scale, 0, False)
        self.true_offset, self.is_incremental = drive.position_offset, drive.encoder == "incremental"
        self.shows_reference = dictionary[0x1018, 1] == 0xFB
        self.power_on()
        if drive.mock.homed:
            self.is_homed = True
            self.count_from(self.true_offset)

    def before_write(self, address, value):
        if address == (0x6060, 0) and not self._has_mode(int(value)):
            raise _dictionary.Abort(_dictionary.BAD_VALUE)

    def _has_mode(self, mode):
        """A file's 0x6502 is often out of date, so its limit for 0x6060 and its target torque count as well."""
        listed = self.dictionary[0x6502, 0]
        if mode <= 0 or not listed or listed >> (mode - 1) & 1 or mode == self.dictionary.entries[0x6060, 0].high:
            return True
        return mode == CYCLIC_TORQUE and (0x6071, 0) in self.dictionary and not listed >> (PROFILE_TORQUE - 1) & 1

    def after_write(self, address):
        CanopenNode.after_write(self, address)
        if address == self.control_address:
            self.obey(<int>self.control_word[0])

    cdef double joint_position(self) noexcept nogil:
        return self.joint.actuator.position - self.joint.actuator.design.encoder_offset

    cdef void count_from(self, double position) noexcept nogil:
        self.position.offset = self.target_position.offset = self.interpolated_position.offset = position

    cdef void power_on(self) noexcept nogil:
        self.last_word, self.is_homed = 0, False
        self.count_from(self.joint_position() if self.is_incremental else self.true_offset)
        self.enter(SWITCH_ON_DISABLED)

    cdef void enter(self, int state) noexcept nogil:
        cdef bint was_powered = self.joint.actuator.is_powered
        self.state, self.state_after_ramp, self.is_homing = state, NO_STATE, False
        self.joint.actuator.is_powered = state & 0x7 == 0x7
        if self.joint.actuator.is_powered and not was_powered:
            self.joint.command(0, self.now_s)
            self.held_position, self.ramped_torque = self.joint_position(), 0

    cdef void stop(self, int option, int state_meanwhile, int state_after) noexcept nogil:
        """An option code of 0 lets go at once, and any other brakes first."""
        if not (self.joint.actuator.is_powered and self.options[option][0]):
            self.enter(state_after)
        elif self.state != state_meanwhile or self.state_after_ramp != state_after:
            self.enter(state_meanwhile)
            self.state_after_ramp, self.ramp_began_s, self.braking_integral = state_after, self.now_s, 0

    cdef void enter_fault(self) noexcept nogil:
        self.stop(FAULT_OPTION, FAULT_REACTION, FAULT)

    cdef void send_emergency(self, int code) noexcept nogil:
        self.error_code[0] = code
        CanopenNode.send_emergency(self, code)

    cdef void lose_host(self) noexcept nogil:
        cdef int reaction = <int>self.options[ABORT_CONNECTION][0]
        if reaction == 2 or reaction == 3:
            self.obey(0x0 if reaction == 2 else 0x2)
        elif reaction:
            self.enter_fault()

    cdef void obey(self, int word) noexcept nogil:
        """The numbers are those of the standard's transitions."""
        cdef int risen = word & ~self.last_word
        cdef bint would_stay = 5 <= self.options[QUICK_STOP][0] <= 8
        self.last_word = word
        if self.state == FAULT or self.state == FAULT_REACTION:
            if self.state == FAULT and risen & RESET_BIT:  # 15
                self.error_code[0] = self.error_register[0] = 0
                self.enter(SWITCH_ON_DISABLED)
        elif not word & 0x2:  # 7, 9, 10, 12
            self.enter(SWITCH_ON_DISABLED)
        elif self.state == QUICK_STOP_ACTIVE:
            if would_stay and word & 0xF == 0xF:  # 16
                self.enter(OPERATION_ENABLED)
        elif not word & 0x4:  # 7, 10, 11
            would_stay &= self.state == OPERATION_ENABLED
            self.stop(QUICK_STOP, QUICK_STOP_ACTIVE, QUICK_STOP_ACTIVE if would_stay else SWITCH_ON_DISABLED)
        elif not word & 0x1:  # 2, 6, 8
            self.stop(SHUTDOWN, OPERATION_ENABLED, READY_TO_SWITCH_ON)
        elif self.state == SWITCH_ON_DISABLED:
            pass
        elif not word & 0x8 or self.state == READY_TO_SWITCH_ON:  # 3, 5
            self.stop(DISABLE_OPERATION, OPERATION_ENABLED, SWITCHED_ON)
        elif self.state == SWITCHED_ON or self.state_after_ramp != NO_STATE:  # 4
            self.enter(OPERATION_ENABLED)
        if self.is_running() and self.mode[0] == <int>HOMING:
            self.is_homing = (self.is_homing and word & START_BIT) or (risen & START_BIT and self.homing_method[0])
            self.is_homed &= not self.is_homing

    cdef bint is_running(self) noexcept nogil:
        return self.state == OPERATION_ENABLED and self.state_after_ramp == NO_STATE

    cdef bint follows_target(self) noexcept nogil:
        cdef int mode = <int>self.mode[0]
        if mode == INTERPOLATED_POSITION:
            return self.is_running() and self.last_word & START_BIT
        return self.is_running() and (mode == CYCLIC_POSITION or mode == CYCLIC_TORQUE)

    cdef double torque_limit(self) noexcept nogil:
        """A limit that the file leaves blank or at 0 is taken as none."""
        cdef double limit = self.joint.actuator.design.stall_torque
        cdef int i
        for i in range(N_LIMITS):
            if self.limits[i][0]:
                limit = fmin(limit, self.limits[i][0] * fabs(self.torque.scale))
        return limit

    cdef void take_pdo(self) noexcept nogil:
        self.obey(<int>self.control_word[0])
        cdef int mode = <int>self.mode[0]
        cdef double limit = self.torque_limit()
        if not self.follows_target():
            return
        if mode == CYCLIC_TORQUE:
            self.joint.command(clamp(read_scaled(&self.target_torque), -limit, limit), self.now_s)
        else:
            self.held_position = read_scaled(
                &self.target_position if mode == CYCLIC_POSITION else &self.interpolated_position
            )
            self.joint.command_position(self.held_position, self.now_s)

    cdef void step(self, double now_s) noexcept nogil:
        cdef double step_s = self.joint.plant.step_s, reach, limit = self.torque_limit()
        self.joint.torque_limit = limit
        CanopenNode.step(self, now_s)
        if self.state_after_ramp != NO_STATE:
            self.brake(step_s, limit)
        elif self.is_running() and self.mode[0] == <int>PROFILE_TORQUE:
            reach = self.torque_slope[0] * fabs(self.torque.scale) * step_s if self.has_slope else 2 * limit
            self.ramped_torque += clamp(read_scaled(&self.target_torque) - self.ramped_torque, -reach, reach)
            self.joint.command(clamp(self.ramped_torque, -limit, limit), now_s)
        elif self.is_running() and not self.follows_target():
            if self.is_homing:
                self.seek_home(step_s)
            self.joint.command_position(self.held_position, now_s)

    cdef void brake(self, double step_s, double limit) noexcept nogil:
        """A drive that takes torques stops properly although the rig has its sign wrong. A position loop does not."""
        cdef const Design* design = &self.joint.actuator.design
        cdef bint takes_torque = <int>self.mode[0] in (PROFILE_TORQUE, CYCLIC_TORQUE)
        cdef double velocity = self.joint.actuator.velocity
        cdef double inertia = design.bristle_damping * design.bristle_damping / design.bristle_stiffness
        cdef double bandwidth = BRAKING_LOOP_RAD / (design.current_lag_s + step_s)
        if design.is_geared:
            inertia, velocity = design.gear.rotor_inertia, self.joint.actuator.gear.velocity
        cdef double damping = -inertia * bandwidth * velocity
        if fabs(damping + self.braking_integral) < limit:
            self.braking_integral += damping * BRAKING_INTEGRAL_SHARE * bandwidth * step_s
        self.joint.command(clamp(damping + self.braking_integral, -limit, limit), self.now_s)
        if takes_torque and self.joint.faults.is_on(REVERSED_TORQUE, self.now_s):
            self.joint.actuator.setpoint *= -1
        if self.state_after_ramp != self.state and (self.is_still() or self.now_s - self.ramp_began_s > LONGEST_RAMP_S):
            self.enter(self.state_after_ramp)

    cdef bint is_still(self) noexcept nogil:
        return fabs(self.joint.actuator.velocity) < STILL_SHARE * self.joint.actuator.design.no_load_speed

    cdef void seek_home(self, double step_s) noexcept nogil:
        """Methods 35 and 37 take the present position. Any other finds a switch at the joint's position_offset."""
        cdef double span = 2 * self.joint.actuator.design.half_span, reach = HOMING_SHARE_PER_S * span * step_s
        cdef bint is_here = self.homing_method[0] == 35 or self.homing_method[0] == 37
        if not is_here:
            self.held_position += clamp(self.true_offset - self.held_position, -reach, reach)
        if is_here or fabs(self.joint_position() - self.true_offset) < AT_HOME_SHARE * span:
            self.count_from(self.joint_position() if is_here else self.true_offset)
            self.is_homing, self.is_homed = False, True

    cdef void measure(self, double ago_s) noexcept nogil:
        cdef int status = self.state | VOLTAGE_AND_REMOTE
        self.joint.sample(self.now_s, ago_s)
        write_scaled(&self.position, self.joint.position)
        write_scaled(&self.torque, self.joint.torque)
        if self.mode[0] == <int>HOMING:
            status |= (MODE_BIT if self.is_homed else 0) | (0 if self.is_homing else TARGET_REACHED)
        elif self.follows_target():
            status |= MODE_BIT
        if self.state == QUICK_STOP_ACTIVE and self.is_still():
            status |= TARGET_REACHED
        self.status_word[0] = status | (REFERENCED if self.shows_reference and self.is_homed else 0)
        self.mode_display[0] = self.mode[0]
