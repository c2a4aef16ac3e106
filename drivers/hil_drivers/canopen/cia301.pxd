# CANopen's identifiers. A node's own are its number plus the base.
cpdef enum:
    NMT_ID = 0x000
    SYNC_ID = 0x080
    EMCY_BASE = 0x080
    TPDO_BASE = 0x180
    RPDO_BASE = 0x200
    SDO_REPLY_BASE = 0x580
    SDO_REQUEST_BASE = 0x600
    HEARTBEAT_BASE = 0x700

cpdef enum:
    N_PDOS = 4  # In each direction.

# What a heartbeat says.
cdef enum:
    BOOT_UP = 0x00
    STOPPED = 0x04
    OPERATIONAL = 0x05
    PRE_OPERATIONAL = 0x7F
