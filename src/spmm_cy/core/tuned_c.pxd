"""The C side of the tuned kernels, as Cython sees it."""

from libc.stdint cimport int32_t, int64_t, uint16_t, uint32_t


cdef extern from "dispatch.h" nogil:
    ctypedef struct Dense:
        const void *x
        void *y
        int64_t n, ldx, ldy
        double alpha, beta
        int prefetch
        bint far
        bint stream

    ctypedef struct Csr:
        const void *indptr
        const void *indices
        const void *values
        int64_t rows, cols, nnz, longest
        const int32_t *places

    ctypedef struct Slice:
        pass

    ctypedef struct Window:
        int64_t row, slice, column, value

    ctypedef struct Slices:
        Window *windows
        Slice *slices
        uint16_t *order
        uint16_t *columns
        void *values
        int64_t window_count
        int height

    ctypedef struct Sweeps:
        const int32_t *edges
        int32_t *starts
        uint32_t *places
        void *values
        int64_t tiles

    ctypedef struct Entries:
        const void *row
        const void *col
        const void *indptr
        const void *values
        int64_t rows, cols, nnz

    ctypedef struct Span:
        int64_t begin, end

    ctypedef void Multiply(const void *, const Dense *, int64_t, int64_t) noexcept nogil
    ctypedef void Pack(
        void *, int64_t, const void *, int64_t, int64_t, int64_t, int64_t
    ) noexcept nogil

    ctypedef struct RowKernels:
        Multiply *multiply
        int64_t (*longest_row)(const Csr *) noexcept nogil
        bint (*columns_in_range)(const Csr *, int64_t, int64_t) noexcept nogil
        int64_t (*row_at)(const Csr *, double) noexcept nogil

    ctypedef struct ScatterKernels:
        bint (*find_rows)(const Entries *, int64_t, Span *) noexcept nogil
        void (*scatter)(const Entries *, const Dense *, int64_t, Span, Span) noexcept nogil
        void (*scale_rows)(const Dense *, Span) noexcept nogil
        void (*add_rows)(const Dense *, Span) noexcept nogil

    ctypedef struct Kernels:
        const RowKernels *rows[2]
        const ScatterKernels *scatter[2]
        Multiply *slices
        Multiply *gathers
        Multiply *sweeps
        Pack *pack
        int (*lanes)() noexcept nogil

    ctypedef struct InstructionSet:
        const char *name
        bint (*cpu_runs)() noexcept nogil
        Kernels kernels[2]

    const InstructionSet *instruction_sets
    enum: BLOCK_ENTRIES, INSTRUCTION_SETS, ROWS_IN_FLIGHT, TILE_BITS, WIDEST_GATHER


cdef extern from "slicing.h" nogil:
    int64_t most_windows(const Csr *)
    int64_t window_at(const Slices *, double)
    void cut_windows(const Csr *, Slices *)
    void cut_slices(const Csr *, const Slices *, int64_t)
    void join_windows(const Slices *)
    void fill_window(const Csr *, const Slices *, int64_t, int)
    void restore_window(const Csr *, const Slices *, int64_t, int)


cdef extern from "pool.h" nogil:
    ctypedef void Task(void *job, int64_t task, int thread) noexcept nogil
    enum: MAX_THREADS
    int parallel_for(Task *run, void *job, int64_t tasks, int threads)
    int parallel_first_touch(Task *run, void *job, int64_t tasks, int threads)
    void end_idle_threads()
    void forget_threads()


cdef extern from "openmp_team.h" nogil:
    void allow_openmp_team()


cdef extern from "places.h" nogil:
    void read_places()
    int requested_threads()
    int allowed_cpus()
    void pin_as(int thread, int threads)
