# A seeded generator (SplitMix64) whose whole state is one number, so that each mock device has its own.

from libc.math cimport M_PI, cos, log, sqrt
from libc.stdint cimport uint64_t


cdef inline double uniform(uint64_t* state) noexcept nogil:
    """Draw a number from [0, 1)."""
    state[0] += 0x9E3779B97F4A7C15ULL
    cdef uint64_t bits = (state[0] ^ (state[0] >> 30)) * 0xBF58476D1CE4E5B9ULL
    bits = (bits ^ (bits >> 27)) * 0x94D049BB133111EBULL
    return ((bits ^ (bits >> 31)) >> 11) / 9007199254740992.0


cdef inline double normal(uint64_t* state) noexcept nogil:
    cdef double radius = sqrt(-2 * log(1 - uniform(state)))
    return radius * cos(2 * M_PI * uniform(state))
