#define _GNU_SOURCE
#include "pool.h"

#include <pthread.h>
#include <sched.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <stdlib.h>

#include "openmp_team.h"
#include "places.h"
#include "system.h"

enum {
    LINE = 256,      /* the longest cache line, the A64FX's */
    CHILDREN = 4,    /* threads that each one wakes */
    SPIN_NS = 30000, /* before a thread sleeps: about what waking it again would take */
    STACK_BYTES = 1 << 20,
    TASK_BITS = 26,
};

/* The tasks that a thread has left. It takes from the front, and others steal from the back. A
 * thread claims a task by one compare-and-swap, and only then reads the loop's fields, which stay
 * valid until that task is finished. So nobody has to wait for a thread that arrives late. */
typedef struct {
    uint64_t front : TASK_BITS, back : TASK_BITS;
    uint64_t thieves : 12; /* threads below this number may steal */
} Range;

typedef struct {
    _Alignas(LINE) _Atomic Range range;
    _Alignas(LINE) atomic_bool asleep;
    sem_t wakeup;
    struct Pool *pool;
    int number;
    pthread_t id;
} Thread;

/* A pool serves one caller at a time, which is its thread 0. Concurrent callers get one each. */
typedef struct Pool {
    _Alignas(LINE) _Atomic uint64_t epoch; /* loops so far * (MAX_THREADS + 1) + their threads */
    Task *run;
    void *job;
    femode_t mode;
    atomic_int cpu; /* the caller's */
    _Alignas(LINE) _Atomic uint64_t unfinished;
    _Alignas(LINE) atomic_bool taken;
    bool borrows; /* it runs on OpenMP's team, and starts no thread of its own */
    int size;
    struct Pool *next;
    _Alignas(LINE) Thread *threads[MAX_THREADS];
} Pool;

static Pool *_Atomic pools;

/* Sleeping and waking */

static int64_t now(void) { return nanoseconds(CLOCK_MONOTONIC); }

static void cpu_relax(void) {
#if defined(__x86_64__)
    __builtin_ia32_pause();
#elif defined(__aarch64__)
    __asm__ volatile("isb"); /* `yield` does nothing on a core with one thread */
#endif
}

/* Spins until `word` differs from `old`. Returns false if the deadline comes first. */
static bool spin(_Atomic uint64_t *word, uint64_t old, int64_t deadline) {
    for (int turn = 1; atomic_load(word) == old; turn++) {
        if (turn % 16 == 0 && now() > deadline) return false;
        cpu_relax();
    }
    return true;
}

/* The sleeper sets its flag and then reads the word; the waker writes the word and then reads the
 * flag. All four are sequentially consistent, so one of the two sees the other. */
static void sleep_unless_changed(Thread *self, _Atomic uint64_t *word, uint64_t old) {
    atomic_store(&self->asleep, true);
    if (atomic_load(word) == old || !atomic_exchange(&self->asleep, false))
        while (sem_wait(&self->wakeup) != 0) continue; /* a signal came */
}

static void wake(Thread *thread) {
    if (atomic_load(&thread->asleep) && atomic_exchange(&thread->asleep, false))
        sem_post(&thread->wakeup);
}

static void wake_children(Pool *pool, int parent, int threads) {
    for (int t = CHILDREN * parent + 1; t <= CHILDREN * (parent + 1) && t < threads; t++)
        wake(pool->threads[t]);
}

/* Working */

static bool take_task(Thread *owner, int me, int64_t *task, bool own) {
    Range range = atomic_load_explicit(&owner->range, memory_order_relaxed), rest;
    do {
        if (range.front == range.back || !(own || me < range.thieves)) return false;
        rest = range;
        *task = own ? rest.front++ : --rest.back;
    } while (!atomic_compare_exchange_weak(&owner->range, &range, rest));
    return true;
}

static void work(Pool *pool, int me, int threads) {
    wake_children(pool, me, threads);
    for (int turn = 0; turn < threads; turn++) {
        Thread *owner = pool->threads[(me + turn) % threads];
        uint64_t done = 0;
        for (int64_t task; take_task(owner, me, &task, turn == 0); done++) {
            if (me && !done) fesetmode(&pool->mode);
            pool->run(pool->job, task, me);
        }
        if (done && atomic_fetch_sub(&pool->unfinished, done) == done) {
            wake(pool->threads[0]);
            return;
        }
    }
}

static void work_on_openmp_thread(void *pool, int me) {
    const int threads = atomic_load(&((Pool *)pool)->epoch) % (MAX_THREADS + 1);
    if (me < threads) work(pool, me, threads);
}

static void *serve(void *thread) {
    Thread *self = thread;
    Pool *pool = self->pool;
    for (int64_t deadline = 0;;) {
        const uint64_t epoch = atomic_load(&pool->epoch);
        const int threads = epoch % (MAX_THREADS + 1);
        if (threads == 0) return NULL;
        if (self->number < threads) {
            pin_as(self->number, threads);
            /* With no idle core, Linux wakes a thread on its waker's, where it adds nothing. */
            const bool apart = leave_cpu(atomic_load_explicit(&pool->cpu, memory_order_relaxed));
            work(pool, self->number, threads);
            deadline = apart ? now() + SPIN_NS : 0;
        }
        if (!spin(&pool->epoch, epoch, deadline)) sleep_unless_changed(self, &pool->epoch, epoch);
    }
}

/* Pools and their threads */

static void announce(Pool *pool, int threads) {
    const uint64_t last = atomic_load_explicit(&pool->epoch, memory_order_relaxed);
    atomic_store(&pool->epoch, (last | MAX_THREADS) + 1 + threads);
}

static bool add_thread(Pool *pool) {
    Thread *thread = aligned_alloc(LINE, sizeof *thread);
    if (!thread) return false;
    *thread = (Thread){.pool = pool, .number = pool->size};
    sem_init(&thread->wakeup, 0, 0);

    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, STACK_BYTES);
    const bool runs = !thread->number || pool->borrows ||
                      pthread_create(&thread->id, &attributes, serve, thread) == 0;
    pthread_attr_destroy(&attributes);
    if (runs) pool->threads[pool->size++] = thread;
    else free(thread);
    return runs;
}

static Pool *take_pool(bool borrows) {
    Pool *pool;
    for (pool = atomic_load(&pools); pool; pool = pool->next)
        if (pool->borrows == borrows && !atomic_exchange(&pool->taken, true)) return pool;
    if (!(pool = aligned_alloc(LINE, sizeof *pool))) return NULL;
    *pool = (Pool){.epoch = 1, .taken = true, .borrows = borrows, .next = atomic_load(&pools)};
    while (!atomic_compare_exchange_weak(&pools, &pool->next, pool)) continue;
    return pool;
}

static void return_pool(Pool *pool) {
    atomic_store_explicit(&pool->taken, false, memory_order_release);
}

void end_idle_threads(void) {
    end_openmp_team();
    for (Pool *pool = atomic_load(&pools); pool; pool = pool->next) {
        if (pool->borrows || atomic_exchange(&pool->taken, true)) continue;
        announce(pool, 0);
        for (int t = 1; t < pool->size; t++) wake(pool->threads[t]);
        for (int t = 1; t < pool->size; t++) pthread_join(pool->threads[t]->id, NULL);
        while (pool->size) free(pool->threads[--pool->size]);
        announce(pool, 1);
        return_pool(pool);
    }
}

void forget_threads(void) { atomic_store(&pools, NULL); }

/* Loops */

static void run_on(Pool *pool, Task *run, void *job, int64_t tasks, int threads, bool steal) {
    visit_first_place();
    pool->run = run, pool->job = job;
    fegetmode(&pool->mode);
    atomic_store_explicit(&pool->cpu, sched_getcpu(), memory_order_relaxed);
    atomic_store_explicit(&pool->unfinished, tasks, memory_order_relaxed);
    for (int t = 0; t < threads; t++) {
        const Range range = {tasks * t / threads, tasks * (t + 1) / threads, steal ? threads : 0};
        atomic_store_explicit(&pool->threads[t]->range, range, memory_order_release);
    }
    announce(pool, threads);
    if (pool->borrows) on_openmp_team(work_on_openmp_thread, pool);
    else work(pool, 0, threads);

    for (uint64_t left; (left = atomic_load(&pool->unfinished));)
        if (!spin(&pool->unfinished, left, now() + SPIN_NS))
            sleep_unless_changed(pool->threads[0], &pool->unfinished, left);
}

static int run_loop(Task *run, void *job, int64_t tasks, int threads, bool steal) {
    const bool parallel = threads > 1 && tasks < 1 << TASK_BITS;
    Pool *pool = parallel ? take_pool(steal && openmp_team_is_spinning(threads)) : NULL;
    while (pool && pool->size < threads && add_thread(pool)) continue;
    if (!pool || pool->size < threads) threads = pool && pool->size ? pool->size : 1;

    if (threads > 1) run_on(pool, run, job, tasks, threads, steal);
    else for (int64_t task = 0; task < tasks; task++) run(job, task, 0);
    if (pool) return_pool(pool);
    return threads;
}

int parallel_for(Task *run, void *job, int64_t tasks, int threads) {
    return run_loop(run, job, tasks, threads, true);
}

int parallel_first_touch(Task *run, void *job, int64_t tasks, int threads) {
    return run_loop(run, job, tasks, threads, !threads_are_pinned());
}
