/* The number types that arrays may be stored in. A type is told by its tag, never by its size. */
#pragma once

/* Each has NumPy's name. The tags are macros so that `#if` can compare them. */
typedef float float32;
typedef double float64;
#define TAG_float32 0
#define TAG_float64 1
#define FOR_EACH_TYPE(f) f(float32) f(float64)
