/* The number types that arrays may be stored in. A type is told by its tag, never by its size. */
#pragma once

#include <stdint.h>

/* Each has NumPy's name. The tags are macros so that `#if` can compare them. */
typedef float float32;
typedef double float64;
typedef struct { uint16_t bits; } float16; /* no arithmetic: simd/halves.h converts them */
typedef struct { uint16_t bits; } bfloat16;
typedef float _Complex complex64; /* only A's: a complex X or Y is real, and twice as wide */
typedef double _Complex complex128;
#define TAG_float32 0
#define TAG_float64 1
#define TAG_float16 2
#define TAG_bfloat16 3
#define TAG_complex64 4
#define TAG_complex128 5
#define FOR_EACH_TYPE(f) f(float32) f(float64) f(float16) f(bfloat16) f(complex64) f(complex128)
