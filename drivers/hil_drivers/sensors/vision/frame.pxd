# Offsets in the frame that vision_sender.py defines.
cdef enum:
    VERSION = 2
    SEEN = 3
    SEQUENCE = 4
    CAPTURED = 6
    AGE = 10
    EYES = 14
    CHECKSUM = 62
    SIZE = 66
