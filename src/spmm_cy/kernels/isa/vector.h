/* Users' kernels know the SIMD layer by this path, and by these names. */
#include "../../core/simd/vector.h"

#define VEC_SKEWS VEC_SPLITS_LINES
