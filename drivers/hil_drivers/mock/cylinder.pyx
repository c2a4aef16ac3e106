"""A cylinder with two chambers behind a four-way valve, and the mechanism through which it moves its joint."""

from libc.math cimport cos, fabs, fmax, hypot, sin, sqrt

from hil_drivers.cycle cimport clamp

cdef double RELIEF_PRESSURE = 1.5  # Of the supply's. Only a load beyond the stall force opens the relief valves.
cdef double BYPASS_FLOW = 0.25  # Of a wide open edge's: so much that joined chambers only damp a fall.
cdef double RESTING_PRESSURE = 0.4  # Of the supply's, on the rod's side: about what a run leaves there.


cdef struct Point:
    double x
    double y


cdef inline Point turned(const double* point, double angle) noexcept nogil:
    return Point(x=point[0] * cos(angle) - point[1] * sin(angle), y=point[0] * sin(angle) + point[1] * cos(angle))


cdef inline Point towards(Point end, const double* start) noexcept nogil:
    return Point(x=end.x - start[0], y=end.y - start[1])


cdef inline double cross(Point one, Point other) noexcept nogil:
    return one.x * other.y - one.y * other.x


cdef Point rocker_to_rod_pin(const CylinderDesign* design, Point coupler_pin) noexcept nogil:
    """Where the circles of the rocker and the coupler meet, on the side on which they were assembled."""
    cdef Point rod_pin = turned(design.rod_pin, 0)
    cdef Point rocker = towards(rod_pin, design.rocker_pivot), coupler = towards(rod_pin, design.coupler_pin)
    cdef Point gap = towards(coupler_pin, design.rocker_pivot)
    cdef double side = 1 if cross(towards(turned(design.coupler_pin, 0), design.rocker_pivot), rocker) > 0 else -1
    cdef double gap2 = gap.x * gap.x + gap.y * gap.y, rocker2 = rocker.x * rocker.x + rocker.y * rocker.y
    cdef double along = (rocker2 - coupler.x * coupler.x - coupler.y * coupler.y + gap2) / (2 * gap2)
    cdef double across = side * sqrt(fmax(rocker2 / gap2 - along * along, 1e-6))
    return Point(x=along * gap.x - across * gap.y, y=along * gap.y + across * gap.x)


cdef double cylinder_length(const CylinderDesign* design, double position, double* arm) noexcept nogil:
    """From pin to pin. `arm` gets the joint's torque for each newton in the rod, from the balance of moments."""
    if design.mechanism == LEVER:
        arm[0] = design.lever
        return design.lever * position
    cdef Point pin = turned(design.rod_pin, position - design.measured_at), radius = pin, coupler_pin, coupler
    cdef double transmission = 1
    if design.mechanism == FOUR_BAR:
        coupler_pin = turned(design.coupler_pin, position - design.measured_at)
        radius = rocker_to_rod_pin(design, coupler_pin)
        pin = Point(x=design.rocker_pivot[0] + radius.x, y=design.rocker_pivot[1] + radius.y)
        coupler = Point(x=coupler_pin.x - pin.x, y=coupler_pin.y - pin.y)
        transmission = cross(coupler_pin, coupler) / cross(radius, coupler)
    cdef Point rod = towards(pin, design.base_pin)
    cdef double length = hypot(rod.x, rod.y)
    arm[0] = transmission * cross(radius, rod) / length
    return length


cdef void preload_cylinder(
    Cylinder* cylinder, const CylinderDesign* design, double low, double high, double position, double load
) noexcept nogil:
    """The joint's range lies in the middle of the stroke, and the oil already carries the load."""
    cdef double ends = cylinder_length(design, low, &cylinder.arm) + cylinder_length(design, high, &cylinder.arm)
    cylinder.retracted_length = (ends - design.stroke) / 2
    cylinder_length(design, position, &cylinder.arm)
    cdef double force = load / cylinder.arm, b = RESTING_PRESSURE * design.supply
    cdef double a = clamp((force + b * design.area_b) / design.area_a, 0, design.supply)
    b = clamp((a * design.area_a - force) / design.area_b, 0, design.supply)
    cylinder.pressure[0] = cylinder.sensed_pressure[0] = a
    cylinder.pressure[1] = cylinder.sensed_pressure[1] = b
    cylinder.sensed_force = a * design.area_a - b * design.area_b


cdef inline double port_flow(
    const CylinderDesign* design, double spool, double supply, double pressure
) noexcept nogil:
    """Into a chamber that a positive spool joins to the supply. A check valve keeps oil from flowing back there."""
    cdef double from_supply = fmax(spool - design.overlap, 0) * sqrt(fmax(supply - pressure, 0))
    return design.orifice * (from_supply - fmax(-spool - design.overlap, 0) * sqrt(pressure))


cdef double fill_cylinder(
    Cylinder* cylinder, const CylinderDesign* design, double spool, double supply_share, bint is_bypassed,
    double position, double velocity, double step_s,
) noexcept nogil:
    """Let oil flow for a step, and return the torque of the pressures."""
    cdef double length = cylinder_length(design, position, &cylinder.arm)
    cdef double extension = clamp(length - cylinder.retracted_length, 0, design.stroke)
    cdef double a = cylinder.pressure[0], b = cylinder.pressure[1], speed = cylinder.arm * velocity
    cdef double supply = supply_share * design.supply, highest = RELIEF_PRESSURE * design.supply
    cdef double into_a = port_flow(design, spool, supply, a) - design.leakage * (a - b) - design.area_a * speed
    cdef double into_b = port_flow(design, -spool, supply, b) + design.leakage * (a - b) + design.area_b * speed
    if is_bypassed:  # Both go to the tank, since the rod's volume has to go somewhere.
        into_a -= BYPASS_FLOW * design.orifice * sqrt(a)
        into_b -= BYPASS_FLOW * design.orifice * sqrt(b)
    a += step_s * design.bulk_modulus * into_a / (design.area_a * (design.dead_length + extension))
    b += step_s * design.bulk_modulus * into_b / (design.area_b * (design.dead_length + design.stroke - extension))
    cylinder.pressure[0], cylinder.pressure[1] = clamp(a, 0, highest), clamp(b, 0, highest)
    return cylinder.arm * (cylinder.pressure[0] * design.area_a - cylinder.pressure[1] * design.area_b)


cdef double seal_friction(const Cylinder* cylinder, const CylinderDesign* design) noexcept nogil:
    """The torque at which the seals slide. Pressure presses their lips harder."""
    cdef double pressed = cylinder.pressure[0] * design.area_a + cylinder.pressure[1] * design.area_b
    return fabs(cylinder.arm) * (design.seal_preload + design.seal_share * pressed)


cdef void sense_cylinder(
    Cylinder* cylinder, const CylinderDesign* design, double rod_torque, double step_s
) noexcept nogil:
    cdef double share = step_s / (design.sensor_lag_s + step_s)
    cdef int i
    for i in range(2):
        cylinder.sensed_pressure[i] += share * (cylinder.pressure[i] - cylinder.sensed_pressure[i])
    cylinder.sensed_force += share * (rod_torque / cylinder.arm - cylinder.sensed_force)
