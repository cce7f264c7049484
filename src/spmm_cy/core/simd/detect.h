/* Detects the instruction sets that both the CPU and the operating system support. */
#pragma once

#include <stdbool.h>

static inline bool cpu_runs_scalar(void) { return true; }

#if defined(__x86_64__)
#include <cpuid.h>

/* The builtins check XCR0 as well as CPUID. */
static inline bool cpu_runs_avx2(void) {
    unsigned eax, ebx, ecx = 0, edx;
    __get_cpuid(1, &eax, &ebx, &ecx, &edx); /* older compilers have no builtin for F16C */
    return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") && ecx & bit_F16C;
}
static inline bool cpu_runs_avx512(void) {
    return cpu_runs_avx2() && __builtin_cpu_supports("avx512f") &&
           __builtin_cpu_supports("avx512vl") && __builtin_cpu_supports("avx512dq") &&
           __builtin_cpu_supports("avx512bw");
}
#endif

#if defined(__aarch64__)
#include <sys/auxv.h>
static inline bool cpu_runs_neon(void) { return true; }
static inline bool cpu_runs_sve(void) { return getauxval(AT_HWCAP) >> 22 & 1; /* HWCAP_SVE */ }
#else
static inline bool cpu_runs_sve(void) { return false; }
#endif
