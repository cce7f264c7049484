# cython: language_level=3, cdivision=True, auto_pickle=False, binding=False
"""The OpenMP regions of the study: for the papers' kernels, probes, first touch and a peer.

Functions and arrays arrive as bare addresses. The callers check them, and keep them alive.
"""

from array import array

from cython.parallel cimport parallel
from libc.stdint cimport int32_t
from libc.string cimport memset
from openmp cimport omp_get_num_threads, omp_get_thread_num, omp_get_wtime

from .share cimport share, span


cdef extern from "probes/system.h" nogil:
    ctypedef struct lap:
        pass
    ctypedef void *probe_function

    void wait_for_team() noexcept
    lap run_pinned(probe_function, int cpu, float *data, Py_ssize_t count, Py_ssize_t repeats)
    cpdef void discard(size_t block, size_t size)
    cpdef int interleave(size_t block, size_t size)

ctypedef void (*kernel_function)(share) noexcept nogil


cdef span my_part(Py_ssize_t count) noexcept nogil:
    """Returns this thread's range under OpenMP's static schedule."""
    cdef Py_ssize_t me = omp_get_thread_num(), team = omp_get_num_threads()
    return span(count * me // team, count * (me + 1) // team)


cdef void run_share(
    kernel_function kernel, share s, const long long *cuts, int parts
) noexcept nogil:
    # A team that is smaller than was asked for still covers every part.
    cdef span mine = my_part(parts)
    s.rows = span(cuts[mine.begin], cuts[mine.end])
    s.x_rows = my_part(s.cols)
    kernel(s)


cdef class Product:
    """A kernel bound to its operands. Calling it multiplies, and returns the threads used."""

    cdef kernel_function kernel
    cdef share whole
    cdef int threads  # 0 for no parallel region at all
    cdef const long long *cuts  # the first row of each thread, and the end
    cdef object arrays

    def __init__(self, size_t kernel, arrays, rows, cols, n, int threads):
        cdef size_t at[8]
        at[:] = [each.ctypes.data for each in arrays]
        self.whole = share(
            row_start=<int32_t *>at[0], column=<int32_t *>at[1], value=<float *>at[2],
            x=<float *>at[3], y=<float *>at[4], knobs=<int32_t *>at[5], scratch=<void *>at[6],
            cols=cols, n=n, rows=span(0, rows), x_rows=span(0, cols), wait_for_team=wait_for_team,
        )
        self.kernel = <kernel_function>kernel
        self.threads = threads
        self.cuts = <long long *>at[7]
        self.arrays = arrays

    def __call__(self):
        cdef int team[1]
        team[0] = 1
        with nogil:
            if self.threads == 0:
                self.kernel(self.whole)
            else:
                with parallel(num_threads=self.threads):
                    run_share(self.kernel, self.whole, self.cuts, self.threads)
                    if omp_get_thread_num() == 0:
                        team[0] = omp_get_num_threads()
        return team[0]

    def finishing_times(self):
        """Multiplies, and returns the seconds after which each thread had finished."""
        cdef int team = max(self.threads, 1)
        ends = array("d", [-1] * team)
        cdef size_t seconds = ends.buffer_info()[0]
        cdef double start = omp_get_wtime()
        with nogil, parallel(num_threads=team):
            run_share(self.kernel, self.whole, self.cuts, team)
            (<double *>seconds)[omp_get_thread_num()] = omp_get_wtime() - start
        return [end for end in ends if end >= 0]


def probe(
    size_t function, int threads, size_t cpus, size_t data, Py_ssize_t count, Py_ssize_t repeats,
    size_t laps,
):
    """Thread t runs `function` on cpus[t], over its own `count` floats, and fills in laps[t]."""
    cdef int t
    with nogil, parallel(num_threads=threads):
        t = omp_get_thread_num()
        (<lap *>laps)[t] = run_pinned(
            <probe_function>function, (<int32_t *>cpus)[t], <float *>data + t * count, count,
            repeats,
        )


cdef void touch_my_rows(
    char *block, Py_ssize_t rows, Py_ssize_t item_bytes, const long long *row_start
) noexcept nogil:
    cdef span mine = my_part(rows)
    if row_start:
        mine = span(row_start[mine.begin], row_start[mine.end])
    memset(block + mine.begin * item_bytes, 0, (mine.end - mine.begin) * item_bytes)


def touch_rows(size_t block, Py_ssize_t rows, Py_ssize_t item_bytes, size_t row_start, int threads):
    """Each thread zeroes its rows. A row is one item, or the items that `row_start` delimits."""
    with nogil, parallel(num_threads=threads):
        touch_my_rows(<char *>block, rows, item_bytes, <long long *>row_start)


cdef struct aocl_team:  # as the study's bench/peers/aocl.py fills it in
    int (*thread_number)() noexcept nogil
    void *csrmm
    void *description
    void *x
    void **handles
    void **results
    int operation, order, n, itemsize

ctypedef int (*scsrmm)(
    int, float, void *, void *, int, void *, int, int, float, void *, int
) noexcept nogil
ctypedef int (*dcsrmm)(
    int, double, void *, void *, int, void *, int, int, double, void *, int
) noexcept nogil


cdef void multiply_aocl_block(const aocl_team *t) noexcept nogil:
    cdef int me = t.thread_number(), n = t.n
    cdef void *A = t.handles[me]
    cdef void *y = t.results[me]
    if t.itemsize == sizeof(float):
        (<scsrmm>t.csrmm)(t.operation, 1, A, t.description, t.order, t.x, n, n, 0, y, n)
    else:
        (<dcsrmm>t.csrmm)(t.operation, 1, A, t.description, t.order, t.x, n, n, 0, y, n)


def aocl_region():
    """Returns the address of a parallel region's body, in which each thread multiplies its rows."""
    return <size_t>&multiply_aocl_block
