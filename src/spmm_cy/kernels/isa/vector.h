/* Users' kernels include the SIMD layer by this path. */
#include "../../core/simd/vector.h"
