from libc.stdint cimport uint64_t

from hil_drivers.mock.cylinder cimport Cylinder, CylinderDesign
from hil_drivers.mock.gear cimport Gear, GearDesign


# One joint's actuator, transmission and sensors. Pressures are shares of the supply's,
# and flows are given as the joint speed that they would make.
cdef struct Design:
    bint is_hydraulic
    bint is_geared
    GearDesign gear
    bint has_cylinder  # One that the rig describes. Otherwise a hydraulic actuator is sized from its joint's limits.
    CylinderDesign cylinder
    bint holds_when_disabled
    double middle
    double half_span
    double stall_torque
    double no_load_speed
    double oil_stiffness  # Bulk modulus over supply pressure.
    double valve_lag_s
    double valve_deadband
    double leakage
    double force_bandwidth_rad_s
    double force_integral_s
    double flow_compensation
    double current_lag_s
    double torque_gain
    double cogging_torque
    double coulomb_torque
    double stiction_ratio
    double stribeck_speed
    double viscosity
    double bristle_stiffness
    double bristle_damping
    double hose_torque
    double encoder_resolution
    double encoder_noise
    double encoder_offset
    double encoder_delay_s
    double torque_noise
    double torque_bias


cdef struct Actuator:
    Design design
    uint64_t noise
    bint is_powered
    bint takes_spool  # The setpoint is a valve opening, not a torque.
    double setpoint
    bint is_stuck
    double spool
    double integral
    double pressure_a
    double pressure_b
    double torque
    double bristle  # How far the stuck contact has given.
    Gear gear
    Cylinder cylinder
    double external  # The torque that the surroundings exert.
    double position
    double velocity


cdef void preload(Actuator* actuator, double load) noexcept nogil
cdef double advance(Actuator* actuator, double supply, double step_s) noexcept nogil
cdef double read_encoder(Actuator* actuator, double ago_s) noexcept nogil
cdef double read_torque(Actuator* actuator) noexcept nogil
