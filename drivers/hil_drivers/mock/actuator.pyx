"""All that acts on a joint besides rigid-body dynamics: what the learner has to find out."""

from libc.math cimport M_SQRT2, copysign, exp, fabs, fmax, rint, sin, sqrt

from hil_drivers.cycle cimport clamp
from hil_drivers.mock.cylinder cimport fill_cylinder, preload_cylinder, seal_friction, sense_cylinder
from hil_drivers.mock.gear cimport preload_gear, turn_gear
from hil_drivers.mock.noise cimport normal

# Of half the stroke, on each side: ports and hoses. It keeps the oil's stiffness finite at the ends.
cdef double DEAD_VOLUME = 0.5
cdef double RELIEF_PRESSURE = 1.5  # Of the supply's. Only a load beyond the stall torque opens the relief valves.
# rad of ripple over half the range: as behind a gear, too fine for a learner's fields.
cdef double COGGING_PER_SPAN = 100
cdef double BYPASS_LEAKAGE = 0.5  # Of joined chambers: so much that the oil only damps a fall.
cdef double STRIBECK_CUTOFF = 6  # Times the Stribeck speed. Beyond it the curve's exponential is down to rounding.


cdef inline double lag(double value, double target, double lag_s, double step_s) noexcept nogil:
    return value + (target - value) * step_s / (lag_s + step_s)


cdef inline double orifice(double pressure_drop) noexcept nogil:
    """Check valves stop oil from flowing back, so a lost supply does not drain the cylinder."""
    return M_SQRT2 * sqrt(fmax(pressure_drop, 0))


cdef inline double stroke(const Actuator* actuator) noexcept nogil:
    """-1 at the lower limit and 1 at the upper."""
    return (actuator.position - actuator.design.middle) / actuator.design.half_span


cdef double hose(const Actuator* actuator) noexcept nogil:
    cdef double bend = stroke(actuator)
    return -actuator.design.hose_torque * (bend + bend * bend * bend) / 2


cdef void preload(Actuator* actuator, double load) noexcept nogil:
    """Start at rest: the oil or the brake already carries the load."""
    cdef const Design* design = &actuator.design
    load -= hose(actuator)
    if design.has_cylinder:
        preload_cylinder(
            &actuator.cylinder, &design.cylinder, design.middle - design.half_span, design.middle + design.half_span,
            actuator.position, load,
        )
        actuator.torque = load
    elif actuator.design.is_hydraulic:
        actuator.torque = clamp(load, -actuator.design.stall_torque, actuator.design.stall_torque)
        actuator.pressure_a = 0.5 + 0.5 * actuator.torque / actuator.design.stall_torque
        actuator.pressure_b = 1 - actuator.pressure_a
    elif actuator.design.is_geared:
        preload_gear(&actuator.gear, &actuator.design.gear, actuator.position, load)
    else:
        actuator.bristle = -load / actuator.design.bristle_stiffness


cdef double force_loop(Actuator* actuator, double step_s) noexcept nogil:
    """The drive's own PI loop. Return the valve opening that it asks for."""
    cdef const Design* design = &actuator.design
    cdef double spring = 2 * design.stall_torque * design.oil_stiffness / ((1 + DEAD_VOLUME) * design.half_span)
    cdef double flow = design.force_bandwidth_rad_s * (actuator.setpoint - read_torque(actuator)) / spring
    cdef double total = flow + actuator.integral + design.flow_compensation * actuator.velocity
    if fabs(total) < design.no_load_speed:
        actuator.integral += flow * step_s / design.force_integral_s
    return total / design.no_load_speed


cdef double hydraulic_torque(Actuator* actuator, double supply, double step_s) noexcept nogil:
    cdef const Design* design = &actuator.design
    cdef double a = actuator.pressure_a, b = actuator.pressure_b, wanted = 0, opening = 0
    if actuator.is_powered:
        wanted = actuator.setpoint if actuator.takes_spool else force_loop(actuator, step_s)
    else:
        actuator.integral = 0
    if not actuator.is_stuck:
        actuator.spool = lag(actuator.spool, clamp(wanted, -1, 1), design.valve_lag_s, step_s)
    if actuator.is_powered:  # Otherwise the blocking valve is shut, wherever the spool is.
        opening = copysign(fmax(fabs(actuator.spool) - design.valve_deadband, 0), actuator.spool)

    cdef double into_a = opening * design.no_load_speed * orifice(supply - a if opening > 0 else a)
    cdef double out_of_b = opening * design.no_load_speed * orifice(b if opening > 0 else supply - b)
    # Without a blocking valve, a disabled joint has its chambers joined.
    cdef double leakage = design.leakage if actuator.is_powered or design.holds_when_disabled else BYPASS_LEAKAGE
    cdef double passed = actuator.velocity + leakage * design.no_load_speed * (a - b)
    cdef double place = clamp(stroke(actuator), -1, 1)
    cdef double squeeze = step_s * design.oil_stiffness / design.half_span
    a = clamp(a + squeeze * (into_a - passed) / (1 + DEAD_VOLUME + place), 0, RELIEF_PRESSURE)
    b = clamp(b + squeeze * (passed - out_of_b) / (1 + DEAD_VOLUME - place), 0, RELIEF_PRESSURE)
    actuator.pressure_a, actuator.pressure_b = a, b
    actuator.torque = design.stall_torque * (a - b)
    return actuator.torque


cdef double electric_torque(Actuator* actuator, double step_s) noexcept nogil:
    cdef const Design* design = &actuator.design
    cdef double wanted = actuator.setpoint if actuator.is_powered else 0
    wanted = clamp(wanted, -design.stall_torque, design.stall_torque)
    actuator.torque = lag(actuator.torque, wanted, design.current_lag_s, step_s)
    return design.torque_gain * actuator.torque + design.cogging_torque * sin(COGGING_PER_SPAN * stroke(actuator))


cdef double friction(Actuator* actuator, double seals, double step_s) noexcept nogil:
    """A stiff spring that slips at the Stribeck curve, which gives true stiction. A brake raises the curve."""
    cdef const Design* design = &actuator.design
    cdef double speed = actuator.velocity / design.stribeck_speed
    cdef double slip = design.coulomb_torque + seals
    if fabs(speed) < STRIBECK_CUTOFF:
        slip += (design.stiction_ratio - 1) * slip * exp(-speed * speed)
    if design.holds_when_disabled and not (design.is_hydraulic or actuator.is_powered):
        slip = design.stall_torque
    cdef double reach = slip / design.bristle_stiffness
    actuator.bristle = clamp(actuator.bristle + actuator.velocity * step_s, -reach, reach)
    cdef double contact = design.bristle_stiffness * actuator.bristle + design.bristle_damping * actuator.velocity
    return -clamp(contact, -slip, slip) - design.viscosity * actuator.velocity


cdef double cylinder_torque(Actuator* actuator, double supply, double step_s) noexcept nogil:
    """With the friction of the seals and of the joint. While it is disabled, a blocking valve may be shut."""
    cdef const Design* design = &actuator.design
    if not actuator.is_stuck:
        actuator.spool = lag(
            actuator.spool, clamp(actuator.setpoint, -1, 1) if actuator.is_powered else 0, design.valve_lag_s, step_s
        )
    actuator.torque = fill_cylinder(
        &actuator.cylinder, &design.cylinder, actuator.spool if actuator.is_powered else 0, supply,
        not (actuator.is_powered or design.holds_when_disabled), actuator.position, actuator.velocity, step_s,
    )
    cdef double seals = seal_friction(&actuator.cylinder, &design.cylinder), drag = friction(actuator, seals, step_s)
    cdef double in_seals = drag * seals / (seals + design.coulomb_torque) if seals > 0 else 0
    sense_cylinder(&actuator.cylinder, &design.cylinder, actuator.torque + in_seals, step_s)
    return actuator.torque + drag


cdef double geared_torque(Actuator* actuator, double step_s) noexcept nogil:
    return turn_gear(
        &actuator.gear, &actuator.design.gear, electric_torque(actuator, step_s),
        actuator.design.holds_when_disabled and not actuator.is_powered, actuator.position, actuator.velocity, step_s,
    )


cdef double advance(Actuator* actuator, double supply, double step_s) noexcept nogil:
    """Return the torque on the joint for the next step."""
    if actuator.design.is_geared:
        return geared_torque(actuator, step_s) + hose(actuator) + actuator.external
    if actuator.design.has_cylinder:
        return cylinder_torque(actuator, supply, step_s) + hose(actuator) + actuator.external
    cdef double passive = friction(actuator, 0, step_s) + hose(actuator) + actuator.external
    if actuator.design.is_hydraulic:
        return passive + hydraulic_torque(actuator, supply, step_s)
    return passive + electric_torque(actuator, step_s)


cdef double read_encoder(Actuator* actuator, double ago_s) noexcept nogil:
    cdef const Design* design = &actuator.design
    cdef double position = actuator.position - actuator.velocity * (ago_s + design.encoder_delay_s)
    position += design.encoder_noise * normal(&actuator.noise) - design.encoder_offset
    return design.encoder_resolution * rint(position / design.encoder_resolution)


cdef double read_torque(Actuator* actuator) noexcept nogil:
    return actuator.torque + actuator.design.torque_bias + actuator.design.torque_noise * normal(&actuator.noise)
