"""A geared motor: a rotor of its own, whose friction follows Maxwell's slip model, on a spring with backlash."""

from libc.math cimport copysign, fabs, fmax, fmin, pow, sin

from hil_drivers.cycle cimport clamp

# Each asperity is a spring that slips after its share of the pre-sliding travel, and carries its share of the friction.
# On a UR10e most of the friction has reversed within a tenth of that travel, and the rest takes long.
cdef double SLIP_SHARES[N_ASPERITIES]
cdef double FRICTION_SHARES[N_ASPERITIES]
SLIP_SHARES[:] = [0.04, 0.15, 0.4, 1.0]
FRICTION_SHARES[:] = [0.35, 0.3, 0.2, 0.15]

cdef double VISCOUS_EXPONENT = 0.75  # Grease thins as it is sheared, so the UR10e's friction bends over with speed.
cdef double WARMING_SPEED = 0.2  # Of the speed limit: the brisk work that warms a gear fully.


cdef inline double transmission_error(const Gear* gear, const GearDesign* design) noexcept nogil:
    return design.ripple * sin(design.ripple_per_travel * gear.position)


cdef void preload_gear(Gear* gear, const GearDesign* design, double position, double load) noexcept nogil:
    gear.position = position + load / design.stiffness + copysign(design.backlash / 2, load)
    gear.position -= transmission_error(gear, design)


cdef double friction(Gear* gear, const GearDesign* design, double transmitted, double step_s) noexcept nogil:
    cdef double speed = fabs(gear.velocity) / design.speed_limit, slip, sliding = 0
    cdef int i
    for i in range(N_ASPERITIES):
        slip = SLIP_SHARES[i] * design.pre_sliding / 2  # A reversal takes it from one side to the other.
        gear.deflections[i] = clamp(gear.deflections[i] + gear.velocity * step_s, -slip, slip)
        sliding += FRICTION_SHARES[i] * gear.deflections[i] / slip
    gear.warmth += (fmin(speed / WARMING_SPEED, 1) - gear.warmth) * step_s / design.warming_s
    return (1 - design.warm_loss * gear.warmth) * (
        sliding * (design.dry_torque + design.load_share * fabs(transmitted))
        + copysign(design.viscous_torque * pow(speed, VISCOUS_EXPONENT), gear.velocity)
    )


cdef double turn_gear(
    Gear* gear, const GearDesign* design, double motor_torque, bint is_braked, double position, double velocity,
    double step_s,
) noexcept nogil:
    """Step the rotor, and return the torque on the joint, which is at `position`."""
    cdef double twist = gear.position + transmission_error(gear, design) - position
    cdef double strain = copysign(fmax(fabs(twist) - design.backlash / 2, 0), twist)
    cdef double transmitted = design.stiffness * strain + design.damping * (gear.velocity - velocity)
    if transmitted * strain <= 0:  # Teeth can only push.
        transmitted = 0
    cdef double net = motor_torque - transmitted - friction(gear, design, transmitted, step_s)
    gear.velocity = 0 if is_braked else gear.velocity + net * step_s / design.rotor_inertia
    gear.position += gear.velocity * step_s
    return transmitted
