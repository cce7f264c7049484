#define _GNU_SOURCE
#include "openmp_team.h"

#include <dlfcn.h>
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

/* PyTorch's runtime. It need not be the one we are linked to: a wheel brings its own. */
static struct {
    void (*parallel)(void (*run)(void *), void *argument, unsigned threads, unsigned flags);
    int (*max_threads)(void), (*thread_number)(void), (*in_parallel)(void), (*pause)(int kind);
} runtime;
static atomic_bool allowed; /* set once `runtime` is complete */

static _Thread_local struct {
    clockid_t clock;  /* the CPU time of one of its threads, or 0 */
    int64_t since;    /* when `preemptions` was read; or, in the future, when a back-off ends */
    long preemptions; /* of the whole process, or -1 during a back-off */
} team;

/* PyTorch puts its runtime in the global scope, which dlsym searches before our own libraries.
 * Every function must come from that one library. LLVM's and Intel's runtimes are left alone,
 * and so is one too old to end its team before a fork. */
static void find_runtime(void) {
    Dl_info found;
    void *parallel = dlsym(RTLD_DEFAULT, "GOMP_parallel");
    if (!parallel || !dladdr(parallel, &found)) return;
    void *library = dlopen(found.dli_fname, RTLD_LAZY | RTLD_NOLOAD);
    if (!library || dlsym(library, "__kmpc_fork_call")) return;
    runtime.parallel = parallel;
    if ((runtime.max_threads = dlsym(library, "omp_get_max_threads")) &&
        (runtime.thread_number = dlsym(library, "omp_get_thread_num")) &&
        (runtime.in_parallel = dlsym(library, "omp_in_parallel")) &&
        (runtime.pause = dlsym(library, "omp_pause_resource_all")))
        atomic_store(&allowed, true);
}

void allow_openmp_team(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, find_runtime);
}

int openmp_team_size(void) { return atomic_load(&allowed) ? runtime.max_threads() : 0; }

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
    const int size = openmp_team_size();
    if (threads > size || runtime.in_parallel()) return false;
    const int64_t now = nanoseconds(CLOCK_MONOTONIC);
    if (now < team.since) return false;

    const int64_t ran = team.clock ? nanoseconds(team.clock) : 0;
    if (!ran) {
        const intptr_t others = size - 1;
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

typedef struct {
    void (*run)(void *argument, int thread);
    void *argument;
} Region;

static void run_region(void *shared) {
    const Region *region = shared;
    femode_t mode;
    fegetmode(&mode);
    region->run(region->argument, runtime.thread_number());
    fesetmode(&mode);
}

/* Uses the whole team, since GCC's runtime would end the other threads for a smaller region. */
void on_openmp_team(void (*run)(void *, int), void *argument) {
    runtime.parallel(run_region, &(Region){run, argument}, 0, 0);
}

void end_openmp_team(void) {
#ifndef KMP_VERSION_MAJOR /* LLVM's OpenMP survives a fork by itself */
    if (pause_openmp) pause_openmp(SOFT_PAUSE);
#endif
    if (atomic_load(&allowed)) runtime.pause(SOFT_PAUSE);
    team.clock = 0;
}
