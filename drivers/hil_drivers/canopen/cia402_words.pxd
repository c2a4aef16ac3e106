# CiA 402's control words.
cpdef enum:
    DISABLE_VOLTAGE = 0x00
    QUICK_STOP = 0x02
    SHUT_DOWN = 0x06
    SWITCH_ON = 0x07
    ENABLE_OPERATION = 0x0F
    START_BIT = 0x10  # Of homing, and of interpolation.
    FAULT_RESET = 0x80

# The states in its status word.
cpdef enum:
    STATE_MASK = 0x6F
    READY_TO_SWITCH_ON = 0x21
    SWITCHED_ON = 0x23
    OPERATION_ENABLED = 0x27
    QUICK_STOP_ACTIVE = 0x07
    SWITCH_ON_DISABLED = 0x40  # With QUICK_STOP_BIT either way.

# Bits of the status word.
cpdef enum:
    ENERGISED = 0x07  # All three are also set in a quick stop, and while the drive reacts to a fault.
    FAULT_BIT = 0x08
    QUICK_STOP_BIT = 0x20
    TARGET_REACHED = 0x400
    FOLLOWS_TARGET = 0x1000
    HOMING_ERROR = 0x2000

cpdef enum:
    HOMING_ATTAINED = 0x1000  # What FOLLOWS_TARGET means in homing mode.
