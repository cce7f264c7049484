# The `sorted` layout: CSR, with its rows in another order.

cdef class Sorted(Rows):
    """Checked Rows with 32-bit indices, in the order `places`. Each is stored where it belongs."""

    cdef object places, unsorted_indptr

    def __init__(self, Rows source, places):
        indptr = np.zeros(source.rows + 1, np.int32)
        np.cumsum(np.diff(source.indptr)[places], out=indptr[1:])
        indices = take_rows(source.indices, source.indptr, places, indptr)
        values = take_rows(source.values, source.indptr, places, indptr)
        Rows.__init__(self, indptr, indices, values, source.cols)
        self.places, self.unsorted_indptr = places, source.indptr
        self.csr.places, self.csr.longest = <int32_t *>address(places), source.csr.longest

    def with_values(self, values):
        """A layout that shares this one's pattern."""
        cdef Sorted twin = Sorted.__new__(Sorted)
        values = take_rows(values, self.unsorted_indptr, self.places, self.indptr)
        Rows.__init__(twin, self.indptr, self.indices, values, self.cols)
        twin.places, twin.unsorted_indptr = self.places, self.unsorted_indptr
        twin.csr.places, twin.csr.longest = self.csr.places, self.csr.longest
        return twin

    @property
    def nbytes(self):
        arrays = self.indptr, self.indices, self.values, self.places, self.unsorted_indptr
        return sum([array.nbytes for array in arrays])

    def arrays(self):
        """The CSR arrays that it was made from."""
        back = np.empty_like(self.places)
        back[self.places] = np.arange(self.rows)
        indices = take_rows(self.indices, self.indptr, back, self.unsorted_indptr)
        values = take_rows(self.values, self.indptr, back, self.unsorted_indptr)
        return self.unsorted_indptr, indices, values


cdef take_rows(entries, indptr, rows, new_indptr):
    """The entries of these rows, one row after another."""
    result = aligned_empty((int(new_indptr[len(rows)]),), entries.dtype)
    cdef Take job = Take(
        source=<char *>address(entries), source_indptr=<int32_t *>address(indptr),
        target=<char *>address(result), target_indptr=<int32_t *>address(new_indptr),
        rows=<int32_t *>address(rows), count=len(rows), itemsize=entries.itemsize,
        parts=team_size(0, len(result) // THREAD_WORK),
    )
    with nogil:
        parallel_first_touch(take_task, &job, job.parts, job.parts)
    return result
