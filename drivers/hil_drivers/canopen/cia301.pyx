"""CANopen's numbers, for Python. The definitions are in cia301.pxd."""
