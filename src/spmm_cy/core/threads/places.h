/* What OpenMP's settings ask of our threads: how many, and on which CPUs. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "domains.h"

/* Call it once, before the others. */
void read_places(void);

/* Groups OpenMP's places by NUMA domain. If there are none and `confine` is set, the threads of a
 * loop that takes half the CPUs or more are spread over the domains, each free to move within its
 * own. Returns how many domains the threads may run in. */
int assign_domains(const int32_t *domain_of_cpu, int cpus, bool confine);

/* Threads that may run anywhere count as one domain. */
Domains domains_of(int threads);

/* OMP_NUM_THREADS, or what threadpoolctl has set for the calling thread. */
int requested_threads(void);
int allowed_cpus(void);

/* Pins the calling thread to the place of that thread of a loop, or frees it if it has none. */
void pin_as(int thread, int threads);

/* These move the calling thread, if its affinity mask allows, and leave the mask as it is. */
void visit_first_place(int threads);
bool leave_cpu(int cpu); /* returns whether it is now on another CPU */
