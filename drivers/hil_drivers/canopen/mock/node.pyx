"""A mock CANopen drive: network management, process data, and the state machines of CiA 408 and CiA 402."""

from libc.string cimport memcpy, memset

from hil_drivers.canbus.codec cimport (
    CONTROL_WORD, POSITION, SETPOINT, STATUS_WORD, TORQUE, Layout, compile_layout, decode, matches,
)
from hil_drivers.canbus.mock.drive cimport MockDrive
from hil_drivers.canbus.port cimport Frame
from hil_drivers.canopen.cia301 cimport (
    BOOT_UP, EMCY_BASE, HEARTBEAT_BASE, N_PDOS, NMT_ID, OPERATIONAL, PRE_OPERATIONAL, SDO_REPLY_BASE,
    SDO_REQUEST_BASE, STOPPED, SYNC_ID,
)
from hil_drivers.mock.actuator cimport read_torque

cdef int LAST_SYNCHRONOUS_TYPE = 240


cdef struct Pdo:
    Layout layout
    int kind  # The transmission type.
    double timer_s
    int n_syncs
    double sent_at_s
    bint is_pending  # A synchronous RPDO waits in `frame` for the next SYNC.
    Frame frame


cdef class CanopenNode(MockDrive):
    """What must be punctual. The object dictionary and its SDO server are `dictionary`, in Python."""

    cdef object dictionary
    cdef unsigned int node
    cdef int nmt_state
    cdef Pdo rpdos[N_PDOS]
    cdef Pdo tpdos[N_PDOS]
    cdef int n_rpdos, n_tpdos
    cdef public double heartbeat_s
    cdef double beat_at_s
    cdef bint obeys_bus  # Its mode objects are set as its profile needs.
    cdef int status
    cdef int last_word

    def __init__(self, joint, dictionary):
        super().__init__(joint)
        self.dictionary = dictionary
        self.node = dictionary.drive.node
        self.joint.actuator.takes_spool = dictionary.drive.takes_spool
        self.reboot()
        self.nmt_state = PRE_OPERATIONAL

    cdef void reboot(self) noexcept nogil:
        self.nmt_state, self.heartbeat_s, self.watchdog_s, self.last_word = BOOT_UP, 0, 0, 0
        self.power_on()
        with gil:
            self.dictionary.restore_defaults()

    cdef void power_on(self) noexcept nogil:
        pass

    cdef void obey(self, int word) noexcept nogil:
        pass

    cdef void enter_fault(self) noexcept nogil:
        pass

    cdef void fail(self, int code) noexcept nogil:
        cdef unsigned char payload[8]
        self.enter_fault()
        memset(payload, 0, 8)
        payload[0], payload[1], payload[2] = code & 0xFF, code >> 8 & 0xFF, 1
        self.send_service(EMCY_BASE, payload, 8)

    cdef void send_service(self, int base_id, const unsigned char* payload, int length) noexcept nogil:
        cdef Frame frame
        memset(&frame, 0, sizeof(Frame))
        frame.can_id, frame.length = base_id + self.node, length
        memcpy(frame.data, payload, length)
        if not self.is_cut_off():
            self.bus.send(&frame, self.now_s)

    cdef void step(self, double now_s) noexcept nogil:
        cdef unsigned char state = self.nmt_state
        cdef int i
        MockDrive.step(self, now_s)
        if self.is_cut_off():
            return
        if self.nmt_state == BOOT_UP or 0 < self.heartbeat_s <= now_s - self.beat_at_s:
            self.send_service(HEARTBEAT_BASE, &state, 1)
            self.beat_at_s = now_s
            self.nmt_state = self.nmt_state or PRE_OPERATIONAL
        if self.nmt_state != OPERATIONAL:
            return
        for i in range(self.n_tpdos):
            if self.tpdos[i].kind > LAST_SYNCHRONOUS_TYPE:
                if 0 < self.tpdos[i].timer_s <= now_s - self.tpdos[i].sent_at_s:
                    self.sample(0)
                    self.send_tpdo(&self.tpdos[i], now_s)

    cdef void send_tpdo(self, Pdo* pdo, double at_s) noexcept nogil:
        self.values[STATUS_WORD] = self.status
        self.transmit(&pdo.layout, at_s)
        pdo.n_syncs, pdo.sent_at_s = 0, at_s

    cdef void accept(self, const Frame* frame, double at_s, double now_s) noexcept nogil:
        cdef int i
        if self.is_cut_off():
            return
        if frame.can_id == NMT_ID and frame.length == 2 and frame.data[1] in (0, self.node):
            self.manage(frame.data[0])
        elif frame.can_id == SDO_REQUEST_BASE + self.node and frame.length == 8 and self.nmt_state != STOPPED:
            with gil:
                reply = self.dictionary.serve((<char*>frame.data)[:8], self)
                self.send_service(SDO_REPLY_BASE, <bytes>reply, 8)
        elif self.nmt_state == OPERATIONAL and frame.can_id == SYNC_ID:
            self.synchronise(at_s, now_s)
        elif self.nmt_state == OPERATIONAL:
            for i in range(self.n_rpdos):
                if matches(&self.rpdos[i].layout, frame):
                    self.commanded_at_s = now_s
                    self.rpdos[i].frame, self.rpdos[i].is_pending = frame[0], True
                    if self.rpdos[i].kind > LAST_SYNCHRONOUS_TYPE:
                        self.apply(&self.rpdos[i])

    cdef void manage(self, int command) noexcept nogil:
        if command == 0x01 and self.nmt_state != OPERATIONAL:
            with gil:
                self.start()
        elif command in (0x02, 0x80):
            self.nmt_state = STOPPED if command == 0x02 else PRE_OPERATIONAL
        elif command in (0x81, 0x82):
            self.reboot()

    cdef start(self):
        received, transmitted = self.dictionary.pdos()
        self.n_rpdos, self.n_tpdos = len(received), len(transmitted)
        load_pdos(received, self.rpdos)
        load_pdos(transmitted, self.tpdos)
        self.watchdog_s = min([timer_s for _, _, timer_s in received if timer_s], default=0)
        self.obeys_bus = self.dictionary.has_modes_set()
        self.commanded_at_s = self.now_s
        self.nmt_state = OPERATIONAL

    cdef void synchronise(self, double at_s, double now_s) noexcept nogil:
        cdef int i
        for i in range(self.n_rpdos):
            if self.rpdos[i].is_pending:
                self.apply(&self.rpdos[i])
        self.sample(now_s - at_s)
        for i in range(self.n_tpdos):
            self.tpdos[i].n_syncs += 1
            if self.tpdos[i].kind <= LAST_SYNCHRONOUS_TYPE and self.tpdos[i].n_syncs >= self.tpdos[i].kind:
                self.send_tpdo(&self.tpdos[i], at_s)

    cdef void apply(self, Pdo* pdo) noexcept nogil:
        pdo.is_pending = False
        decode(&pdo.layout, &pdo.frame, self.values)
        if pdo.layout.quantities & (1 << CONTROL_WORD):
            self.take_word(<int>self.values[CONTROL_WORD])
        if self.follows_setpoint() and self.obeys_bus:
            self.joint.command(self.values[SETPOINT], self.now_s)

    cdef void take_word(self, int word) noexcept nogil:
        cdef bint was_powered = self.joint.actuator.is_powered
        self.obey(word)
        if self.joint.actuator.is_powered and not was_powered:
            self.joint.actuator.setpoint = 0 if self.joint.actuator.takes_spool else read_torque(self.joint.actuator)
        self.last_word = word

    cdef bint follows_setpoint(self) noexcept nogil:
        return self.joint.actuator.is_powered

    def write_control_word(self, int word):
        self.take_word(word)

    def readings(self):
        self.sample(0)
        return {"status_word": self.status, "position": self.values[POSITION], "torque": self.values[TORQUE]}


cdef load_pdos(list sources, Pdo* pdos):
    memset(pdos, 0, N_PDOS * sizeof(Pdo))
    for i, (message, kind, timer_s) in enumerate(sources):
        compile_layout(message, &pdos[<int>i].layout)
        pdos[<int>i].kind, pdos[<int>i].timer_s = kind, timer_s


cdef enum:
    FAULT_DISABLED = 0x1
    INIT = 0x8
    DISABLED = 0x9
    HOLD = 0xB
    ACTIVE = 0xF
    READY_BIT = 0x8


cdef class FluidPowerDrive(CanopenNode):
    """CiA 408. It climbs one state for each control word, which is the strictest that devices ask for."""

    cdef void power_on(self) noexcept nogil:
        self.status, self.joint.actuator.is_powered = INIT, False

    cdef void enter_fault(self) noexcept nogil:
        self.status, self.joint.actuator.is_powered = FAULT_DISABLED, False

    cdef void obey(self, int word) noexcept nogil:
        cdef int wanted = READY_BIT | (7 if word & 7 == 7 else 3 if word & 3 == 3 else word & 1)
        if self.status == FAULT_DISABLED:
            if word & ~self.last_word & READY_BIT:
                self.status = DISABLED if word & 1 else INIT
        elif wanted <= self.status:
            self.status = wanted
        else:
            self.status = DISABLED if self.status == INIT else HOLD if self.status == DISABLED else ACTIVE
        self.joint.actuator.is_powered = self.status == HOLD or self.status == ACTIVE

    cdef bint follows_setpoint(self) noexcept nogil:
        return self.status == ACTIVE


cdef enum:
    SWITCH_ON_DISABLED = 0x40
    READY_TO_SWITCH_ON = 0x21
    SWITCHED_ON = 0x23
    OPERATION_ENABLED = 0x27
    FAULT = 0x08
    RESET_BIT = 0x80


cdef class MotionDrive(CanopenNode):
    """CiA 402. A quick stop closes the brake at once and ends in switch-on disabled."""

    cdef void power_on(self) noexcept nogil:
        self.status, self.joint.actuator.is_powered = SWITCH_ON_DISABLED, False

    cdef void enter_fault(self) noexcept nogil:
        self.status, self.joint.actuator.is_powered = FAULT, False

    cdef void obey(self, int word) noexcept nogil:
        if self.status == FAULT:
            if word & ~self.last_word & RESET_BIT:
                self.status = SWITCH_ON_DISABLED
        elif word & 0x6 != 0x6:
            self.status = SWITCH_ON_DISABLED
        elif word & 0x7 == 0x6:
            self.status = READY_TO_SWITCH_ON
        elif self.status != SWITCH_ON_DISABLED:
            self.status = OPERATION_ENABLED if word & 0x8 and self.status != READY_TO_SWITCH_ON else SWITCHED_ON
        self.joint.actuator.is_powered = self.status == OPERATION_ENABLED
