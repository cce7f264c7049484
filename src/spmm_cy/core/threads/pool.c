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
    CHILDREN = 4,    /* threads that each one wakes, and collects the results of */
    SPIN_NS = 30000, /* before a thread sleeps: about what waking it again would take */
    MAX_WAIT_NS = 1000000, /* see patience() */
    STACK_BYTES = 1 << 20,
    MAX_CHUNKS = UINT16_MAX,
};

/* All that a thread needs to claim work, in one word: so one store starts a loop of any width. */
typedef union {
    struct {
        uint32_t number;
        uint16_t chunks;       /* of consecutive tasks; one task each, unless there are too many */
        uint16_t threads : 15; /* or 0, which ends them */
        uint16_t far : 1;      /* threads may steal from other domains */
    };
    uint64_t word;
} Loop;

/* The chunks that a thread has left. It takes from the front, and others steal from the back. The
 * range of an earlier loop stands for a full one. A thread claims a chunk by one compare-and-swap,
 * and only then reads the pool's fields, which stay valid until that chunk is finished. So nobody
 * has to wait for a thread that arrives late. */
typedef struct {
    uint32_t loop;
    uint16_t front, back;
} Range;

typedef struct {
    _Alignas(LINE) _Atomic Range range;
    _Alignas(LINE) _Atomic uint64_t done; /* its chunks and its children's subtrees */
    _Alignas(LINE) atomic_bool asleep;
    sem_t wakeup;
    struct Pool *pool;
    int number;
    pthread_t id;
} Thread;

/* A pool serves one caller at a time, which is its thread 0. Concurrent callers get one each. */
typedef struct Pool {
    _Alignas(LINE) _Atomic uint64_t loop;
    Task *run;
    void *job;
    int64_t tasks;
    femode_t mode;
    atomic_int cpu; /* the caller's */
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

/* Returns until when a thread that has worked since `start` spins for the rest of its loop. If each
 * uneven loop put it to sleep, it would be late for the next one, and make that uneven too. */
static int64_t patience(int64_t start) {
    const int64_t end = now(), worked = end - start;
    return end + SPIN_NS + (worked < MAX_WAIT_NS ? worked : MAX_WAIT_NS);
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

static Loop current_loop(Pool *pool) { return (Loop){.word = atomic_load(&pool->loop)}; }

static int first_chunk(Loop loop, int thread) { return loop.chunks * thread / loop.threads; }

static bool take_chunk(Pool *pool, Loop loop, int owner, bool own, int *chunk) {
    _Atomic Range *range = &pool->threads[owner]->range;
    Range seen = atomic_load(range), rest;
    do {
        /* If the loop is still the current one, then `seen` is not from a later one. */
        if (current_loop(pool).word != loop.word) return false;
        rest = seen;
        if (seen.loop != loop.number)
            rest = (Range){loop.number, first_chunk(loop, owner), first_chunk(loop, owner + 1)};
        if (rest.front == rest.back) return false;
        *chunk = own ? rest.front++ : --rest.back;
    } while (!atomic_compare_exchange_weak(range, &seen, rest));
    return true;
}

/* Returns what a thread's `done` has to reach. */
static uint64_t due(Loop loop, int thread) {
    const int beyond = loop.threads - CHILDREN * thread - 1;
    const int children = beyond < 0 ? 0 : beyond < CHILDREN ? beyond : CHILDREN;
    return first_chunk(loop, thread + 1) - first_chunk(loop, thread) + children;
}

/* A combining tree: whoever completes a count resets it, and adds one to its parent's. */
static void count_done(Pool *pool, Loop loop, int owner, uint64_t count) {
    for (;; owner = (owner - 1) / CHILDREN, count = 1) {
        Thread *thread = pool->threads[owner];
        if (atomic_fetch_add(&thread->done, count) + count < due(loop, owner)) return;
        if (owner == 0) break;
        atomic_store_explicit(&thread->done, 0, memory_order_relaxed);
    }
    wake(pool->threads[0]);
}

static void work(Pool *pool, Loop loop, int me) {
    wake_children(pool, me, loop.threads);
    const Domains domains = domains_of(loop.threads);
    for (int turn = 0, owner; (owner = victim(&domains, me, turn, loop.far)) >= 0; turn++) {
        uint64_t done = 0;
        for (int chunk; take_chunk(pool, loop, owner, owner == me, &chunk); done++) {
            if (me && !done) fesetmode(&pool->mode);
            const int64_t end = pool->tasks * (chunk + 1) / loop.chunks;
            for (int64_t task = pool->tasks * chunk / loop.chunks; task < end; task++)
                pool->run(pool->job, task, me);
        }
        if (done) count_done(pool, loop, owner, done);
        if (!me && atomic_load(&pool->threads[0]->done) == due(loop, 0)) return;
    }
}

static void work_on_openmp_thread(void *pool, int me) {
    const Loop loop = current_loop(pool);
    if (me < loop.threads) work(pool, loop, me);
}

static void *serve(void *thread) {
    Thread *self = thread;
    Pool *pool = self->pool;
    for (int64_t deadline = 0, limit = 0;;) {
        const Loop loop = current_loop(pool);
        if (loop.threads == 0) return NULL;
        if (self->number < loop.threads) {
            pin_as(self->number, loop.threads);
            /* With no idle core, Linux wakes a thread on its waker's, where it adds nothing. */
            const bool apart = leave_cpu(atomic_load_explicit(&pool->cpu, memory_order_relaxed));
            const int64_t start = now();
            work(pool, loop, self->number);
            deadline = apart ? now() + SPIN_NS : 0, limit = apart ? patience(start) : 0;
        }
        while (!spin(&pool->loop, loop.word, deadline))
            if (atomic_load(&pool->taken) && now() < limit) deadline = now() + SPIN_NS;
            else sleep_unless_changed(self, &pool->loop, loop.word);
    }
}

/* Pools and their threads */

static Loop announce(Pool *pool, int threads, int chunks, bool far) {
    const uint32_t number = current_loop(pool).number + 1;
    const Loop loop = {.number = number, .chunks = chunks, .threads = threads, .far = far};
    atomic_store(&pool->loop, loop.word);
    return loop;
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
    *pool = (Pool){.taken = true, .borrows = borrows, .next = atomic_load(&pools)};
    announce(pool, 1, 0, false);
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
        announce(pool, 0, 0, false);
        for (int t = 1; t < pool->size; t++) wake(pool->threads[t]);
        for (int t = 1; t < pool->size; t++) pthread_join(pool->threads[t]->id, NULL);
        while (pool->size) free(pool->threads[--pool->size]);
        announce(pool, 1, 0, false);
        return_pool(pool);
    }
}

void forget_threads(void) { atomic_store(&pools, NULL); }

/* Loops */

static void run_on(Pool *pool, Task *run, void *job, int64_t tasks, int threads, bool far) {
    visit_first_place(threads);
    pool->run = run, pool->job = job, pool->tasks = tasks;
    fegetmode(&pool->mode);
    atomic_store_explicit(&pool->cpu, sched_getcpu(), memory_order_relaxed);
    const int chunks = tasks <= MAX_CHUNKS ? tasks : MAX_CHUNKS / threads * threads;
    const Loop loop = announce(pool, threads, chunks, far);
    const int64_t start = now();
    if (pool->borrows) on_openmp_team(work_on_openmp_thread, pool);
    else work(pool, loop, 0);

    Thread *caller = pool->threads[0];
    const int64_t limit = patience(start);
    for (uint64_t done; (done = atomic_load(&caller->done)) < due(loop, 0);)
        if (!spin(&caller->done, done, limit)) sleep_unless_changed(caller, &caller->done, done);
    atomic_store_explicit(&caller->done, 0, memory_order_relaxed);
}

static int run_loop(Task *run, void *job, int64_t tasks, int threads, bool far) {
    if (tasks < threads) threads = tasks ? tasks : 1; /* no range may be empty */
    Pool *pool = threads > 1 ? take_pool(far && openmp_team_is_spinning(threads)) : NULL;
    while (pool && pool->size < threads && add_thread(pool)) continue;
    if (!pool || pool->size < threads) threads = pool && pool->size ? pool->size : 1;

    if (threads > 1) run_on(pool, run, job, tasks, threads, far);
    else for (int64_t task = 0; task < tasks; task++) run(job, task, 0);
    if (pool) return_pool(pool);
    return threads;
}

int parallel_for(Task *run, void *job, int64_t tasks, int threads) {
    return run_loop(run, job, tasks, threads, true);
}

int parallel_first_touch(Task *run, void *job, int64_t tasks, int threads) {
    return run_loop(run, job, tasks, threads, domains_of(threads).count == 1);
}
