/* What measurement asks of OpenMP and of the operating system. */
#pragma once

#include <errno.h>
#include <omp.h>
#include <sched.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "../../core/threads/pages.h"

static void wait_for_team(void) {
#pragma omp barrier
}

typedef double (*probe_function)(float *data, ptrdiff_t count, ptrdiff_t repeats);

typedef struct {
    double start, end, work;
} lap;

/* Times one thread's part of a probe: pins it to `cpu`, waits for the others, and unpins it. */
static lap run_pinned(probe_function probe, int cpu, float *data, ptrdiff_t count,
                      ptrdiff_t repeats) {
    cpu_set_t before, only;
    CPU_ZERO(&only);
    CPU_SET(cpu, &only);
    bool pinned = !sched_getaffinity(0, sizeof before, &before) &&
                  !sched_setaffinity(0, sizeof only, &only);
    wait_for_team();
    lap result = {.start = omp_get_wtime()};
    result.work = pinned ? probe(data, count, repeats) : 0;
    result.end = omp_get_wtime();
    if (pinned) sched_setaffinity(0, sizeof before, &before);
    return result;
}

/* Zeroes a block while new pages are dealt to the NUMA domains in turn. Returns errno. These are
 * libnuma's system calls, without needing libnuma. */
static int interleave(uintptr_t block, size_t bytes) {
    enum { INTERLEAVE = 3, MEMS_ALLOWED = 4, NODES = 1024, WORDS = NODES / 64 };
    unsigned long allowed[WORDS] = {0}, before[WORDS] = {0}, nodes = NODES;
    int policy;
    if (syscall(SYS_get_mempolicy, &policy, before, nodes, NULL, 0L) ||
        syscall(SYS_get_mempolicy, NULL, allowed, nodes, NULL, (long)MEMS_ALLOWED) ||
        syscall(SYS_set_mempolicy, INTERLEAVE, allowed, nodes))
        return errno;
    memset((void *)block, 0, bytes);
    return syscall(SYS_set_mempolicy, policy, before, nodes) ? errno : 0;
}
