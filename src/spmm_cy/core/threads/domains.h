/* How the threads of a loop are divided among the NUMA domains, and whom each of them helps. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum { MAX_DOMAINS = 64, NEAR_VICTIMS = 12, FAR_VICTIMS = 4 };

/* Domain d has the threads from first[d] up to first[d + 1]. None of them is empty. */
typedef struct {
    int count;
    uint16_t first[MAX_DOMAINS + 1];
} Domains;

static inline Domains one_domain(int threads) { return (Domains){1, {0, threads}}; }

static inline int domain_of(const Domains *domains, int thread) {
    int domain = 0;
    while (thread >= domains->first[domain + 1]) domain++;
    return domain;
}

/* Returns the thread whose tasks `me` takes at that turn, or -1 after the last: itself, then its
 * own domain, and then the others if it may go `far`. Only the caller, which has to see the loop
 * finished, visits every thread. So no thread's tasks have more thieves as the loop gets wider. */
static inline int victim(const Domains *domains, int me, int turn, bool far) {
    const int domain = domain_of(domains, me), threads = domains->first[domains->count];
    const int begin = domains->first[domain], end = domains->first[domain + 1];
    const int size = end - begin, others = threads - size;
    const int near = me && size > NEAR_VICTIMS ? NEAR_VICTIMS : size;
    if (turn < near) return begin + (me - begin + turn) % size;
    turn -= near;
    if (!far || turn >= others || (me && turn >= FAR_VICTIMS)) return -1;
    return (end + (me - begin + turn * (me ? others / FAR_VICTIMS + 1 : 1)) % others) % threads;
}
