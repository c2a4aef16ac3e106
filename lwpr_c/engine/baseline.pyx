# setup.py gives this module the compiler flags of its instruction set.
include "engine.pxi"
