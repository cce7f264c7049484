# How many threads a loop takes, and how Ctrl-C reaches it.

from posix.time cimport CLOCK_MONOTONIC
from posix.types cimport clockid_t

import os
import sys
import threading


cdef extern from "threads/pool.h" nogil:
    enum: MAX_THREADS
    int pool_for "parallel_for"(Task *run, void *job, int64_t tasks, int threads)
    int parallel_first_touch(Task *run, void *job, int64_t tasks, int threads)
    void end_idle_threads()
    void forget_threads()

cdef extern from "threads/domains.h" nogil:
    enum: MAX_DOMAINS

    ctypedef struct Domains:
        int count
        uint16_t first[MAX_DOMAINS + 1]

    Domains one_domain(int threads)
    int domain_of(const Domains *domains, int thread)
    int victim(const Domains *domains, int me, int turn, bint far)

cdef extern from "threads/places.h" nogil:
    void read_places()
    int assign_domains(const int32_t *domain_of_cpu, int cpus, bint confine)
    Domains domains_of(int threads)
    int requested_threads()
    int allowed_cpus()
    void pin_as(int thread, int threads)

cdef extern from "threads/openmp_team.h" nogil:
    void allow_openmp_team()
    int openmp_team_size()

cdef extern from "threads/system.h" nogil:
    int64_t nanoseconds(clockid_t clock)


cdef enum:
    THREAD_WORK = 12000  # in the units of work_of; less is not worth waking a thread for
    MAX_OVERSUBSCRIPTION = 64
    MAX_TASK_WORK = 1 << 22  # in the units of THREAD_WORK: a few hundredths of a second at most

cdef double POLL_SECONDS = 0.05  # taking the GIL from a busy thread costs a tenth of that
cdef int thread_ceiling = 0  # the CPU quota, or 0 if OMP_NUM_THREADS overrides it
cdef int max_threads_allowed = min(max(MAX_OVERSUBSCRIPTION, os.cpu_count() or 1), MAX_THREADS)
cdef int domain_count = 1  # that the threads may run in
cdef int64_t huge_page_bytes = 0
cdef dict modules = sys.modules

parallel_for = pool_for  # exported to the formats' modules
read_places()
cdef int threads_at_import = requested_threads()


def set_thread_ceiling(int ceiling):
    """Limits the default thread count, and returns the earlier limit."""
    global thread_ceiling
    thread_ceiling, ceiling = ceiling, thread_ceiling
    return ceiling


def set_domains(domains, int64_t huge_page, bint confine):
    """Takes the CPUs of each NUMA domain. Call it before any product. See places.h."""
    global domain_count, huge_page_bytes
    table = np.zeros(max(map(max, domains)) + 1, np.int32)
    for domain, cpus in enumerate(domains):
        table[list(cpus)] = domain % MAX_DOMAINS
    domain_count = assign_domains(<int32_t *>address(table), len(table), confine)
    huge_page_bytes = huge_page


cdef inline void notice_torch() noexcept:
    if "torch._C" in modules:  # "torch" is there before its libraries are loaded
        allow_openmp_team()


cdef int openmp_threads() noexcept:
    """Follows PyTorch's runtime if that is not ours, but keeps a limit that was set on ours."""
    notice_torch()
    cdef int ours = requested_threads(), theirs = openmp_team_size()
    if not theirs:
        return ours
    return theirs if ours == threads_at_import else min(ours, theirs)


cpdef int default_threads() noexcept:
    """Reads the default afresh for each product, to obey threadpoolctl and a new affinity mask."""
    cdef int threads = min(openmp_threads(), <int>MAX_THREADS)
    if thread_ceiling and threads > 1:
        return min(threads, thread_ceiling, allowed_cpus())
    return threads


cdef inline int64_t work_of(int64_t entries, int64_t row_bytes) noexcept:
    return entries * (1 + row_bytes // 32)


cdef inline int64_t product_work(int64_t rows, int64_t nnz, int64_t row_bytes) noexcept:
    return work_of(nnz + 2 * rows, row_bytes)


cpdef int64_t useful_threads(int64_t rows, int64_t nnz, int64_t row_bytes) noexcept:
    """Returns the most threads that the product would keep busy, on any machine."""
    return max(1, product_work(rows, nnz, row_bytes) // THREAD_WORK)


cdef int thread_count(int64_t threads, int64_t useful) noexcept:
    """Returns `useful`, capped at `threads`, or at the default if `threads` is 0."""
    if useful <= 1:
        return 1
    notice_torch()
    return min(useful, min(threads, max_threads_allowed) if threads else default_threads())


cdef int threads_for(int64_t entries) noexcept:
    """Returns the threads for one pass over that many entries, as in building a format."""
    return thread_count(0, entries // THREAD_WORK)


def pin_caller():
    """Pins the calling thread permanently to the first of OpenMP's places, if there are any."""
    pin_as(0, 1)


def before_fork():
    notice_torch()
    with nogil:
        end_idle_threads()


os.register_at_fork(before=before_fork, after_in_child=lambda: forget_threads())


ctypedef struct Signals:
    double due  # when the caller next runs Python's signal handlers, or 0 for never
    bint raised  # a handler has raised an exception


cdef double seconds() noexcept nogil:
    return 1e-9 * nanoseconds(CLOCK_MONOTONIC)


cdef Signals signals_during(int64_t work) except *:
    """Schedules polling for signals, if the product is long and this is the main thread."""
    if work > MAX_TASK_WORK and threading.get_ident() == threading.main_thread().ident:
        return Signals(due=seconds() + POLL_SECONDS, raised=False)
    return Signals(due=0, raised=False)


cdef extern from "Python.h":
    int run_handlers "PyErr_CheckSignals"()  # declared so that Cython leaves the exception set


cdef bint interrupted(Signals *signals, int thread) noexcept nogil:
    if thread == 0 and signals.due and not signals.raised and seconds() > signals.due:
        with gil:
            if run_handlers():
                set_flag(&signals.raised)
        signals.due = seconds() + POLL_SECONDS
    return is_set(&signals.raised)
