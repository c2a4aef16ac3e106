"""A mock CiA 301 node: network management, process data and watchdogs. A device profile subclasses it.

It packs its frames by its own mappings and shares no table with the driver.
"""

from libc.math cimport ldexp, rint
from libc.stdint cimport int32_t, int64_t, uint32_t
from libc.string cimport memcpy, memset

from hil_drivers.canbus.port cimport FD_FLAGS
from hil_drivers.canopen.cia301 cimport (
    BOOT_UP, EMCY_BASE, HEARTBEAT_BASE, NMT_ID, OPERATIONAL, PRE_OPERATIONAL, SDO_REPLY_BASE, SDO_REQUEST_BASE,
    STOPPED, SYNC_ID,
)
from hil_drivers.cycle cimport clamp

from hil_drivers.canopen import objects as _objects
from hil_drivers.canopen import traffic as _traffic

cdef unsigned int REMOTE_FRAME = 0x40000000
cdef int LAST_SYNCHRONOUS_TYPE = 240


cdef union Bits:
    uint32_t raw
    float as_float


cdef double read_scaled(const Scaled* target) noexcept nogil:
    return target.raw.value[0] * target.scale + target.offset


cdef void write_scaled(const Scaled* target, double quantity) noexcept nogil:
    cdef double value = (quantity - target.offset) / target.scale
    cdef double low = -ldexp(1, target.raw.width - 1) if target.raw.is_signed else 0
    if not target.raw.is_float:
        value = rint(clamp(value, low, low + ldexp(1, target.raw.width) - 1))
    target.raw.value[0] = value


cdef void store(const Object* source, unsigned char* data) noexcept nogil:
    cdef Bits bits
    cdef int i
    if source.is_float:
        bits.as_float = <float>source.value[0]
    else:
        bits.raw = <uint32_t><int64_t>source.value[0]
    for i in range(source.width // 8):
        data[i] = bits.raw >> 8 * i & 0xFF


cdef void load(const Object* target, const unsigned char* data) noexcept nogil:
    cdef Bits bits
    cdef int i, spare = 32 - target.width
    bits.raw = 0
    for i in range(target.width // 8):
        bits.raw |= <uint32_t>data[i] << 8 * i
    if target.is_float:
        target.value[0] = bits.as_float
    elif target.is_signed:
        target.value[0] = <int32_t>(bits.raw << spare) >> spare
    else:
        target.value[0] = bits.raw


cdef class CanopenNode(MockDrive):
    """What must be punctual. The object dictionary and its SDO server are `dictionary`, in Python."""

    def __init__(self, joint, dictionary):
        """A subclass binds its objects after this, and then calls power_on()."""
        super().__init__(joint)
        self.dictionary = dictionary
        self.objects, self.defaults = dictionary.values, dictionary.defaults
        self.node, self.is_fd, self.nmt_state = dictionary.node, dictionary.is_fd, PRE_OPERATIONAL
        self.heartbeat_ms = self.input(_objects.HEARTBEAT_TIME)
        self.guard_ms, self.life_factor = self.input(_objects.GUARD_TIME), self.input(_objects.LIFE_TIME_FACTOR)
        self.error_behaviour = self.input(_objects.ERROR_BEHAVIOUR)
        self.error_register = self.output(_objects.ERROR_REGISTER)
        self._load_watched()

    cdef const double* input(self, address) except NULL:
        return &self.objects[<Py_ssize_t>self.dictionary.slot(address)]

    cdef double* output(self, address) except NULL:
        return &self.objects[<Py_ssize_t>self.dictionary.slot(address, is_output=True)]

    cdef Scaled scaled(self, address, double scale, double offset, bint is_output) except *:
        kind = self.dictionary.type_of(address)
        cdef double* value = &self.objects[<Py_ssize_t>self.dictionary.slot(address, is_output)]
        return Scaled(Object(value, kind.width, kind.signed, kind.is_float), scale, offset)

    cdef void power_on(self) noexcept nogil:
        pass

    cdef void measure(self, double ago_s) noexcept nogil:
        pass

    cdef void take_pdo(self) noexcept nogil:
        pass

    cdef void enter_fault(self) noexcept nogil:
        pass

    cdef void lose_host(self) noexcept nogil:
        self.enter_fault()

    cdef bint is_live(self) noexcept nogil:
        return self.joint.actuator.is_powered

    def before_read(self, address):
        if address[0] >= 0x2000:
            self.measure(0)

    def before_write(self, address, value):
        pass

    def after_write(self, address):
        if address[0] == _objects.HEARTBEAT_CONSUMER or address == _objects.LIFE_TIME_FACTOR:
            self._load_watched()

    def _load_watched(self):
        watched = self.dictionary.watched()[:MAX_WATCHED]
        self.n_watched, self.guarded_at_s = len(watched), -1
        for i, (number, timeout_s) in enumerate(watched):
            self.watched[<int>i] = Watched(HEARTBEAT_BASE + number, timeout_s, -1)

    cdef void reboot(self) noexcept nogil:
        self.nmt_state = BOOT_UP
        memcpy(&self.objects[0], &self.defaults[0], self.objects.shape[0] * sizeof(double))
        self.power_on()
        with gil:
            self._load_watched()

    cdef void fail(self, int code) noexcept nogil:
        self.enter_fault()
        self.send_emergency(code)

    cdef void send_emergency(self, int code) noexcept nogil:
        cdef unsigned char payload[8]
        self.error_register[0] = 0x11 if code == LOST_HEARTBEAT or code == RPDO_TIMEOUT else 0x01
        memset(payload, 0, 8)
        payload[0], payload[1], payload[2] = code & 0xFF, code >> 8 & 0xFF, <int>self.error_register[0]
        self.send_service(EMCY_BASE, payload, 8)

    cdef void send_service(self, int base_id, const unsigned char* payload, int length) noexcept nogil:
        cdef Frame frame
        memset(&frame, 0, sizeof(Frame))
        frame.can_id, frame.length = base_id + self.node, length
        memcpy(frame.data, payload, length)
        if not self.is_cut_off():
            self.bus.send(&frame, self.now_s)

    cdef void step(self, double now_s) noexcept nogil:
        cdef unsigned char state
        cdef int i
        MockDrive.step(self, now_s)
        if self.joint.has_watchdog(now_s):
            self.watch()
        if self.is_cut_off():
            return
        if self.nmt_state == BOOT_UP or 0 < 1e-3 * self.heartbeat_ms[0] <= now_s - self.beat_at_s:
            state = self.nmt_state
            self.send_service(HEARTBEAT_BASE, &state, 1)
            self.beat_at_s = now_s
            self.nmt_state = self.nmt_state or PRE_OPERATIONAL
        if self.nmt_state != OPERATIONAL:
            return
        for i in range(self.n_tpdos):
            if self.tpdos[i].kind > LAST_SYNCHRONOUS_TYPE:
                if 0 < self.tpdos[i].timer_s <= now_s - self.tpdos[i].last_s:
                    self.measure(0)
                    self.send_tpdo(&self.tpdos[i], now_s)

    cdef void watch(self) noexcept nogil:
        """Each watchdog starts with a first frame, and once expired waits for the next."""
        cdef int i
        for i in range(self.n_watched):
            if 0 <= self.watched[i].heard_at_s < self.now_s - self.watched[i].timeout_s:
                self.watched[i].heard_at_s = -1
                self.expire(LOST_HEARTBEAT)
        cdef double life_s = 1e-3 * self.guard_ms[0] * self.life_factor[0]
        if life_s and 0 <= self.guarded_at_s < self.now_s - life_s:
            self.guarded_at_s = -1
            self.expire(LOST_HEARTBEAT)
        for i in range(self.n_rpdos):
            if self.rpdos[i].timer_s and 0 <= self.rpdos[i].last_s < self.now_s - self.rpdos[i].timer_s:
                self.rpdos[i].last_s = -1
                if self.is_live():
                    self.expire(RPDO_TIMEOUT)

    cdef void expire(self, int code) noexcept nogil:
        self.lose_host()
        self.send_emergency(code)
        if code == LOST_HEARTBEAT and self.nmt_state == OPERATIONAL and self.error_behaviour[0] == 0:
            self.nmt_state = PRE_OPERATIONAL
        elif code == LOST_HEARTBEAT and self.error_behaviour[0] == 2:
            self.nmt_state = STOPPED

    cdef void answer_guarding(self, double now_s) noexcept nogil:
        cdef unsigned char answer = self.nmt_state | self.toggle
        if not self.heartbeat_ms[0]:
            self.guarded_at_s, self.toggle = now_s, self.toggle ^ 0x80
            self.send_service(HEARTBEAT_BASE, &answer, 1)

    cdef void send_tpdo(self, Pdo* pdo, double at_s) noexcept nogil:
        cdef Frame frame
        cdef int i, place = 0
        memset(&frame, 0, sizeof(Frame))
        frame.can_id, frame.length, frame.flags = pdo.can_id, pdo.length, FD_FLAGS if self.is_fd else 0
        for i in range(pdo.n_mapped):
            store(&pdo.mapped[i], &frame.data[place])
            place += pdo.mapped[i].width // 8
        self.send(&frame, at_s)
        pdo.n_syncs, pdo.last_s = 0, at_s

    cdef void accept(self, const Frame* frame, double at_s, double now_s) noexcept nogil:
        cdef int i
        if self.is_cut_off():
            return
        if frame.can_id == NMT_ID and frame.length == 2 and frame.data[1] in (0, self.node):
            self.manage(frame.data[0])
        elif frame.can_id == SDO_REQUEST_BASE + self.node and frame.length == 8 and self.nmt_state != STOPPED:
            with gil:
                reply = self.dictionary.serve((<char*>frame.data)[:8], self)
                if reply is not None:
                    self.send_service(SDO_REPLY_BASE, <bytes>reply, 8)
        elif self.nmt_state == OPERATIONAL and frame.can_id == self.sync_id:
            self.synchronise(at_s, now_s)
        elif frame.can_id == REMOTE_FRAME | HEARTBEAT_BASE + self.node:
            self.answer_guarding(now_s)
        elif frame.can_id > HEARTBEAT_BASE and frame.length == 1:
            for i in range(self.n_watched):
                if frame.can_id == self.watched[i].can_id:
                    self.watched[i].heard_at_s = now_s
        for i in range(self.n_rpdos if self.nmt_state == OPERATIONAL else 0):
            if frame.can_id == self.rpdos[i].can_id and frame.length >= self.rpdos[i].length:
                self.rpdos[i].frame, self.rpdos[i].is_pending, self.rpdos[i].last_s = frame[0], True, now_s
                if self.rpdos[i].kind > LAST_SYNCHRONOUS_TYPE:
                    self.apply(&self.rpdos[i])

    cdef void manage(self, int command) noexcept nogil:
        if command == 0x01 and self.nmt_state != OPERATIONAL:
            with gil:
                self.n_rpdos = self.load_pdos(_objects.RPDO_PARAMETERS, self.rpdos)
                self.n_tpdos = self.load_pdos(_objects.TPDO_PARAMETERS, self.tpdos)
                self.sync_id = self.dictionary[_objects.SYNC_COB_ID] & 0x7FF or SYNC_ID
            self.nmt_state = OPERATIONAL
        elif command in (0x02, 0x80):
            self.nmt_state = STOPPED if command == 0x02 else PRE_OPERATIONAL
        elif command in (0x81, 0x82):
            self.reboot()

    cdef int load_pdos(self, int first, Pdo* pdos) except -1:
        cdef Pdo* pdo
        sources = list(self.dictionary.pdos(first))[:MAX_PDOS]
        memset(pdos, 0, MAX_PDOS * sizeof(Pdo))
        for i, source in enumerate(sources):
            pdo = &pdos[<int>i]
            pdo.can_id, pdo.kind, pdo.timer_s, pdo.last_s = source.can_id, source.kind, source.timer_s, -1
            for slot, kind in source.mapped:
                pdo.mapped[pdo.n_mapped] = Object(
                    &self.objects[<Py_ssize_t>slot], kind.width, kind.signed, kind.is_float
                )
                pdo.n_mapped += 1
                pdo.length += kind.width // 8
            pdo.length = min([length for length in _traffic.FD_LENGTHS if length >= pdo.length])
        return len(sources)

    cdef void synchronise(self, double at_s, double now_s) noexcept nogil:
        cdef int i
        for i in range(self.n_rpdos):
            if self.rpdos[i].is_pending:
                self.apply(&self.rpdos[i])
        self.measure(now_s - at_s)
        for i in range(self.n_tpdos):
            self.tpdos[i].n_syncs += 1
            if self.tpdos[i].kind <= LAST_SYNCHRONOUS_TYPE and self.tpdos[i].n_syncs >= self.tpdos[i].kind:
                self.send_tpdo(&self.tpdos[i], at_s)

    cdef void apply(self, Pdo* pdo) noexcept nogil:
        cdef int i, place = 0
        pdo.is_pending = False
        for i in range(pdo.n_mapped):
            load(&pdo.mapped[i], &pdo.frame.data[place])
            place += pdo.mapped[i].width // 8
        self.take_pdo()
