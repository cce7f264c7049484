/* Linux puts a page in the NUMA domain of the thread that first touches it. */
#pragma once

#include <stddef.h>
#include <stdint.h>
#include <sys/mman.h>
#include <unistd.h>

static inline void advise_whole_pages(uintptr_t block, size_t bytes, int advice) {
    const uintptr_t page = sysconf(_SC_PAGESIZE);
    const uintptr_t first = (block + page - 1) / page * page, last = (block + bytes) / page * page;
    if (first < last) madvise((void *)first, last - first, advice);
}

/* Gives back the pages wholly inside a block, so that their next touch places them anew. */
static inline void discard(uintptr_t block, size_t bytes) {
    advise_whole_pages(block, bytes, MADV_DONTNEED);
}

static inline void avoid_huge_pages(uintptr_t block, size_t bytes) {
    advise_whole_pages(block, bytes, MADV_NOHUGEPAGE);
}
