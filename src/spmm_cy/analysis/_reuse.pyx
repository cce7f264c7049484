# cython: language_level=3, cdivision=True
"""Reuse distances of a stream of column indices, on a sample of the columns."""

from libc.stdint cimport int32_t, int64_t, uint32_t, uint64_t

from spmm_cy.core._core cimport address

import numpy as np

cdef enum:
    GROUP = 32


cdef inline uint32_t scramble(uint32_t block) noexcept nogil:
    """Fibonacci hashing: any run of consecutive blocks gets its fair share of the sample."""
    return block * <uint32_t>2654435769U


cdef inline bint any_sampled(const uint32_t *indices, int shift, uint32_t threshold) noexcept nogil:
    """Tests GROUP indices at once, in a loop that vectorises. Most groups have no sampled index."""
    cdef uint32_t found = 0
    cdef int i
    for i in range(GROUP):
        found |= scramble((indices[i] >> shift) + 1U) < threshold
    return found


def sample_blocks(indices, int shift, double rate, int64_t max_count):
    """Returns `indices >> shift`, in order, for a fraction `rate` of the blocks. It stops after
    `max_count` samples, and also returns how many indices it read."""
    blocks = np.empty(max_count, np.int64)
    cdef const void *source = address(indices)
    cdef int64_t *kept = <int64_t *>address(blocks)
    cdef int64_t read = 0, count = 0, block, length = len(indices), itemsize = indices.itemsize
    cdef uint64_t threshold = <uint64_t>(rate * 4294967296.0)
    cdef bint skips = itemsize == 4 and rate < 1
    with nogil:
        while read < length and count < max_count:
            if skips and read % GROUP == 0 and read + GROUP <= length:
                if not any_sampled(<const uint32_t *>source + read, shift, threshold):
                    read += GROUP
                    continue
            if itemsize == 4:
                block = (<const int32_t *>source)[read] >> shift
            else:
                block = (<const int64_t *>source)[read] >> shift
            if scramble(block + 1) < threshold:
                kept[count] = block
                count += 1
            read += 1
    return blocks[:count], read


def stack_distances(blocks):
    """Returns, for each access, how many other blocks were used since its block's last, or -1.

    A Fenwick tree counts the accesses that are no longer the latest of their block."""
    cdef int64_t count = len(blocks), slots = 2
    while slots < 2 * count:
        slots *= 2
    work = np.zeros(2 * count + 1 + slots, np.int32)
    cdef const int64_t *stream = <const int64_t *>address(blocks)
    cdef int32_t *distances = <int32_t *>address(work)
    cdef int32_t *stale = distances + count
    cdef int32_t *latest = stale + count + 1  # an open hash table of times, counted from 1
    cdef int64_t now, slot, last, node, stale_since, stale_in_all = 0
    with nogil:
        for now in range(1, count + 1):
            slot = (<uint64_t>stream[now - 1] * 0xD6E8FEB86659FD93ULL >> 32) & (slots - 1)
            while latest[slot] and stream[latest[slot] - 1] != stream[now - 1]:
                slot = (slot + 1) & (slots - 1)
            last, latest[slot] = latest[slot], now
            if last == 0:
                distances[now - 1] = -1
                continue
            stale_since, node = stale_in_all, last
            while node:
                stale_since -= stale[node]
                node &= node - 1
            distances[now - 1] = now - last - 1 - stale_since
            stale_in_all, node = stale_in_all + 1, last
            while node <= count:
                stale[node] += 1
                node += node & -node
    return work[:count]
