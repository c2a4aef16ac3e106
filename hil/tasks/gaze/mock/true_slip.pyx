"""Retinal slip as it truly is."""

from hil.bodies cimport Bodies
from hil.tasks.gaze.score cimport MeasuredSlip
from hil_drivers.cycle cimport Cycle
from hil_drivers.joints cimport Joints
from hil_drivers.sensors.vision.lens cimport mounted_bearing

from hil_drivers.sensors.vision.decoder import SLIP_AXES


cdef class TrueSlip(MeasuredSlip):
    """The slip by the mock's true joint angles, with no lens, resolution or delay."""

    cdef Bodies bodies
    cdef const double* position_true
    cdef double* true_slip
    cdef const double[:, ::1] places, axes
    cdef int eyes[2]
    cdef double axes_in_body[2][9]
    cdef double target[3]

    def __init__(self, Joints joints, Bodies bodies, eyes, target_m):
        """Each of one or two `eyes` is a body's number, and the camera's axes in that body."""
        self.true_slip = joints.signals.claim("slip_true", "rad", SLIP_AXES)
        super().__init__(joints, len(eyes), "slip_true")
        self.bodies = bodies
        self.position_true = joints.find("position_true", "rad")
        self.places, self.axes = bodies.data.xpos, bodies.data.xmat
        for index, (eye, axes_in_body) in enumerate(eyes):
            self.eyes[<int>index] = eye
            self.axes_in_body[<int>index] = axes_in_body.ravel().tolist()
        self.target = list(target_m)

    cdef void observe(self, Cycle* cycle) noexcept nogil:
        cdef double hand[3]
        cdef int index, eye
        self.bodies.place_hand(self.position_true, hand)
        for index in range(self.n_eyes):
            eye = self.eyes[index]
            mounted_bearing(
                &self.places[eye, 0], &self.axes[eye, 0], self.axes_in_body[index], self.target,
                self.true_slip + 2 * index,
            )
        MeasuredSlip.observe(self, cycle)
