# cython: language_level=3, cdivision=True
"""Orders rows by greedy graph growing, in linear time.

A cluster takes rows until it uses CLUSTER_COLUMNS columns. The next row is always the one with the
largest share of its columns in the cluster already. To keep those shares up to date, a column that
joins credits the rows that use it, but only MAX_VISITS of them, so that hubs cost no more."""

from libc.stdint cimport int32_t, int64_t, uint16_t
from libc.string cimport memset

from spmm_cy.core._core cimport address

import numpy as np

cdef extern from * nogil:
    void prefetch "__builtin_prefetch"(const void *address)

cdef enum:
    CLUSTER_COLUMNS = 2048
    MAX_VISITS = 16
    LEVELS = 16  # to which shares are rounded, so that a stack for each makes a priority queue
    LEVEL_BITS = 10
    STACK = 1 << 13  # rows; a full stack takes no more
    BATCH = 64  # columns whose cache misses overlap
    PLACED = -1

ctypedef struct Row:
    int32_t cluster  # in which it earned its share, or PLACED
    uint16_t share, credit  # of LEVELS << LEVEL_BITS

ctypedef struct Column:
    int32_t cluster  # the last that used it
    int32_t first, end  # in `users`, of the rows that may be unplaced

ctypedef struct Growth:
    Row *rows
    Column *columns
    int32_t *users  # the transpose's indices
    int32_t *stacks
    int32_t heights[LEVELS]
    int32_t cluster, size  # its number, and its columns


cdef int32_t take_best(Growth *g) noexcept nogil:
    """Returns the unplaced row with the largest share, or -1 if no row has any."""
    cdef int32_t level, row
    for level in range(LEVELS - 1, -1, -1):
        while g.heights[level]:
            g.heights[level] -= 1
            row = g.stacks[level * STACK + g.heights[level]]
            if g.rows[row].cluster != PLACED:
                return row
    return -1


cdef inline void credit_users(Growth *g, Column *column) noexcept nogil:
    cdef int32_t k, before, level
    cdef Row *row
    for k in range(column.first, column.first + min(column.end - column.first, MAX_VISITS)):
        row = g.rows + g.users[k]
        if row.cluster == PLACED:
            g.users[k] = g.users[column.first]
            column.first += 1
            continue
        before = row.share if row.cluster == g.cluster else 0
        row.cluster, row.share = g.cluster, min(before + row.credit, (LEVELS << LEVEL_BITS) - 1)
        level = row.share >> LEVEL_BITS
        g.stacks[level * STACK + g.heights[level]] = g.users[k]
        g.heights[level] += (
            (before == 0) | (level != before >> LEVEL_BITS)
        ) & (g.heights[level] < STACK - 1)


cdef void add_columns(Growth *g, const int32_t *indices, int32_t count) noexcept nogil:
    cdef Column *new[BATCH]
    cdef Column *column
    cdef int32_t k, found = 0
    for k in range(count):
        column = new[found] = g.columns + indices[k]
        found += column.cluster != g.cluster
        column.cluster = g.cluster
    for k in range(found):
        prefetch(g.users + new[k].first)
    for k in range(found):
        credit_users(g, new[k])
    g.size += found


def grow_clusters(indptr, indices, starts, users, int64_t entries):
    """Returns rows in order, until they hold more than `entries`. `starts` and `users` are the
    transpose's pointers and indices, and `users` is overwritten. All arrays are int32."""
    cdef int32_t count = len(indptr) - 1, placed = 0, seed = 0, row
    rows, columns = np.zeros((count, 2), np.int32), np.zeros((len(starts) - 1, 3), np.int32)
    columns[:, 1], columns[:, 2] = starts[:-1], starts[1:]
    order, stacks = np.empty(count, np.int32), np.empty(<int>LEVELS * <int>STACK, np.int32)
    cdef const int32_t *pointers = <int32_t *>address(indptr)
    cdef const int32_t *used = <int32_t *>address(indices)
    cdef int32_t *result = <int32_t *>address(order)
    cdef int64_t j
    cdef Growth g
    g.rows, g.columns = <Row *>address(rows), <Column *>address(columns)
    g.users, g.stacks = <int32_t *>address(users), <int32_t *>address(stacks)
    g.cluster, g.size = 0, CLUSTER_COLUMNS
    with nogil:
        memset(g.heights, 0, sizeof(g.heights))
        for row in range(count):
            j = pointers[row + 1] - pointers[row]
            g.rows[row].credit = max(1, (LEVELS << LEVEL_BITS) // (j + 1))
        while placed < count and entries >= 0:
            row = take_best(&g)
            while row < 0:
                row, seed = -1 if g.rows[seed].cluster == PLACED else seed, seed + 1
            if g.size >= CLUSTER_COLUMNS:
                g.cluster, g.size = g.cluster + 1, 0
                memset(g.heights, 0, sizeof(g.heights))
            result[placed], g.rows[row].cluster = row, PLACED
            placed, entries = placed + 1, entries - (pointers[row + 1] - pointers[row])
            j = pointers[row]
            while j < pointers[row + 1]:
                add_columns(&g, used + j, min(<int64_t>BATCH, pointers[row + 1] - j))
                j += BATCH
    return order[:placed]
