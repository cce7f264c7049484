#define _GNU_SOURCE
#include "places.h"

#include <omp.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>

static cpu_set_t *places;
static int place_count; /* or 0 if nothing is pinned */
static omp_proc_bind_t binding;

/* LLVM's OpenMP pins a thread at its first call, so make that call and restore the mask. */
static void init_openmp(void) {
    static _Thread_local bool done;
    if (done) return;
    cpu_set_t mask;
    const bool known = sched_getaffinity(0, sizeof mask, &mask) == 0;
    omp_get_max_threads();
    if (omp_get_num_places() && omp_get_proc_bind() && known)
        sched_setaffinity(0, sizeof mask, &mask);
    done = true;
}

void read_places(void) {
    init_openmp();
    binding = omp_get_proc_bind();
    const int count = binding == omp_proc_bind_false ? 0 : omp_get_num_places();
    places = calloc(count, sizeof *places);
    for (place_count = 0; places && place_count < count; place_count++) {
        int cpus[omp_get_place_num_procs(place_count)];
        omp_get_place_proc_ids(place_count, cpus);
        for (size_t i = 0; i < sizeof cpus / sizeof *cpus; i++)
            CPU_SET(cpus[i], &places[place_count]);
    }
}

int requested_threads(void) {
    init_openmp();
    return omp_get_max_threads();
}

/* If threads are pinned, the CPUs of all places count, whatever the calling thread's mask. */
int allowed_cpus(void) {
    cpu_set_t mask;
    if (!place_count && sched_getaffinity(0, sizeof mask, &mask) == 0) return CPU_COUNT(&mask);
    init_openmp();
    return omp_get_num_procs();
}

bool threads_are_pinned(void) { return place_count > 0; }

static int place_of(int thread, int threads) {
    const int each = place_count / threads, spare = place_count % threads;
    if (binding == 2 /* primary, which OpenMP has renamed */) return 0;
    if (threads > place_count) return thread * place_count / threads;
    if (binding == omp_proc_bind_spread) return thread * each + (thread < spare ? thread : spare);
    return thread;
}

void pin_as(int thread, int threads) {
    static _Thread_local const cpu_set_t *current;
    if (!place_count) return;
    const cpu_set_t *place = &places[place_of(thread, threads)];
    if (place != current) sched_setaffinity(0, sizeof *place, current = place);
}

/* Narrowing the mask is what moves a thread. It stays there when the mask is put back. */
static bool move_within(const cpu_set_t *wanted) {
    cpu_set_t mask, both;
    if (sched_getaffinity(0, sizeof mask, &mask) != 0) return false;
    CPU_AND(&both, &mask, wanted);
    if (!CPU_COUNT(&both) || sched_setaffinity(0, sizeof both, &both) != 0) return false;
    return sched_setaffinity(0, sizeof mask, &mask) == 0;
}

void visit_first_place(void) {
    if (place_count && !CPU_ISSET(sched_getcpu(), places)) move_within(places);
}

bool leave_cpu(int cpu) {
    if (sched_getcpu() != cpu) return true;
    cpu_set_t others;
    memset(&others, 0xff, sizeof others);
    CPU_CLR(cpu, &others);
    return move_within(&others);
}
