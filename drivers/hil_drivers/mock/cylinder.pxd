cpdef enum Mechanism:
    LEVER  # The piston moves in proportion to the joint.
    PINS  # The rod is pinned to the moving link.
    FOUR_BAR  # The rod is pinned to a rocker, which a coupler joins to the moving link.


# In SI units. Points are (x, y) from the joint's axis, as they lie at the position `measured_at`.
cdef struct CylinderDesign:
    double area_a  # Of the chamber that extends it.
    double area_b
    double stroke
    double dead_length  # Ports and hoses, as a length of each chamber.
    double supply
    double bulk_modulus
    double orifice  # The flow over one wide open edge, for each root of its pressure drop.
    double overlap
    double leakage  # The flow past the piston, for each pascal across it.
    double seal_preload  # The seals' friction without pressure,
    double seal_share  # and the share of the chambers' forces that pressure adds to it.
    double sensor_lag_s
    double pressure_noise
    double pressure_bias[2]
    double force_noise
    double force_bias
    int mechanism
    double lever
    double measured_at
    double base_pin[2]
    double rod_pin[2]
    double rocker_pivot[2]
    double coupler_pin[2]


cdef struct Cylinder:
    double retracted_length
    double arm
    double pressure[2]
    double sensed_pressure[2]
    double sensed_force  # In the rod, so without what the seals take.


cdef double cylinder_length(const CylinderDesign* design, double position, double* arm) noexcept nogil
cdef void preload_cylinder(
    Cylinder* cylinder, const CylinderDesign* design, double low, double high, double position, double load
) noexcept nogil
cdef double fill_cylinder(
    Cylinder* cylinder, const CylinderDesign* design, double spool, double supply_share, bint is_bypassed,
    double position, double velocity, double step_s,
) noexcept nogil
cdef double seal_friction(const Cylinder* cylinder, const CylinderDesign* design) noexcept nogil
cdef void sense_cylinder(
    Cylinder* cylinder, const CylinderDesign* design, double rod_torque, double step_s
) noexcept nogil
