#define _GNU_SOURCE
#include "places.h"

#include <omp.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    cpu_set_t cpus;
    int domain, number;
} Place;

static Place *places;
static int place_count, domain_count = 1;
static bool pinned; /* by OpenMP's settings. Otherwise each place, if any, is a whole domain */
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
            CPU_SET(cpus[i], &places[place_count].cpus);
    }
    pinned = place_count > 0;
}

/* Makes a place for each allowed CPU, which holds all the CPUs of its domain. */
static void make_places(const int32_t *domain_of_cpu, int cpus) {
    cpu_set_t mask;
    if (sched_getaffinity(0, sizeof mask, &mask) != 0) return;
    free(places);
    places = calloc(CPU_COUNT(&mask), sizeof *places);
    place_count = 0;
    for (int cpu = 0; places && cpu < cpus; cpu++) {
        if (!CPU_ISSET(cpu, &mask)) continue;
        for (int other = 0; other < cpus; other++)
            if (domain_of_cpu[other] == domain_of_cpu[cpu])
                CPU_SET(other, &places[place_count].cpus);
        place_count++;
    }
}

static int by_domain(const void *a, const void *b) {
    const Place *first = a, *second = b;
    return first->domain != second->domain ? first->domain - second->domain
                                           : first->number - second->number;
}

int assign_domains(const int32_t *domain_of_cpu, int cpus, bool confine) {
    if (!pinned && confine) make_places(domain_of_cpu, cpus);
    int rank[MAX_DOMAINS] = {0}, count = 0; /* from 1, in the order in which they appear */
    for (int p = 0; p < place_count; p++) {
        int cpu = 0;
        while (cpu < cpus - 1 && !CPU_ISSET(cpu, &places[p].cpus)) cpu++;
        if (!rank[domain_of_cpu[cpu]]) rank[domain_of_cpu[cpu]] = ++count;
        places[p].domain = rank[domain_of_cpu[cpu]] - 1, places[p].number = p;
    }
    if (!pinned && count > 1) qsort(places, place_count, sizeof *places, by_domain);
    else if (!pinned) place_count = 0;
    return domain_count = count ? count : 1;
}

int requested_threads(void) {
    init_openmp();
    return omp_get_max_threads();
}

/* If threads are pinned, the CPUs of all places count, whatever the calling thread's mask. */
int allowed_cpus(void) {
    cpu_set_t mask;
    if (!pinned && sched_getaffinity(0, sizeof mask, &mask) == 0) return CPU_COUNT(&mask);
    init_openmp();
    return omp_get_num_procs();
}

/* Fewer threads may be one of several jobs on the node, and Linux balances those better. */
static bool has_places(int threads) {
    return pinned || (place_count && 2 * threads >= place_count);
}

/* Where OpenMP would put that thread of a team. */
static int place_of(int thread, int threads) {
    if (!pinned) return thread * place_count / threads;
    const int each = place_count / threads, spare = place_count % threads;
    if (binding == 2 /* primary, which OpenMP has renamed */) return 0;
    if (threads > place_count) return thread * place_count / threads;
    if (binding == omp_proc_bind_spread) return thread * each + (thread < spare ? thread : spare);
    return thread;
}

/* A loop takes the same places as OpenMP's team, but numbers its threads domain by domain. */
Domains domains_of(int threads) {
    static _Thread_local Domains known;
    if (domain_count == 1 || !has_places(threads)) return one_domain(threads);
    if (known.count && known.first[known.count] == threads) return known;
    int sizes[MAX_DOMAINS] = {0};
    for (int t = 0; t < threads; t++) sizes[places[place_of(t, threads)].domain]++;
    known.count = 0;
    for (int d = 0; d < domain_count; d++)
        if (sizes[d]) {
            known.first[known.count + 1] = known.first[known.count] + sizes[d];
            known.count++;
        }
    return known;
}

static const Place *grouped_place(int thread, int threads) {
    for (int d = 0;; d++)
        for (int t = 0; t < threads; t++) {
            const Place *place = &places[place_of(t, threads)];
            if (place->domain == d && thread-- == 0) return place;
        }
}

void pin_as(int thread, int threads) {
    static _Thread_local int last_thread, last_threads;
    static _Thread_local const Place *current;
    static _Thread_local cpu_set_t inherited;
    if (thread == last_thread && threads == last_threads) return;
    last_thread = thread, last_threads = threads;
    const Place *place = has_places(threads) ? grouped_place(thread, threads) : NULL;
    if (place == current) return;
    if (!current) sched_getaffinity(0, sizeof inherited, &inherited);
    cpu_set_t cpus = place ? place->cpus : inherited;
    if (!pinned) CPU_AND(&cpus, &cpus, &inherited); /* the process may have narrowed its mask */
    sched_setaffinity(0, sizeof cpus, &cpus);
    current = place;
}

/* Narrowing the mask is what moves a thread. It stays there when the mask is put back. */
static bool move_within(const cpu_set_t *wanted) {
    cpu_set_t mask, both;
    if (sched_getaffinity(0, sizeof mask, &mask) != 0) return false;
    CPU_AND(&both, &mask, wanted);
    if (!CPU_COUNT(&both) || sched_setaffinity(0, sizeof both, &both) != 0) return false;
    return sched_setaffinity(0, sizeof mask, &mask) == 0;
}

void visit_first_place(int threads) {
    if (has_places(threads) && !CPU_ISSET(sched_getcpu(), &places->cpus))
        move_within(&places->cpus);
}

bool leave_cpu(int cpu) {
    if (sched_getcpu() != cpu) return true;
    cpu_set_t others;
    memset(&others, 0xff, sizeof others);
    CPU_CLR(cpu, &others);
    return move_within(&others);
}
