# Small checks that the guard and its holds share.

from libc.math cimport isfinite

from hil_drivers.cycle cimport Cycle


cdef inline bint persists(double* lasted_s, bint is_wrong, double limit_s, Cycle* cycle) noexcept nogil:
    """Debounce a condition: whether it has now been true for longer than `limit_s` without a break."""
    lasted_s[0] = lasted_s[0] + cycle.period_s if is_wrong else 0
    return lasted_s[0] > limit_s


cdef inline double finite_or_zero(double value) noexcept nogil:
    return value if isfinite(value) else 0
