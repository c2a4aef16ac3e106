cdef enum:
    N_ASPERITIES = 4


# A motor behind a gear, all as seen from the joint.
cdef struct GearDesign:
    double rotor_inertia
    double stiffness
    double damping
    double backlash  # From flank to flank.
    double ripple  # The amplitude of the transmission's error,
    double ripple_per_travel  # and its phase for each unit of the joint's travel.
    double pre_sliding  # The travel after a reversal by which all of the contact slides.
    double dry_torque
    double load_share  # Of the transmitted torque, which adds to that.
    double viscous_torque  # At
    double speed_limit
    double warm_loss  # The share of all friction that a fully warm gear lacks.
    double warming_s


cdef struct Gear:
    double position  # The rotor's.
    double velocity
    double deflections[N_ASPERITIES]
    double warmth  # 0 when cold, and 1 when fully warm.


cdef void preload_gear(Gear* gear, const GearDesign* design, double position, double load) noexcept nogil
cdef double turn_gear(
    Gear* gear, const GearDesign* design, double motor_torque, bint is_braked, double position, double velocity,
    double step_s,
) noexcept nogil
