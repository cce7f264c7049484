/* The clock and the floating-point mode, for the files that run threads. */
#pragma once

#include <fenv.h>
#include <stdint.h>
#include <time.h>

#ifndef FE_DFL_MODE /* musl has only the whole environment, which is slower to read */
#define femode_t fenv_t
#define fegetmode fegetenv
#define fesetmode fesetenv
#endif

/* Reads a clock. Returns 0 for the CPU clock of a thread that has ended. */
static inline int64_t nanoseconds(clockid_t clock) {
    struct timespec now = {0};
    clock_gettime(clock, &now);
    return now.tv_sec * INT64_C(1000000000) + now.tv_nsec;
}
