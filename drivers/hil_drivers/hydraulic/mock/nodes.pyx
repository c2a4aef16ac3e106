"""A mock encoder (CiA 406) and a mock analogue module (CiA 401 or 404)."""

from libc.math cimport NAN, floor, ldexp

from hil_drivers.canopen.mock.node cimport CanopenNode, Scaled, write_scaled
from hil_drivers.mock.actuator cimport Actuator
from hil_drivers.mock.cylinder cimport CylinderDesign, cylinder_length
from hil_drivers.mock.faults cimport BROKEN_WIRE, FROZEN_SIGNAL, REVERSED_TORQUE, Faults
from hil_drivers.mock.joint cimport MockJoint
from hil_drivers.mock.noise cimport normal
from hil_drivers.tuples cimport tuple_item, tuple_size

cdef double PA_PER_BAR = 1e5


cdef enum:
    CHAMBER_A, CHAMBER_B, ROD


cdef enum:
    NOT_VALID = 0x1
    BELOW_RANGE = 0x4


cdef class Attachment(MockJoint):
    """The joint for a node that only watches it, and has faults of its own."""

    cdef void step(self, double now_s) noexcept nogil:
        pass


cdef class Encoder(CanopenNode):
    cdef MockJoint measured
    cdef Scaled count
    cdef bint is_on_cylinder
    cdef double period, position_offset

    def __init__(self, attachment, dictionary, MockJoint measured not None, drive):
        super().__init__(attachment, dictionary)
        length_m = drive.encoder.cylinder_length_m
        address = drive.objects["position"].address if "position" in drive.objects else (0x6004, 0)
        self.measured, self.is_on_cylinder, self.position_offset = measured, length_m is not None, drive.position_offset
        self.count = self.scaled(address, drive.position_scale, length_m or 0, True)
        self.period = (drive.encoder_period or 0) * (1 if drive.position_scale > 0 else -1)

    cdef void measure(self, double ago_s) noexcept nogil:
        cdef double arm
        self.measured.sample(self.now_s, ago_s)
        cdef double reading = self.measured.position - self.position_offset
        if self.is_on_cylinder:
            reading = cylinder_length(&self.measured.actuator.design.cylinder, reading, &arm)
        elif self.period:
            reading -= self.period * floor(reading / self.period)
        write_scaled(&self.count, reading)


cdef class Channel:
    cdef MockJoint joint
    cdef Faults faults
    cdef int source
    cdef Scaled count
    cdef double* status  # NULL in CiA 401, which has none.
    cdef const double* operating_mode  # NULL where a channel is always on.

    cdef double sensed(self, double now_s) noexcept nogil:
        """A reversed joint has its hoses crossed behind the pressure sensors, or its load cell's wires swapped."""
        cdef Actuator* actuator = self.joint.actuator
        cdef const CylinderDesign* design = &actuator.design.cylinder
        cdef bint is_reversed = self.joint.faults.is_on(REVERSED_TORQUE, now_s)
        cdef double noise = normal(&actuator.noise), force
        if self.source == ROD:
            force = actuator.cylinder.sensed_force + design.force_bias + design.force_noise * noise
            return -force if is_reversed else force
        cdef double pressure = actuator.cylinder.sensed_pressure[self.source ^ is_reversed]
        return (pressure + design.pressure_bias[self.source] + design.pressure_noise * noise) / PA_PER_BAR

    cdef void convert(self, double now_s) noexcept nogil:
        """With a broken wire CiA 401 counts no current, and CiA 404 does what WIKA's MH-4-CAN does below its range."""
        cdef int status = 0
        if self.operating_mode != NULL and self.operating_mode[0] == 0:
            status, self.count.raw.value[0] = NOT_VALID, 0
        elif self.faults.is_on(BROKEN_WIRE, now_s):
            status, self.count.raw.value[0] = NOT_VALID | BELOW_RANGE, 0
            if self.status != NULL:
                self.count.raw.value[0] = NAN if self.count.raw.is_float else -ldexp(1, self.count.raw.width - 1)
        elif not self.faults.is_on(FROZEN_SIGNAL, now_s):
            write_scaled(&self.count, self.sensed(now_s))
        if self.status != NULL:
            self.status[0] = status


cdef class AnalogueModule(CanopenNode):
    cdef tuple channels

    def __init__(self, attachment, dictionary):
        super().__init__(attachment, dictionary)
        self.channels = ()

    def wire(self, MockJoint joint not None, Faults faults not None, str key, settings):
        """Join a joint's sensor to the channel that the rig names."""
        cdef Channel channel = Channel()
        number, is_404 = settings.channel, settings.profile == "cia404"
        indices = (0x7130, 0x9130, 0x6130) if is_404 else (0x6401, 0x6402, 0x6403)
        address = indices[<int>("i16", "i32", "f32").index(settings.type)], number
        channel.joint, channel.faults = joint, faults
        channel.source = ("pressure_a", "pressure_b", "load_cell").index(key)
        channel.count = self.scaled(address, settings.scale, -settings.zero * settings.scale, True)
        if is_404:
            channel.status = self.output((0x6150, number))
        if is_404 and (0x6112, number) in self.dictionary:
            channel.operating_mode = self.input((0x6112, number))
        self.channels += (channel,)

    cdef void measure(self, double ago_s) noexcept nogil:
        cdef Py_ssize_t i
        for i in range(tuple_size(self.channels)):
            (<Channel>tuple_item(self.channels, i)).convert(self.now_s)
