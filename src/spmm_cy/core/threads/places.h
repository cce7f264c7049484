/* What OpenMP's settings ask of our threads: how many, and on which CPUs. */
#pragma once

#include <stdbool.h>

/* Call it once, before the others. */
void read_places(void);

/* OMP_NUM_THREADS, or what threadpoolctl has set for the calling thread. */
int requested_threads(void);
int allowed_cpus(void);
bool threads_are_pinned(void);

/* Pins the calling thread where OpenMP would put that thread of a team. */
void pin_as(int thread, int threads);

/* These move the calling thread, if its affinity mask allows, and leave the mask as it is. */
void visit_first_place(void);
bool leave_cpu(int cpu); /* returns whether it is now on another CPU */
