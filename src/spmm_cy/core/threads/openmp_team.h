/* Borrowing the calling thread's OpenMP team. PyTorch's operators leave it spinning for
 * milliseconds, so between them it starts a task sooner than a thread that must take its core. */
#pragma once

#include <stdbool.h>

/* Call it once PyTorch's libraries are loaded, to find their OpenMP runtime. Nothing is borrowed
 * before this call, because looking for a team starts one. */
void allow_openmp_team(void);

/* Returns what torch.set_num_threads has set, or 0 if there is no team to borrow. */
int openmp_team_size(void);

/* Returns whether the team has that many threads, is running, and has its cores to itself. */
bool openmp_team_is_spinning(int threads);

/* Calls `run` on every thread of the team, and restores each one's floating-point mode. */
void on_openmp_team(void (*run)(void *argument, int thread), void *argument);

/* Call this before a fork, or OpenMP in the child would wait for a team that is not there. */
void end_openmp_team(void);
