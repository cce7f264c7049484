# How many threads a loop takes, and how Ctrl-C reaches it.

from posix.time cimport CLOCK_MONOTONIC
from posix.types cimport clockid_t

import os
import sys
import threading


cdef extern from * nogil:
    """
    #define peek(flag) __atomic_load_n(flag, __ATOMIC_RELAXED)
    #define raise_flag(flag) __atomic_store_n(flag, 1, __ATOMIC_RELAXED)
    """
    bint peek(const bint *flag)
    void raise_flag(bint *flag)


cdef extern from "system.h" nogil:
    int64_t nanoseconds(clockid_t clock)


cdef enum:
    MAX_OVERSUBSCRIPTION = 64
    LONGEST_TASK = 1 << 22  # in the units of THREAD_WORK: a few hundredths of a second at most

cdef double POLL_SECONDS = 0.05  # taking the GIL from a busy thread costs a tenth of that
cdef int thread_ceiling = 0  # the CPU quota; or 0 where OMP_NUM_THREADS has the last word
cdef int most_threads = min(max(MAX_OVERSUBSCRIPTION, os.cpu_count() or 1), MAX_THREADS)
cdef dict modules = sys.modules

read_places()


def set_thread_ceiling(int ceiling):
    global thread_ceiling
    thread_ceiling = ceiling


cpdef int default_threads() noexcept:
    """Asked anew at each product, so that threadpoolctl and a new affinity mask are obeyed."""
    cdef int threads = min(requested_threads(), <int>MAX_THREADS)
    if thread_ceiling and threads > 1:
        return min(threads, thread_ceiling, allowed_cpus())
    return threads


cdef int team_size(int64_t threads, int64_t useful) noexcept:
    if useful <= 1:
        return 1
    if "torch" in modules:
        allow_openmp_team()
    return min(useful, min(threads, most_threads) if threads else default_threads())


def pin_caller():
    """For good, to the first of OpenMP's places, if there are any."""
    pin_as(0, 1)


def before_fork():
    with nogil:
        end_idle_threads()


def after_fork_in_child():
    forget_threads()


ctypedef struct Signals:
    double due  # when the caller next runs Python's handlers; or 0 for never
    bint raised  # one of them has left an exception


cdef double seconds() noexcept nogil:
    return 1e-9 * nanoseconds(CLOCK_MONOTONIC)


cdef Signals signals_during(int64_t work) except *:
    """Only the main thread has any to handle."""
    if work > LONGEST_TASK and threading.get_ident() == threading.main_thread().ident:
        return Signals(due=seconds() + POLL_SECONDS, raised=False)
    return Signals(due=0, raised=False)


cdef extern from "Python.h":
    int run_handlers "PyErr_CheckSignals"()  # declared so that Cython leaves the exception set


cdef bint interrupted(Signals *signals, int thread) noexcept nogil:
    if thread == 0 and signals.due and not signals.raised and seconds() > signals.due:
        with gil:
            if run_handlers():
                raise_flag(&signals.raised)
        signals.due = seconds() + POLL_SECONDS
    return peek(&signals.raised)
