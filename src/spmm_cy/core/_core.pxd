"""What a format's compiled module may use of the core."""

from libc.stdint cimport int64_t

from spmm_cy.core.operands cimport Csr, CsrChecks, Multiply, Partition

ctypedef void Task(void *job, int64_t task, int thread) noexcept nogil
ctypedef int Loop(Task *run, void *job, int64_t tasks, int threads) noexcept nogil  # see pool.h

ctypedef struct Kernel:
    const void *matrix  # the format's own struct
    Multiply **table  # its compilations, or NULL if the format multiplies in Python
    Partition *partition  # or NULL, to go by `work`
    const int64_t *work  # before each unit, and in all; or NULL, if the units are of equal work
    int64_t units
    bint contiguous_x  # it needs the rows of X with no gaps between them
    bint fixed_lanes  # its storage suits only vectors of lanes() numbers
    int64_t scratch_bytes  # for each thread
    const CsrChecks *checks  # or NULL. If set, each task validates its columns as it goes


cdef class Storage:
    cdef Kernel kernel
    cdef int isa, variant
    cdef readonly int64_t rows, cols, nnz
    cdef readonly int64_t max_width  # the most columns that X may have
    cdef readonly int64_t products  # how many it has run
    cdef readonly bint skips_long_rows
    cdef public int cpus, domains  # of the machine that it is built for, or 0 if that is unknown
    cdef object work
    cdef dict extents  # see placement()

    cdef int lanes(self) noexcept
    cdef void bind(self, Multiply **table, const void *matrix, int64_t units, work=*) except *
    cdef allocate(self, name, dtype, starts, source=*)
    cdef padded(self, name, dtype, starts, int count)
    cdef placed(self, name, array, starts)
    cpdef int multiply(
        self, X, Y, double alpha, double beta, int64_t threads, schedule, reduce=*, argmax=*
    ) except -1


cdef class CsrStorage(Storage):
    cdef Csr csr
    cdef const CsrChecks *checks
    cdef readonly object indptr, indices, values, row_order

    cpdef int64_t check(self, int64_t threads) except -2


cdef void *address(array) except? NULL
cdef int threads_for(int64_t entries) noexcept
cdef Loop *parallel_for
