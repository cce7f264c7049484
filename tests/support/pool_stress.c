/* Loops of every size on the thread pool, from several callers at once, for ThreadSanitizer.
 * Tasks use plain loads and stores, so any gap in the pool's ordering is a data race. */
#include <assert.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "places.h"
#include "pool.h"

enum { CALLERS = 3, LOOPS = 1500, MAX_TASKS = 200, CORES = 48 };

typedef struct {
    int threads, input, output[MAX_TASKS], tasks_of[CORES];
} Job;

static int racy, shared; /* to show that a race would be found */

static void task(void *argument, int64_t number, int thread) {
    Job *job = argument;
    assert(thread < job->threads);
    job->output[number] += job->input;
    job->tasks_of[thread]++;
    if (racy) shared++;
    if ((job->input + number) % 97 == 0) usleep(100); /* others steal, finish, and fall asleep */
}

static void visit(void *visits, int64_t number, int thread) { ((char *)visits)[number]++; }

static void *call(void *number) {
    unsigned seed = (uintptr_t)number;
    for (int loop = 1; loop <= LOOPS; loop++) {
        Job *job = calloc(1, sizeof *job); /* and freed: a late thread must not look at it */
        const int tasks = rand_r(&seed) % (loop % 2 ? 8 : MAX_TASKS);
        job->threads = 1 + rand_r(&seed) % (loop % 3 ? 4 : CORES), job->input = loop;
        (loop % 5 ? parallel_for : parallel_first_touch)(task, job, tasks, job->threads);

        int done = 0;
        for (int t = 0; t < CORES; t++) done += job->tasks_of[t];
        for (int i = 0; i < MAX_TASKS; i++) assert(job->output[i] == (i < tasks ? loop : 0));
        assert(done == tasks);
        free(job);
        if (loop % 400 == 0) end_idle_threads();
    }
    return NULL;
}

int main(int arguments, char **words) {
    pthread_t callers[CALLERS];
    racy = arguments > 1;
    read_places();
    if (getenv("DOMAINS")) { /* one for each CPU, or for every 64th */
        int32_t domain_of_cpu[1024];
        for (int cpu = 0; cpu < 1024; cpu++) domain_of_cpu[cpu] = cpu % MAX_DOMAINS;
        assign_domains(domain_of_cpu, 1024, true);
    }
    static char visits[200000]; /* more tasks than a loop has chunks */
    parallel_for(visit, visits, sizeof visits, 7);
    for (size_t i = 0; i < sizeof visits; i++) assert(visits[i] == 1);
    for (uintptr_t c = 0; c < CALLERS; c++) pthread_create(callers + c, NULL, call, (void *)c);
    for (int c = 0; c < CALLERS; c++) pthread_join(callers[c], NULL);
    end_idle_threads();
    puts("every task ran once");
}
