#define _GNU_SOURCE
#include "openmp_team.h"

#include <omp.h>
#include <pthread.h>
#include <stdatomic.h>
#include <sys/resource.h>

#include "system.h"

/* This is a weak symbol, because it is new in OpenMP 5 and GCC 8 lacks it. */
extern int pause_openmp(int kind) __asm__("omp_pause_resource_all") __attribute__((weak));

enum {
    SOFT_PAUSE = 1,
    BACK_OFF_NS = 50000000, /* a team that nobody else uses has gone to sleep by then */
    STRAY_PREEMPTIONS = 5, /* tolerated in that time; a shared core has one per time slice */
};

static atomic_bool allowed;
static _Thread_local struct {
    clockid_t clock;  /* the CPU time of one of its threads, or 0 */
    int64_t since;    /* when `preemptions` was read; or, in the future, when a back-off ends */
    long preemptions; /* of the whole process, or -1 during a back-off */
} team;

/* PyTorch's threads are GCC's. LLVM's OpenMP is left alone, and survives a fork by itself. */
static bool can_end_team(void) {
#ifdef KMP_VERSION_MAJOR
    return false;
#else
    return pause_openmp != NULL;
#endif
}

void allow_openmp_team(void) {
    atomic_store_explicit(&allowed, can_end_team(), memory_order_relaxed);
}

static bool back_off(void) {
    team.since = nanoseconds(CLOCK_MONOTONIC) + BACK_OFF_NS, team.preemptions = -1;
    return false;
}

static void note_clock(void *clock, int thread) {
    if (thread == 1) pthread_getcpuclockid(pthread_self(), clock);
}

/* OpenMP ends the process if it is refused a thread. So first see whether that many can run at
 * once: each starts the next. Returns how many did not start. */
static void *try_threads(void *count) {
    pthread_t next;
    if (count && pthread_create(&next, NULL, try_threads, (void *)((intptr_t)count - 1)) == 0)
        pthread_join(next, &count);
    return count;
}

bool openmp_team_is_spinning(int threads) {
    if (!atomic_load_explicit(&allowed, memory_order_relaxed)) return false;
    const int64_t now = nanoseconds(CLOCK_MONOTONIC);
    if (now < team.since || threads > omp_get_max_threads() || omp_in_parallel()) return false;

    const int64_t ran = team.clock ? nanoseconds(team.clock) : 0;
    if (!ran) {
        const intptr_t others = omp_get_max_threads() - 1;
        if (!try_threads((void *)others)) on_openmp_team(note_clock, &team.clock);
        return back_off();
    }
    if (nanoseconds(team.clock) == ran) return false;

    /* Our loops keep the team spinning, so back off if it competes with other busy threads. */
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    if (team.preemptions < 0 || now - team.since > BACK_OFF_NS)
        team.since = now, team.preemptions = usage.ru_nivcsw;
    return usage.ru_nivcsw - team.preemptions <= STRAY_PREEMPTIONS || back_off();
}

/* Uses the whole team, since GCC's runtime would end the other threads for a smaller region. */
void on_openmp_team(void (*run)(void *, int), void *argument) {
#pragma omp parallel
    {
        femode_t mode;
        fegetmode(&mode);
        run(argument, omp_get_thread_num());
        fesetmode(&mode);
    }
}

void end_openmp_team(void) {
    if (can_end_team()) pause_openmp(SOFT_PAUSE);
    team.clock = 0;
}
