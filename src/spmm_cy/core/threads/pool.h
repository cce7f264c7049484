/* A thread pool for loops whose threads share the machine with others.
 *
 * An OpenMP region, like pthreadpool's, ends when every thread has been there, so it takes a whole
 * time slice whenever another library's thread holds one of the cores. Here the caller works too,
 * takes over what a late thread has not begun, and waits only for tasks that are running. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum { MAX_THREADS = 4095 };

/* `thread` is below the loop's thread count, 0 is the caller, and running tasks never share one. */
typedef void Task(void *job, int64_t task, int thread);

/* Runs the tasks on at most `threads` threads, and returns how many the system gave. Each thread
 * begins with a range of consecutive tasks, the same at every call, so its part of the matrix stays
 * in its cache and its NUMA domain. All run in the caller's floating-point mode. */
int parallel_for(Task *run, void *job, int64_t tasks, int threads);

/* Like parallel_for, but for tasks that write fresh pages: no task leaves its domain. */
int parallel_first_touch(Task *run, void *job, int64_t tasks, int threads);

/* Call the first before a fork, and the second in the child. Threads restart when needed. */
void end_idle_threads(void);
void forget_threads(void);
