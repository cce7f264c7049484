# The `slices` and `gathers` layouts, which tuned.h describes.

cdef class Sliced(Layout):
    """The slices of checked Rows with 32-bit indices: for gathers, or for rows in flight."""

    cdef Slices slices
    cdef Csr csr
    cdef object indptr, windows, headers, order, columns
    cdef readonly object values

    def __init__(self, Rows source, bint gathers):
        self.kernels, self.gathers = source.kernels, gathers
        self.rows, self.cols, self.entries = source.rows, source.cols, source.entries
        self.indptr, self.csr = source.indptr, source.csr

        self.windows = np.empty((most_windows(&self.csr) + 1) * sizeof(Window), np.uint8)
        self.headers = np.empty(self.rows * sizeof(Slice), np.uint8)
        self.order = np.empty(self.rows, np.uint16)
        cdef Slices *S = &self.slices
        S.height = self.kernels.lanes() if gathers else ROWS_IN_FLIGHT
        S.windows, S.slices = <Window *>address(self.windows), <Slice *>address(self.headers)
        S.order = <uint16_t *>address(self.order)
        cdef Fill cut = Fill(A=&self.csr, S=S, itemsize=0)
        cdef int team = team_size(0, (self.entries + self.rows) // THREAD_WORK)
        with nogil:
            cut_windows(&self.csr, S)
            parallel_for(cut_task, &cut, S.window_count, team)
            join_windows(S)

        cdef Window end = S.windows[S.window_count]
        self.headers = self.headers[: end.slice * sizeof(Slice)].copy()
        self.columns = aligned_empty((end.column,), np.dtype(np.uint16))
        S.slices, S.columns = <Slice *>address(self.headers), <uint16_t *>address(self.columns)

        self.job = source.job
        self.job.units, self.job.rows = S.window_count, NULL
        self.job.multiply = self.kernels.gathers if gathers else self.kernels.slices
        self.narrow = self.job.multiply if gathers else narrow_kernels(self.job.itemsize).slices
        self.fill(source.values)

    cdef fill(self, values):
        cdef Slices *S = &self.slices
        self.values = aligned_empty((S.windows[S.window_count].value,), values.dtype)
        self.job.layout, S.values, self.csr.values = S, address(self.values), address(values)
        cdef Fill fill = Fill(A=&self.csr, S=S, itemsize=self.job.itemsize)
        cdef int team = team_size(0, self.entries // THREAD_WORK)
        with nogil:
            parallel_first_touch(fill_task, &fill, S.window_count, team)
        self.csr.indices = self.csr.values = NULL  # they were only borrowed

    def with_values(self, values):
        """A layout that shares this one's pattern."""
        cdef Sliced twin = Sliced.__new__(Sliced)
        twin.kernels, twin.job, twin.gathers = self.kernels, self.job, self.gathers
        twin.narrow = self.narrow
        twin.rows, twin.cols, twin.entries = self.rows, self.cols, self.entries
        twin.slices, twin.csr, twin.indptr = self.slices, self.csr, self.indptr
        twin.windows, twin.headers = self.windows, self.headers
        twin.order, twin.columns = self.order, self.columns
        twin.fill(values)
        return twin

    @property
    def nbytes(self):
        arrays = self.indptr, self.windows, self.headers, self.order, self.columns, self.values
        return sum([array.nbytes for array in arrays])

    def arrays(self):
        """The CSR arrays that it was made from. The entries of skipped rows are left unset."""
        indices = aligned_empty((self.entries,), int32)
        values = aligned_empty((self.entries,), self.values.dtype)
        cdef Csr csr = self.csr
        csr.indices, csr.values = address(indices), address(values)
        cdef Fill fill = Fill(A=&csr, S=&self.slices, itemsize=self.job.itemsize)
        cdef int team = team_size(0, self.entries // THREAD_WORK)
        with nogil:
            parallel_first_touch(restore_task, &fill, self.slices.window_count, team)
        return self.indptr, indices, values
