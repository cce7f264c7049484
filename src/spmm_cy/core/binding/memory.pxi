# New arrays, with their pages in the NUMA domains of the threads that will use them.

cdef extern from "threads/pages.h" nogil:
    void discard(uintptr_t block, size_t size)
    void avoid_huge_pages(uintptr_t block, size_t size)

cdef enum:
    ALIGNED_FROM = 1 << 16  # elements; aligning a smaller result costs more than it saves
    ALIGNMENT = 256  # the longest cache line, the A64FX's
    PAGE_BYTES = 4096
    MIN_HUGE_PAGES = 32  # for each border between domains, where one may land on the wrong side
    MIN_PLACED_RESULT = 1 << 20  # bytes; a smaller one stays in the caches

cpdef enum:
    MAX_SPARE_BYTES = 128 << 20  # for each domain


def aligned_empty(shape, dtype):
    # Of that type, not of bytes: SciPy copies an array whose base has many more elements.
    raw = empty(prod(shape) + <int>ALIGNMENT // dtype.itemsize, dtype)
    return ndarray(shape, dtype, raw, -<uintptr_t>address(raw) % ALIGNMENT)


cdef unplace(array):
    """Makes a new array's pages untouched again, since malloc may have recycled them."""
    if array.nbytes < MIN_HUGE_PAGES * (domain_count - 1) * huge_page_bytes:
        avoid_huge_pages(<uintptr_t>address(array), array.nbytes)
    discard(<uintptr_t>address(array), array.nbytes)


# Fresh memory costs a page fault for each page, which is more than packing it does. So the process
# keeps a buffer: one for each way of dividing it among domains, since its pages stay where they
# are. The GIL is held throughout, so Python threads never share one.
cdef dict spare = {}

cdef enum:
    PANELS, KERNEL_SCRATCH  # a product may need both at once


cdef inline int spare_key(int copies, int use) noexcept:
    return 2 * (copies if domain_count > 1 else 0) + use


cdef borrow_scratch(int64_t size, int copies, int use=PANELS):
    scratch = spare.pop(spare_key(copies, use), None)
    if scratch is None or len(scratch) < size * copies:
        scratch = aligned_empty((size * copies,), np.dtype(np.uint8))
        if domain_count > 1:
            unplace(scratch)
    return scratch


cdef return_scratch(scratch, int copies, int use=PANELS):
    cdef int64_t room = <int64_t>MAX_SPARE_BYTES * domain_count - len(scratch)
    if room >= 0:
        if spare and sum([len(other) for other in spare.values()]) > room:
            spare.clear()
        spare[spare_key(copies, use)] = scratch


# In a loop of products, malloc hands out the same few blocks, and their pages are already in place.
cdef object recent_results = deque(maxlen=8)


cpdef new_result(int64_t rows, tuple shape_of_x, dtype):
    """Allocates Y. The product itself then touches its pages first."""
    if len(shape_of_x) == 1:
        Y = empty(rows, dtype)
    else:
        allocate = empty if rows * <int64_t>shape_of_x[1] < ALIGNED_FROM else aligned_empty
        Y = allocate((rows, shape_of_x[1]), dtype)
    if domain_count > 1 and Y.nbytes >= MIN_PLACED_RESULT:
        block = <uintptr_t>address(Y), Y.nbytes
        if block not in recent_results:
            recent_results.append(block)
            unplace(Y)
        elif Y.nbytes < MIN_HUGE_PAGES * (domain_count - 1) * huge_page_bytes:
            avoid_huge_pages(block[0], block[1])  # it may have been mapped afresh
    return Y


def copy(array):
    """Copies a contiguous vector, in parallel."""
    return first_touched(len(array), array.dtype, <char *>address(array), 0)


ctypedef struct Copy:
    const char *source  # or NULL, only to touch the pages
    char *target
    const int64_t *cuts  # in bytes; or NULL for equal parts
    int64_t size, parts


cdef first_touched(int64_t count, dtype, const char *source, int64_t threads, cuts=None):
    """Allocates a vector, whose elements from cuts[t] on are first written by thread t."""
    result = aligned_empty((count,), dtype)
    cdef Copy job = Copy(source, <char *>address(result), cuts=NULL, size=result.nbytes, parts=1)
    if cuts is None:
        job.parts = thread_count(threads, job.size >> 18)
    else:
        # A page that two threads share goes to the one that has more of it.
        cuts, offset = np.array(cuts, np.int64) * dtype.itemsize, <uintptr_t>job.target % PAGESIZE
        cuts = ((cuts + offset + PAGESIZE // 2) // PAGESIZE * PAGESIZE - offset).clip(0, job.size)
        cuts = np.array([0, *cuts[1:], job.size], np.int64)
        job.cuts, job.parts = <int64_t *>address(cuts), len(cuts) - 1
        unplace(result)
    with nogil:
        parallel_first_touch(copy_task, &job, job.parts, job.parts)
    return result


cdef void copy_task(void *shared, int64_t part, int thread) noexcept nogil:
    cdef const Copy *job = <const Copy *>shared
    cdef int64_t begin = job.size * part // job.parts, end = job.size * (part + 1) // job.parts
    if job.cuts:
        begin, end = job.cuts[part], job.cuts[part + 1]
    if job.source:
        memcpy(job.target + begin, job.source + begin, end - begin)
    else:
        while begin < end:
            job.target[begin] = 0
            begin += PAGE_BYTES
