"""A cylinder's joint inside the loop: its position and torque from several nodes, and a watch on each of them."""

from libc.math cimport M_PI, fabs, fmax, fmin, sqrt

from hil_drivers.canbus.codec cimport (
    ERROR_CODE, N_QUANTITIES, POSITION, TORQUE, Layout, compile_layout, decode, matches,
)
from hil_drivers.canbus.port cimport Frame
from hil_drivers.canopen.cyclic cimport take_service
from hil_drivers.canopen.valve_loop cimport SpoolDriver
from hil_drivers.cycle cimport AGAINST_VALVE, NO_FAULT, SIGNAL_BROKEN, Cycle, Fault, clamp, latch

from hil_drivers.hydraulic import settings as _settings

cdef int BAD_READINGS_TO_FAULT = 3  # One or two may be damaged frames, or a spike of pressure.
# A reading that keeps its exact value for this long is frozen, if the command has moved by this share of the
# torque limit meanwhile. The oil follows so large a change within the time, and friction cannot hide it.
cdef double FROZEN_S = 0.05, FROZEN_COMMAND_SHARE = 0.1
# So is one that used to flicker, if oil flows. Noise of a count turns a reading round in about half of its samples,
# and a ringing joint in under a quarter. The share is a mean over this time.
cdef double FLICKER_SHARE = 0.3, FLICKER_LAG_S = 0.25
cdef double FLOWING_SHARE = 0.03  # Of the full opening and the full speed: more than leakage and a valve's null shift.
cdef double AGAINST_FLOW_S = 0.15  # Longer than the lag of a valve that can control force, and than the oil's give.
cdef double EMPTY_SHARE = 0.05  # Of the supply. A chamber that is open to the tank may rightly rest below this.
cdef double LEAST_RESERVE = 0.25  # Of the stall force. Nearer the stall, the flow's square root is too uncertain.


cdef enum:
    VALVE_PDO, ENCODER_PDO  # Among the feedback.


cdef struct Part:
    unsigned int node
    int culprit


cdef struct Input:
    Part part
    Layout layout
    bint is_last_on_node, is_last_on_pdo  # What joints share is heard by each of them in turn.
    double newtons  # For each unit of its value.
    double low, high  # Of a valid value.
    double resting_below
    double value
    double heard_at_s, valid_at_s
    int n_bad
    double changed_at_s, least_command, most_command
    double last_step, flicker
    bint used_to_flicker


cdef class CylinderDriver(SpoolDriver):
    cdef Part encoder
    cdef Input inputs[2]
    cdef int n_inputs, status_flags
    cdef const double[::1] positions, lengths_m, arms_m
    cdef bint measures_length
    cdef double position_offset
    cdef double stall_n[2]  # Extending and retracting.
    cdef double speed_per_root_force, spool_per_force, torque_limit
    cdef bint is_blind  # Its readings cannot be trusted, so the valve stays closed until a reset.
    cdef double flow  # The piston's speed as a share of that with the valve wide open.
    cdef double with_flow_at_s  # When it last did not move against the valve.
    cdef double* shown

    def __init__(self, joints, settings, plan, double speed_per_root_force, double stiffness_n_m):
        """With the valve wide open, the piston's speed is `speed_per_root_force` · √(stall force - load)."""
        super().__init__(joints, settings, plan, 0, settings.integral_time_s, 1, settings.overlap)
        travel, areas_m2 = settings.installation.travel, settings.cylinder.areas_m2
        self.positions, self.lengths_m, self.arms_m = travel.positions, travel.lengths_m, travel.arms_m
        self.measures_length = settings.encoder.cylinder_length_m is not None
        if self.measures_length:
            self.encoder_period, self.position_offset = 0, settings.position_offset
        self.stall_n = [_settings.PA_PER_BAR * settings.supply_bar * area for area in areas_m2]
        self.speed_per_root_force, self.torque_limit = speed_per_root_force, plan.torque_limit
        full_speed = speed_per_root_force * sqrt((self.stall_n[0] + self.stall_n[1]) / 2)
        self.spool_per_force = 2 * M_PI * settings.force_bandwidth_hz / (stiffness_n_m * full_speed)
        self.status_flags = _settings.STATUS_FLAGS
        self.encoder = Part(settings.encoder.node, joints.signals.register_device(f"{plan.joint}.encoder"))
        for key in settings.inputs:
            self.add_input(settings, plan.joint, key)
        units = ["N" if key == "load_cell" else "bar" for key in settings.inputs]
        self.shown = self.joints.signals.claim(f"cylinder_{self.joint}", ["", *units], ["spool", *settings.inputs])

    cdef add_input(self, settings, joint, key):
        cdef Input* source = &self.inputs[self.n_inputs]
        each, (area_a, area_b) = settings.inputs[key], settings.cylinder.areas_m2
        module = settings.installation.modules[each.node]
        message = module.message_of((joint, key))
        source.part = Part(each.node, self.joints.signals.register_device(f"{joint}.{key}"))
        compile_layout(message, &source.layout)
        for place in module.inputs:
            source.is_last_on_node = place[0] == joint
            if module.message_of(place).can_id == message.can_id:
                source.is_last_on_pdo = place[0] == joint
        source.low, source.high = each.valid
        source.newtons, source.resting_below = 1, source.low
        if key != "load_cell":
            source.newtons = _settings.PA_PER_BAR * (area_a if key == "pressure_a" else -area_b)
            source.resting_below = EMPTY_SHARE * settings.supply_bar
        self.n_inputs += 1

    cdef void restart(self, double now_s) noexcept nogil:
        cdef int i
        SpoolDriver.restart(self, now_s)
        self.is_blind, self.with_flow_at_s = False, now_s
        for i in range(self.n_inputs):
            self.inputs[i].heard_at_s = self.inputs[i].changed_at_s = now_s
            self.inputs[i].valid_at_s, self.inputs[i].n_bad = -1, 0

    cdef void go_blind(self, Cycle* cycle, Fault fault, int culprit, double detail) noexcept nogil:
        self.is_blind = True
        latch(cycle, fault, culprit, detail)

    cdef bint take_part_service(self, const Part* part, const Frame* frame, Cycle* cycle) noexcept nogil:
        cdef Cycle own = cycle[0]  # An earlier fault must not hide this one from a joint that is being held.
        own.fault = NO_FAULT
        if not take_service(part.node, part.culprit, frame, &own):
            return False
        if own.fault != NO_FAULT:
            self.go_blind(cycle, own.fault, own.culprit, own.detail)
        return True

    cdef bint accept(self, const Frame* frame, double asked_at_s, Cycle* cycle) noexcept nogil:
        cdef Input* source
        cdef bint is_used_up = False
        cdef int i
        for i in range(self.n_inputs):
            source = &self.inputs[i]
            if matches(&source.layout, frame):
                self.take_reading(source, frame, cycle)
                is_used_up = source.is_last_on_pdo
            elif self.take_part_service(&source.part, frame, cycle):
                is_used_up = source.is_last_on_node
        if is_used_up or self.take_part_service(&self.encoder, frame, cycle):
            return True
        return SpoolDriver.accept(self, frame, asked_at_s, cycle)

    cdef void take_reading(self, Input* source, const Frame* frame, Cycle* cycle) noexcept nogil:
        cdef double decoded[N_QUANTITIES]
        decoded[ERROR_CODE] = 0
        decode(&source.layout, frame, decoded)
        cdef double value = decoded[TORQUE]
        source.heard_at_s = cycle.now_s
        if <int>decoded[ERROR_CODE] & self.status_flags or not source.low <= value <= source.high:
            source.n_bad += 1
            if source.n_bad >= BAD_READINGS_TO_FAULT:
                self.go_blind(cycle, SIGNAL_BROKEN, source.part.culprit, value)
            return
        self.watch_for_freeze(source, value, cycle)
        source.value, source.valid_at_s, source.n_bad = value, cycle.now_s, 0

    cdef void watch_for_freeze(self, Input* source, double value, Cycle* cycle) noexcept nogil:
        cdef double command = self.joints.torque_applied[self.joint], step = value - source.value
        source.flicker += ((step * source.last_step < 0) - source.flicker) * cycle.period_s / FLICKER_LAG_S
        source.last_step = step
        if step != 0 or value < source.resting_below or not self.is_regulating():
            source.changed_at_s, source.least_command, source.most_command = cycle.now_s, command, command
            source.used_to_flicker = source.flicker > FLICKER_SHARE
            return
        source.least_command = fmin(source.least_command, command)
        source.most_command = fmax(source.most_command, command)
        cdef bint is_pushed = source.most_command - source.least_command > FROZEN_COMMAND_SHARE * self.torque_limit
        if not (is_pushed or (source.used_to_flicker and fabs(self.flow) > FLOWING_SHARE)):
            return
        cycle.suspect |= is_pushed
        if cycle.now_s - source.changed_at_s > FROZEN_S:
            self.go_blind(cycle, SIGNAL_BROKEN, source.part.culprit, value)

    cdef void convert(self, int quantities) noexcept nogil:
        """Beyond the joint's limits, the last stretch of the table goes on straight."""
        if not (self.measures_length and quantities & (1 << POSITION)):
            return
        cdef double length_m = self.values[POSITION]
        cdef Py_ssize_t below = 0, above = self.lengths_m.shape[0] - 1, middle
        while above - below > 1:
            middle = (below + above) // 2
            if (length_m - self.lengths_m[middle]) * self.arms_m[0] > 0:
                below = middle
            else:
                above = middle
        cdef double share = (length_m - self.lengths_m[below]) / (self.lengths_m[above] - self.lengths_m[below])
        self.values[POSITION] = (
            self.positions[below] + share * (self.positions[above] - self.positions[below]) + self.position_offset
        )

    cdef double arm_m(self) noexcept nogil:
        """At the last estimate, which is for about when the sensors sampled and which a glitch does not move."""
        cdef int j = self.joint
        cdef double position = self.joints.position[j]
        if not self.joints.encoder_sound[j]:
            position = self.joints.position_measured[j]
        cdef Py_ssize_t last = self.positions.shape[0] - 1
        cdef double share = (position - self.positions[0]) / (self.positions[last] - self.positions[0])
        return self.arms_m[<Py_ssize_t>(fmin(fmax(share, 0), 1) * last + 0.5)]

    cdef void check_part(self, int culprit, double heard_at_s, Cycle* cycle) noexcept nogil:
        cdef int own = self.culprit
        self.culprit = culprit
        self.check_heard(heard_at_s, cycle)
        self.culprit = own

    cdef void check_silence(self, Cycle* cycle) noexcept nogil:
        """It follows a cycle's frames, so both pressures are of the same instant."""
        cdef double force_n = 0
        cdef int i
        self.check_heard(self.heard_at_s[VALVE_PDO], cycle)
        self.check_part(self.encoder.culprit, self.heard_at_s[ENCODER_PDO], cycle)
        for i in range(self.n_inputs):
            self.check_part(self.inputs[i].part.culprit, self.inputs[i].heard_at_s, cycle)
            force_n += self.inputs[i].newtons * self.inputs[i].value
            self.shown[1 + i] = self.inputs[i].value
        self.count_replies(cycle)
        if self.has_fresh_torque(cycle):
            self.values[TORQUE] = self.joints.torque_measured[self.joint] = force_n * self.arm_m()
        else:
            cycle.suspect = True
        self.check_direction(cycle)
        if self.is_blind:
            self.joints.active[self.joint] = 0

    cdef void check_direction(self, Cycle* cycle) noexcept nogil:
        """No load moves a piston against an open valve. It seems to if the spool is stuck or a sign is wrong."""
        cdef double spool = self.shown[0]
        if spool * self.flow >= 0 or fmin(fabs(spool) - self.overlap, fabs(self.flow)) < FLOWING_SHARE:
            self.with_flow_at_s = cycle.now_s
        elif cycle.now_s - self.with_flow_at_s > AGAINST_FLOW_S:
            self.go_blind(cycle, AGAINST_VALVE, self.culprit, self.joints.velocity[self.joint])

    cdef bint has_fresh_torque(self, Cycle* cycle) noexcept nogil:
        return self.inputs[0].valid_at_s == cycle.now_s and self.inputs[self.n_inputs - 1].valid_at_s == cycle.now_s

    cdef double setpoint(self, Cycle* cycle) noexcept nogil:
        """A spool's force loop, with the gains that the linkage and the load give it here. Positive extends."""
        cdef double arm_m = self.arm_m(), load_n = self.joints.torque_applied[self.joint] / arm_m
        cdef bint retracts = arm_m * self.joints.velocity[self.joint] < 0
        cdef double stall_n = self.stall_n[retracts]
        cdef double reserve_n = fmax(stall_n + load_n if retracts else stall_n - load_n, LEAST_RESERVE * stall_n)
        self.spool_per_torque = self.spool_per_force / arm_m
        self.full_spool_speed = self.speed_per_root_force * sqrt(reserve_n) / arm_m
        self.flow = self.joints.velocity[self.joint] / self.full_spool_speed
        self.shown[0] = clamp(SpoolDriver.setpoint(self, cycle), -1, 1)
        return self.shown[0]
