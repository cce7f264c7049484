/* Borrowing the calling thread's OpenMP team. PyTorch's operators leave it spinning for
 * milliseconds, so between them it starts a task sooner than a thread that must take its core. */
#pragma once

#include <stdbool.h>

/* Until this call nothing is borrowed: looking for a team starts one. */
void allow_openmp_team(void);

/* Whether it has that many threads, is running right now, and has its cores to itself. */
bool openmp_team_is_spinning(int threads);

/* Each thread's floating-point mode is put back afterwards. */
void on_openmp_team(void (*run)(void *argument, int thread), void *argument);

/* Before a fork: in the child, OpenMP would wait for a team that is not there. */
void end_openmp_team(void);
