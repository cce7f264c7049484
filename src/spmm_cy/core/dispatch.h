/* The table of every compilation of the tuned kernels in this build. */
#pragma once

#include "simd/detect.h"
#include "tuned.h"

typedef struct {
    const RowKernels *rows[2]; /* for 32-bit and 64-bit indices */
    const ScatterKernels *scatter[2];
    Multiply *slices;  /* of height ROWS_IN_FLIGHT */
    Multiply *gathers; /* of height lanes(); x is contiguous, and at most half a vector wide */
    Multiply *sweeps;
    Pack *pack;
    int (*lanes)(void);
} Kernels;

typedef struct {
    const char *name;
    bool (*cpu_runs)(void);
    Kernels kernels[2]; /* for float32 and float64 */
} InstructionSet;

#define DECLARE(suffix) \
    extern const RowKernels rows32_##suffix, rows64_##suffix; \
    extern const ScatterKernels scatter32_##suffix, scatter64_##suffix; \
    extern Multiply slices_##suffix, gathers_##suffix, sweeps_##suffix; \
    extern Pack pack_##suffix; \
    extern int lanes_##suffix(void);
#define DECLARE_ISA(isa) DECLARE(f32_##isa) DECLARE(f64_##isa)
FOR_EACH_ISA(DECLARE_ISA)

#define LIST(suffix) \
    {{&rows32_##suffix, &rows64_##suffix}, {&scatter32_##suffix, &scatter64_##suffix}, \
     slices_##suffix, gathers_##suffix, sweeps_##suffix, pack_##suffix, lanes_##suffix}
#define LIST_ISA(isa) {#isa, cpu_runs_##isa, {LIST(f32_##isa), LIST(f64_##isa)}},
static const InstructionSet instruction_sets[] = {FOR_EACH_ISA(LIST_ISA)};
enum { INSTRUCTION_SETS = sizeof instruction_sets / sizeof *instruction_sets };
