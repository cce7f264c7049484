/* Every kernel is compiled once for each instruction set and variant, which meson.build lists. */
#pragma once

#include "built.h"
#include "operands.h"

/* KERNEL_TABLE(Pack, pack) lists pack_f32_scalar, pack_f64_scalar, pack_f32_avx2, ... as
 * pack_table[isa * VARIANT_COUNT + variant]. A kernel that lacks a variant has NULL there. */
#define KERNEL_TABLE(Type, name) \
    FOR_EACH_COMPILATION(DECLARE_KERNEL, Type, name) \
    static Type *name##_table[] = {FOR_EACH_COMPILATION(LIST_KERNEL, Type, name)};
#define DECLARE_KERNEL(suffix, Type, name) \
    extern Type name##_##suffix __attribute__((weak, visibility("hidden")));
#define LIST_KERNEL(suffix, Type, name) &name##_##suffix,
