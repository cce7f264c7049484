# The OpenMP team: how large it is, and how it shares out tasks.

cimport openmp
from cython.parallel cimport parallel, threadid
from libc.stdlib cimport calloc, free


cdef extern from * nogil:
    """
    #define take_next(counter) __atomic_fetch_add(counter, 1, __ATOMIC_RELAXED)
    #define peek(counter) __atomic_load_n(counter, __ATOMIC_RELAXED)

    /* Ends the idle threads. It is weak because GCC 8's OpenMP lacks it. */
    #if defined(__clang__)
    static int dismiss_team(void) { return 1; } /* LLVM's OpenMP survives a fork by itself */
    #else
    extern int pause_openmp(int) __asm__("omp_pause_resource_all") __attribute__((weak));
    static int dismiss_team(void) { return pause_openmp && pause_openmp(1) == 0; }
    #endif

    /* Unless it pins threads, GCC's OpenMP reads the affinity mask anew, and LLVM's only once. */
    #include <omp.h>
    #include <sched.h>
    static int allowed_cpus(void) {
    #if defined(__clang__) && defined(__linux__)
        cpu_set_t mask;
        if (!omp_get_proc_bind() && !sched_getaffinity(0, sizeof mask, &mask))
            return CPU_COUNT(&mask);
    #endif
        return omp_get_num_procs();
    }
    """
    int64_t take_next(int64_t *counter)
    int64_t peek(int64_t *counter)
    bint dismiss_team()
    int allowed_cpus()


cdef enum:
    COUNTER_STRIDE = 32  # 256 bytes: a line of its own on every CPU
    MOST_OVERSUBSCRIPTION = 64  # OpenMP ends the process if it cannot start a thread

ctypedef void Task(void *job, int64_t task, int thread) noexcept nogil

cdef int thread_ceiling = 0  # the CPU quota; or 0 where OMP_NUM_THREADS has the last word
cdef bint team_survives_fork = True
cdef bint team_lost = False


def set_thread_ceiling(int ceiling):
    global thread_ceiling
    thread_ceiling = ceiling


cpdef int default_threads() noexcept:
    """Asked anew at each product, so that threadpoolctl and a new affinity mask are obeyed."""
    cdef int threads = 1 if team_lost else openmp.omp_get_max_threads()
    if thread_ceiling and threads > 1:
        return min(threads, thread_ceiling, allowed_cpus())
    return threads


cdef int team_size(int64_t threads, int64_t useful) noexcept:
    if useful <= 1 or team_lost:
        return 1
    if threads == 0:
        return min(useful, default_threads())
    if threads > MOST_OVERSUBSCRIPTION:
        threads = min(threads, max(MOST_OVERSUBSCRIPTION, openmp.omp_get_num_procs()))
    return min(useful, threads)


def before_fork():
    """GCC's OpenMP would wait for ever, in the child, for threads that the fork left behind."""
    global team_survives_fork
    team_survives_fork = dismiss_team()


def after_fork_in_child():
    global team_lost
    team_lost = team_lost or not team_survives_fork


cdef void work(
    Task *run, void *job, int64_t tasks, int64_t *taken, int thread, int team
) noexcept nogil:
    """A thread's own tasks are consecutive, and the same at every call, so its part of the matrix
    stays in its cache and its NUMA domain. Given counters of the tasks `taken`, it goes on to
    help the others."""
    cdef int64_t first, count, task
    cdef int64_t *counter
    cdef int turn, owner
    if taken == NULL:
        for task in range(tasks * thread // team, tasks * (thread + 1) // team):
            run(job, task, thread)
        return
    for turn in range(team):
        owner = (thread + turn) % team
        first = tasks * owner // team
        count = tasks * (owner + 1) // team - first
        counter = taken + owner * COUNTER_STRIDE
        while peek(counter) < count:
            task = take_next(counter)
            if task < count:
                run(job, first + task, thread)


cdef int share_out(Task *run, void *job, int64_t tasks, int team, bint steal) noexcept nogil:
    """Runs the tasks, and returns how many threads OpenMP really gave."""
    cdef int64_t task
    cdef int64_t *taken = NULL
    cdef int obtained = 1
    cdef int *reported = &obtained
    if team == 1:
        for task in range(tasks):
            run(job, task, 0)
        return 1
    if steal:
        taken = <int64_t *>calloc(team * COUNTER_STRIDE, sizeof(int64_t))
    with parallel(num_threads=team):
        work(run, job, tasks, taken, threadid(), openmp.omp_get_num_threads())
        if threadid() == 0:
            reported[0] = openmp.omp_get_num_threads()
    free(taken)
    return obtained
