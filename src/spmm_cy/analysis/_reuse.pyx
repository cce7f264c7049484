# cython: language_level=3, cdivision=True
"""Reuse distances of a stream of column indices, on a sample of the columns."""

from libc.stdint cimport int32_t, int64_t, uint8_t, uint32_t, uint64_t
from libc.string cimport memcpy, memmove

from spmm_cy.core._core cimport address, parallel_for, threads_for

import numpy as np

cdef extern from * nogil:
    int popcount "__builtin_popcountll"(uint64_t)
    int lowest_bit "__builtin_ctzll"(uint64_t)

cdef enum:
    GROUP = 64
    PARTS = 4  # of a long scan, whatever the threads, so that they change no plan
    MIN_PARALLEL = 1 << 18


cdef inline uint32_t scramble(uint32_t block) noexcept nogil:
    """Fibonacci hashing: any run of consecutive blocks gets its fair share of the sample."""
    return (block + 1U) * <uint32_t>2654435769U


cdef inline uint64_t sampled(const uint32_t *indices, int shift, uint32_t threshold) noexcept nogil:
    """Returns a bit for each of GROUP indices, from a loop that vectorises."""
    cdef uint8_t flags[GROUP]
    cdef uint64_t bits = 0, eight
    cdef int i
    for i in range(GROUP):
        flags[i] = scramble(indices[i] >> shift) < threshold
    for i in range(0, GROUP, 8):
        memcpy(&eight, flags + i, 8)
        bits |= (eight * 0x0102040810204080ULL >> 56) << i
    return bits


ctypedef struct Scan:
    const uint32_t *indices
    int64_t itemsize, length, parts, room  # for each part's samples
    int shift
    uint64_t threshold
    int64_t *kept
    int64_t counts[PARTS]
    int64_t ends[PARTS]  # where each part stopped reading


cdef void scan_task(void *shared, int64_t part, int thread) noexcept nogil:
    cdef Scan *scan = <Scan *>shared
    cdef const uint32_t *narrow = scan.indices
    cdef int64_t *kept = scan.kept + part * (scan.room + GROUP)
    cdef int64_t read = scan.length * part // scan.parts, count = 0
    cdef int64_t end = scan.length * (part + 1) // scan.parts, room = scan.room
    cdef uint64_t bits, threshold = scan.threshold
    cdef int shift = scan.shift
    cdef bint wide = scan.itemsize == 8
    while not wide and threshold < 1ULL << 32 and read + GROUP <= end and count < room:
        bits = sampled(narrow + read, shift, threshold)
        while bits:
            kept[count] = narrow[read + lowest_bit(bits)] >> shift
            count, bits = count + 1, bits & (bits - 1)
        read += GROUP
    while read < end and count < room:
        kept[count] = ((<int64_t *>narrow)[read] if wide else narrow[read]) >> shift
        count += scramble(kept[count]) < threshold
        read += 1
    scan.counts[part], scan.ends[part] = count, read


def sample_blocks(indices, int shift, double rate, int64_t max_count):
    """Returns `indices >> shift`, in order, for a fraction `rate` of the blocks. It stops soon
    after `max_count` samples, and also returns how many indices it read."""
    cdef Scan scan
    scan.indices, scan.itemsize = <const uint32_t *>address(indices), indices.itemsize
    scan.length, scan.shift, scan.room = len(indices), shift, max_count
    scan.threshold = <uint64_t>(rate * 4294967296.0)
    scan.parts = PARTS if scan.length >= MIN_PARALLEL and rate * scan.length <= max_count else 1
    blocks = np.empty(scan.parts * (max_count + <int>GROUP), np.int64)
    scan.kept = <int64_t *>address(blocks)
    cdef int threads = min(scan.parts, threads_for(scan.length))
    cdef int64_t part, count = 0, read = 0
    cdef int64_t *found
    with nogil:
        parallel_for(scan_task, &scan, scan.parts, threads)
        for part in range(scan.parts):
            found = scan.kept + part * (max_count + GROUP)
            memmove(scan.kept + count, found, scan.counts[part] * sizeof(int64_t))
            count, read = count + scan.counts[part], scan.ends[part]
            if count >= max_count:
                break
    return blocks[:count], read


def stack_distances(blocks):
    """Returns, for each access, how many other blocks were used since its block's last, or -1.

    A bit marks each access that is no longer the latest of its block. The marks are counted for
    each word of bits and each 64 words, which is quick for the few thousands in a sample."""
    cdef int64_t count = len(blocks), words = count // 64 + 1, slots = 2
    while slots < 2 * count:
        slots *= 2
    work, marks = np.zeros(count + 2 * words + slots, np.int32), np.zeros(words, np.uint64)
    cdef const int64_t *stream = <const int64_t *>address(blocks)
    cdef uint64_t *stale = <uint64_t *>address(marks)
    cdef int32_t *distances = <int32_t *>address(work)
    cdef int32_t *in_word = distances + count
    cdef int32_t *in_group = in_word + words
    cdef int32_t *latest = in_group + words  # an open hash table of times, counted from 1
    cdef int64_t now, slot, last, word, i
    cdef int32_t since
    with nogil:
        for now in range(1, count + 1):
            slot = (<uint64_t>stream[now - 1] * 0xD6E8FEB86659FD93ULL >> 32) & (slots - 1)
            while latest[slot] and stream[latest[slot] - 1] != stream[now - 1]:
                slot = (slot + 1) & (slots - 1)
            last, latest[slot] = latest[slot], now
            if last == 0:
                distances[now - 1] = -1
                continue
            word = last >> 6
            since = popcount(stale[word] >> (last & 63))
            for i in range(word + 1, min(word | 63, now >> 6) + 1):
                since += in_word[i]
            for i in range((word >> 6) + 1, (now >> 12) + 1):
                since += in_group[i]
            distances[now - 1] = now - last - 1 - since
            stale[word] |= 1ULL << (last & 63)
            in_word[word] += 1
            in_group[word >> 6] += 1
    return work[:count]
