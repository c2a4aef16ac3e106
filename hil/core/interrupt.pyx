"""A signal handler that every loop in the process hears at once.

Python's own handlers can be set only from the main thread, and run only when it has the GIL. This one goes in
front of whatever handler there is, from any thread.
"""

from libc.signal cimport SIG_DFL, SIG_IGN, SIGINT, raise_, sighandler_t
from posix.signal cimport SA_ONSTACK, SA_SIGINFO, sigaction, sigaction_t, sigemptyset, siginfo_t
from posix.types cimport pid_t
from posix.unistd cimport getpid

from hil_drivers.atomics cimport acquire, increment, release
from hil_drivers.cycle cimport INTERRUPTED, TERMINATED


ctypedef void (*InformedHandler)(int number, siginfo_t* info, void* context) noexcept nogil


cdef enum:
    N_SIGNALS = 32


cdef sigaction_t previous[N_SIGNALS]
cdef int64_t is_handling[N_SIGNALS]
cdef int64_t n_interrupts, latest_number, postponed_number
cdef pid_t owner


cdef int64_t count_interrupts() noexcept nogil:
    return acquire(&n_interrupts)


cdef Fault latest_interrupt() noexcept nogil:
    return INTERRUPTED if acquire(&latest_number) == SIGINT else TERMINATED


cdef void handle(int number, siginfo_t* info, void* context) noexcept nogil:
    cdef sigaction_t* next_in_line = &previous[number]
    if getpid() != owner:  # A forked child has no loop.
        sigaction(number, next_in_line, NULL)
        raise_(number)
        return
    if acquire(&is_handling[number]):  # Another library's handler has passed it back to us.
        return
    release(&is_handling[number], 1)
    release(&latest_number, number)
    increment(&n_interrupts)  # Another thread may be handling another signal.
    if next_in_line.sa_handler == SIG_DFL:
        release(&postponed_number, number)
    elif next_in_line.sa_handler != SIG_IGN and next_in_line.sa_flags & SA_SIGINFO:
        (<InformedHandler>next_in_line.sa_sigaction)(number, info, context)
    elif next_in_line.sa_handler != SIG_IGN:
        (<sighandler_t>next_in_line.sa_handler)(number)
    release(&is_handling[number], 0)


cdef bint is_caught(int number) noexcept:
    cdef sigaction_t present
    return sigaction(number, NULL, &present) == 0 and present.sa_sigaction == handle


def catch(int number):
    global owner
    cdef sigaction_t action
    if not 0 < number < N_SIGNALS:
        raise ValueError(f"there is no signal {number}")
    if is_caught(number):
        return
    owner = getpid()
    action.sa_sigaction, action.sa_flags = handle, SA_SIGINFO | SA_ONSTACK
    sigemptyset(&action.sa_mask)
    sigaction(number, NULL, &previous[number])  # First, since the signal may come at any moment.
    sigaction(number, &action, NULL)


def release_all():
    cdef int number
    for number in range(1, N_SIGNALS):
        if is_caught(number):
            sigaction(number, &previous[number], NULL)


def postponed():
    """The number of a signal that would have ended the process by now, or 0."""
    return acquire(&postponed_number)
