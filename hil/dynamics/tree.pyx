"""The rigid-body regressor: a tree's joint torques as a linear function of its links' inertial parameters."""

cimport cython
from cpython.mem cimport PyMem_Calloc, PyMem_Free
from libc.math cimport cos, sin


cdef inline Vector add(Vector a, Vector b) noexcept nogil:
    return Vector(a.x + b.x, a.y + b.y, a.z + b.z)


cdef inline Vector scale(double factor, Vector a) noexcept nogil:
    return Vector(factor * a.x, factor * a.y, factor * a.z)


cdef inline double dot(Vector a, Vector b) noexcept nogil:
    return a.x * b.x + a.y * b.y + a.z * b.z


cdef inline Vector cross(Vector a, Vector b) noexcept nogil:
    return Vector(a.y * b.z - a.z * b.y, a.z * b.x - a.x * b.z, a.x * b.y - a.y * b.x)


cdef inline Vector out_of(const Axes* axes, Vector a) noexcept nogil:
    return add(add(scale(a.x, axes.x), scale(a.y, axes.y)), scale(a.z, axes.z))


cdef inline Vector into(const Axes* axes, Vector a) noexcept nogil:
    return Vector(dot(axes.x, a), dot(axes.y, a), dot(axes.z, a))


cdef inline Vector turned(Vector a, Vector axis, double sine, double cosine) noexcept nogil:
    return add(add(scale(cosine, a), scale(sine, cross(axis, a))), scale((1 - cosine) * dot(axis, a), axis))


cdef inline void add_inertia_columns(double* columns, Vector a, Vector b) noexcept nogil:
    """The factors of aᵀ I b."""
    columns[0] += a.x * b.x
    columns[1] += a.x * b.y + a.y * b.x
    columns[2] += a.y * b.y
    columns[3] += a.x * b.z + a.z * b.x
    columns[4] += a.y * b.z + a.z * b.y
    columns[5] += a.z * b.z


cdef void move(Link* link, const Link* parent, double position, double velocity, double acceleration) noexcept nogil:
    """One step of the Newton-Euler recursion from the base outwards."""
    cdef Vector arm = out_of(&parent.axes, link.origin), rate, relative = Vector(0, 0, 0)
    cdef double sine, cosine
    link.axes.x = out_of(&parent.axes, link.rotation.x)
    link.axes.y = out_of(&parent.axes, link.rotation.y)
    link.axes.z = out_of(&parent.axes, link.rotation.z)
    link.direction = out_of(&link.axes, link.axis)
    link.spin, link.spin_up = parent.spin, parent.spin_up
    rate = scale(velocity, link.direction)
    if link.is_slide:
        arm = add(arm, scale(position, link.direction))
        relative = add(scale(acceleration, link.direction), scale(2, cross(parent.spin, rate)))
    else:
        sine, cosine = sin(position), cos(position)
        link.axes.x = turned(link.axes.x, link.direction, sine, cosine)
        link.axes.y = turned(link.axes.y, link.direction, sine, cosine)
        link.axes.z = turned(link.axes.z, link.direction, sine, cosine)
        link.spin = add(parent.spin, rate)
        link.spin_up = add(parent.spin_up, add(scale(acceleration, link.direction), cross(parent.spin, rate)))
    link.place = add(parent.place, arm)
    link.acceleration = add(
        add(parent.acceleration, relative), add(cross(parent.spin_up, arm), cross(parent.spin, cross(parent.spin, arm)))
    )


cdef Vector vector(values):
    return Vector(values[0], values[1], values[2])


@cython.final
cdef class Tree:
    def __init__(self, robot):
        cdef Link* link
        cdef Py_ssize_t i
        self.n_links = len(robot.links)
        self.links = <Link*>PyMem_Calloc(self.n_links + 1, sizeof(Link))
        if self.links == NULL:
            raise MemoryError
        self.base.axes.x.x = self.base.axes.y.y = self.base.axes.z.z = 1
        self.base.acceleration = scale(-1, vector(robot.gravity))
        for i, given in enumerate(robot.links):
            link = &self.links[i]
            link.parent, link.joint, link.is_slide = given.parent, given.joint, given.is_slide
            link.multiplier, link.offset = given.multiplier, given.offset
            link.axis, link.origin = vector(given.axis), vector(given.origin)
            x, y, z = zip(*given.rotation)
            link.rotation.x, link.rotation.y, link.rotation.z = vector(x), vector(y), vector(z)

    def __dealloc__(self):
        PyMem_Free(self.links)

    cdef void regress(
        self, const double* position, const double* velocity, const double* acceleration, double** rows
    ) noexcept nogil:
        cdef Link* link
        cdef const Link* carrier
        cdef Vector spin, spin_up, linear, direction, turn, shift, moment
        cdef double* columns
        cdef double ratio
        cdef int i, j, k
        for i in range(self.n_links):
            link = &self.links[i]
            j, ratio = max(link.joint, 0), link.multiplier if link.joint >= 0 else 0
            move(
                link,
                &self.links[link.parent] if link.parent >= 0 else &self.base,
                ratio * position[j] + link.offset,
                ratio * velocity[j],
                ratio * acceleration[j],
            )
            spin, spin_up = into(&link.axes, link.spin), into(&link.axes, link.spin_up)
            linear = into(&link.axes, link.acceleration)
            # A joint's torque is the power of the link's wrench for each unit of that joint's speed.
            k = i
            while k >= 0:
                carrier = &self.links[k]
                k = carrier.parent
                if carrier.joint < 0:
                    continue
                direction = scale(carrier.multiplier, carrier.direction)
                if carrier.is_slide:
                    turn, shift = Vector(0, 0, 0), into(&link.axes, direction)
                else:
                    turn = into(&link.axes, direction)
                    shift = into(&link.axes, cross(direction, add(link.place, scale(-1, carrier.place))))
                moment = add(add(cross(shift, spin_up), cross(spin, cross(spin, shift))), cross(linear, turn))
                columns = rows[carrier.joint] + PER_LINK * i
                columns[0] += dot(shift, linear)
                columns[1] += moment.x
                columns[2] += moment.y
                columns[3] += moment.z
                add_inertia_columns(columns + 4, turn, spin_up)
                add_inertia_columns(columns + 4, cross(turn, spin), spin)
