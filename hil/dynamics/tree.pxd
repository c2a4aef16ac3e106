cdef enum:
    PER_LINK = 10  # Inertial parameters, in the order of `Link.inertial` in robot.py.


cdef struct Vector:
    double x, y, z


cdef struct Axes:  # A rotation matrix, by columns.
    Vector x, y, z


cdef struct Link:
    # Constants, as in robot.py.
    int parent, joint
    bint is_slide
    double multiplier, offset
    Vector axis, origin
    Axes rotation
    # Its motion in the world, from the last regress(). The acceleration includes gravity's.
    Axes axes
    Vector place, direction, spin, spin_up, acceleration


cdef class Tree:
    cdef Link* links
    cdef int n_links
    cdef Link base

    # Add each link's columns to the joints' rows: those of link i on joint j begin at rows[j] + PER_LINK × i.
    cdef void regress(
        self, const double* position, const double* velocity, const double* acceleration, double** rows
    ) noexcept nogil
