# cython: language_level=3, cdivision=True, auto_pickle=False
"""The tuned kernels' binding: layouts of a sparse matrix, which multiply dense ones."""

from cpython.buffer cimport (
    PyBUF_ND, PyBUF_RECORDS_RO, PyBuffer_Release, PyObject_GetBuffer
)
from libc.stdint cimport int32_t, int64_t, uint16_t, uint32_t, uintptr_t
from spmm_cy.core.tuned_c cimport (
    BLOCK_ENTRIES, INSTRUCTION_SETS, MAX_THREADS, ROWS_IN_FLIGHT, TILE_BITS, WIDEST_GATHER, Csr,
    Dense, Entries, Kernels, Multiply, Pack, RowKernels, ScatterKernels, Slice, Slices, Span,
    Sweeps, Task, Window, allow_openmp_team, allowed_cpus, cut_slices, cut_windows,
    end_idle_threads, fill_window, forget_threads, instruction_sets, join_windows, most_windows,
    parallel_first_touch, parallel_for, pin_as, read_places, requested_threads, restore_window,
    window_at
)

import numpy as np

from .buffers import aligned_empty, borrow_scratch, return_scratch

include "team.pxi"
include "driver.pxi"
include "chores.pxi"


cdef extern from *:
    """
    #ifdef __clang__
    #define COMPILER __VERSION__
    #else
    #define COMPILER "GCC " __VERSION__
    #endif
    """
    const char *COMPILER
    bint cpu_runs_sve()

cdef extern from "flags.h":
    const char *FLAGS

compiler = COMPILER.decode()
isa_flags = dict([line.split(":", 1) for line in FLAGS.decode().splitlines()])
isa_numbers = {
    instruction_sets[i].name.decode(): i
    for i in range(<int>INSTRUCTION_SETS)
    if instruction_sets[i].cpu_runs()
}
sve_left_out = cpu_runs_sve() and "sve" not in isa_numbers
cdef int chosen_isa = 0


def use_isa(name):
    """Layouts made from now on run on this instruction set."""
    global chosen_isa
    chosen_isa = isa_numbers[name]


def current_isa():
    return instruction_sets[chosen_isa].name.decode()


def vector_bytes():
    return 4 * instruction_sets[chosen_isa].kernels[0].lanes()


cdef const Kernels *narrow_kernels(int64_t itemsize) except NULL:
    """Intel's cores slow down for AVX-512, so AVX2 takes the rows of X that fit its vectors."""
    cdef int isa = isa_numbers["avx2"] if current_isa() == "avx512" else chosen_isa
    return &instruction_sets[isa].kernels[itemsize == 8]


cdef void *address(array) except? NULL:
    """Of a contiguous array, which the caller keeps alive."""
    cdef Py_buffer view
    PyObject_GetBuffer(array, &view, PyBUF_ND)
    PyBuffer_Release(&view)
    return view.buf


ctypedef struct Matrix:  # a dense operand; strides are in numbers
    char *start
    char *low
    char *high
    int64_t rows, columns, row_stride, column_stride
    bint writable


cdef bint view_matrix(array, int64_t itemsize, Matrix *m) except -1:
    """False unless it is an aligned vector or matrix of the right type of float."""
    cdef Py_buffer view
    PyObject_GetBuffer(array, &view, PyBUF_RECORDS_RO)
    cdef char letter = view.format[view.format[0] in b"=<"]  # past a mark of the native byte order
    try:
        if not 1 <= view.ndim <= 2 or letter != (c"f" if itemsize == 4 else c"d"):
            return False
        m.start, m.writable = <char *>view.buf, not view.readonly
        m.rows = view.shape[0]
        m.columns = view.shape[1] if view.ndim == 2 else 1
        m.row_stride = view.strides[0] if m.rows > 1 else itemsize * m.columns
        m.column_stride = view.strides[1] if m.columns > 1 else itemsize
    finally:
        PyBuffer_Release(&view)
    cdef int64_t down = (m.rows - 1) * m.row_stride, across = (m.columns - 1) * m.column_stride
    m.low = m.start + min(down, 0) + min(across, 0)
    m.high = m.start + max(down, 0) + max(across, 0) + itemsize
    if (<uintptr_t>m.start | m.row_stride | m.column_stride) & (itemsize - 1):
        return m.rows == 0 or m.columns == 0
    m.row_stride //= itemsize
    m.column_stride //= itemsize
    return True


cdef bint can_receive(const Matrix *y, const Matrix *x) noexcept:
    """Whether the kernels can write a product of x into y."""
    if x.columns != y.columns or not y.writable:
        return False
    if y.rows == 0 or y.columns == 0:
        return True
    apart = x.rows == 0 or y.high <= x.low or x.high <= y.low
    return apart and y.column_stride == 1 and y.row_stride >= y.columns


cdef class Layout:
    cdef const Kernels *kernels
    cdef Multiply *narrow  # for a panel of up to NARROW_BYTES
    cdef Job job  # the part that is the same for every product
    cdef int64_t rows, cols, entries
    cdef bint gathers
    cdef readonly int64_t products  # so far

    cdef int64_t work(self, int64_t n) noexcept:
        return (self.entries + 2 * self.rows) * (1 + n * self.job.itemsize // 32)

    def team(self, int64_t n, int64_t threads):
        return team_size(threads, self.work(n) // THREAD_WORK)

    cpdef int multiply(
        self, X, Y, double alpha, double beta, int64_t threads, schedule
    ) except -1:
        """Y = alpha * A @ X + beta * Y. Returns the threads used; or 0, having done nothing, if
        the operands' types, shapes or strides do not suit, or they overlap."""
        cdef Job job = self.job
        cdef Matrix x, y
        if not (view_matrix(X, job.itemsize, &x) and view_matrix(Y, job.itemsize, &y)):
            return 0
        if (x.rows, y.rows) != (self.cols, self.rows) or not can_receive(&y, &x):
            return 0
        if y.rows == 0 or y.columns == 0:
            return 1
        if self.gathers and x.columns > max(1, min(<int>WIDEST_GATHER, self.kernels.lanes() // 2)):
            return 0

        self.products += 1
        cdef tuple fields = <tuple>schedule
        job.dense = Dense(
            x=x.start, y=y.start, n=x.columns, ldx=x.row_stride, ldy=y.row_stride,
            alpha=alpha, beta=beta, prefetch=fields[3], stream=fields[4], far=fields[5],
        )
        job.x_rows, job.x_column_stride = x.rows, x.column_stride
        job.panel, job.packing = min(<int64_t>fields[1], x.columns), fields[2]
        if job.panel * job.itemsize <= NARROW_BYTES:
            job.multiply = self.narrow
        self.suit_operands(&job)

        cdef int64_t work = self.work(x.columns)
        cdef int team = team_size(threads, work // THREAD_WORK)
        scratch = None
        if job.packing != DIRECT:
            if <double>job.x_rows * job.panel * team > 2.0**56:  # or its size would overflow
                raise MemoryError("X has too many rows to copy a panel of it")
            job.packed_bytes = job.x_rows * job.packed_ld * job.itemsize
            job.packed_bytes = (job.packed_bytes // PANEL_ALIGNMENT + 2) * PANEL_ALIGNMENT
            scratch = borrow_scratch(job.packed_bytes * (team if job.packing == PRIVATE else 1))
            job.packed = <char *>address(scratch)
        job.signals = signals_during(work)
        if work < THREAD_WORK:
            team = run_job(&job, work, team)
        else:
            with nogil:
                team = run_job(&job, work, team)
        if scratch is not None:
            return_scratch(scratch)
        return -1 if job.signals.raised else team

    cdef void suit_operands(self, Job *job) noexcept:
        """The choices that depend on where X and Y lie. None changes a bit of the result."""
        cdef Dense *d = &job.dense
        cdef int64_t row_bytes = job.itemsize
        while row_bytes < min(job.panel * job.itemsize, 64):  # a short row crosses no line
            row_bytes *= 2
        job.packed_ld = (job.panel * job.itemsize + row_bytes - 1) // row_bytes * row_bytes
        job.packed_ld = d.n if self.gathers else job.packed_ld // job.itemsize

        if job.x_column_stride != 1 or (self.gathers and d.ldx != d.n):
            if job.packing == DIRECT:
                job.packing = SHARED
        elif d.ldx == job.packed_ld and <uintptr_t>d.x % row_bytes == 0:
            job.packing = DIRECT  # as good as packed already

        cdef int64_t vector = self.kernels.lanes()
        d.stream = (
            d.stream and d.alpha == 1 and d.beta == 0
            and (<uintptr_t>d.y | d.ldy * job.itemsize) % 16 == 0
            and d.n % vector == 0 and job.panel % vector == 0
        )


cdef class Rows(Layout):
    """CSR, in the caller's own arrays: contiguous, aligned, and with one type of index.

    Values of any type can be checked, but only floats multiplied."""

    cdef Csr csr
    cdef readonly object indptr, indices, values

    def __init__(self, indptr, indices, values, int64_t cols):
        self.indptr, self.indices, self.values = indptr, indices, values
        self.rows, self.cols = len(indptr) - 1, cols
        self.entries = min(len(indices), len(values))
        self.csr = Csr(
            indptr=address(indptr), indices=address(indices), values=address(values),
            rows=self.rows, cols=cols, nnz=self.entries, longest=self.entries,
            places=NULL,
        )
        self.job.itemsize = values.itemsize
        self.kernels = &instruction_sets[chosen_isa].kernels[self.job.itemsize == 8]
        cdef bint wide_indices = indices.itemsize == 8
        self.job.rows = self.kernels.rows[wide_indices]
        self.job.layout, self.job.units = &self.csr, self.rows
        self.job.multiply, self.job.pack = self.job.rows.multiply, self.kernels.pack
        self.narrow = narrow_kernels(self.job.itemsize).rows[wide_indices].multiply

    @property
    def nbytes(self):
        return self.indptr.nbytes + self.indices.nbytes + self.values.nbytes

    def arrays(self):
        return self.indptr, self.indices, self.values

    def with_values(self, values):
        """A layout that shares this one's pattern."""
        cdef Rows twin = Rows(self.indptr, self.indices, copy(values), self.cols)
        twin.csr.longest = self.csr.longest
        return twin

    def longest_row(self):
        return self.job.rows.longest_row(&self.csr)

    def skip_rows_over(self, int64_t entries):
        self.csr.longest = entries

    cpdef int64_t check(self, int64_t threads) except -2:
        """The length of the longest row, or -1 if the arrays are not a matrix of this shape."""
        cdef Check check = Check(
            A=&self.csr, rows=self.job.rows, first=0, count=0, parts=1, failed=False
        )
        cdef int64_t longest = check.rows.longest_row(check.A)
        if longest < 0:
            return -1
        if check.rows == self.kernels.rows[0]:
            check.first = (<const int32_t *>self.csr.indptr)[0]
            check.count = (<const int32_t *>self.csr.indptr)[self.rows] - check.first
        else:
            check.first = (<const int64_t *>self.csr.indptr)[0]
            check.count = (<const int64_t *>self.csr.indptr)[self.rows] - check.first
        check.parts = team_size(threads, check.count // (2 * THREAD_WORK))
        if check.count < THREAD_WORK:
            check_task(&check, 0, 0)
        else:
            with nogil:
                parallel_for(check_task, &check, check.parts, check.parts)
        return -1 if check.failed else longest


def copy(array):
    """Of a contiguous vector."""
    return first_touched(array.shape, array.dtype, copy_task, <char *>address(array), 0)


cdef first_touched(shape, dtype, Task *write, const char *source, int64_t threads):
    """A new vector, with each page first written by the thread that will read it."""
    result = aligned_empty(shape, dtype)
    cdef Copy job = Copy(source=source, target=<char *>address(result), size=result.nbytes, parts=1)
    job.parts = team_size(threads, job.size >> 18)
    with nogil:
        parallel_first_touch(write, &job, job.parts, job.parts)
    return result


include "sorted.pxi"
include "sliced.pxi"
include "swept.pxi"
include "scattered.pxi"
include "transposing.pxi"
include "shortcuts.pxi"
