# The compiler flags of each build of the papers' kernels, as variant: target: family: flags.
#
#   target   x86_64, a64fx, or aarch64 (any other 64-bit Arm), as found on the node that builds
#   family   gcc, or clang (which covers fcc -Nclang)
#
# `any` stands for the targets or families that are not named. A variant without -fopenmp runs on
# one thread. No flag reaches the linker, and an -mllvm option that the compiler refuses is left out.
#
# clang leaves a loop's tail scalar, which on the A64FX is every row of under 32 columns. Its -mllvm
# option runs the tail under a predicate, as GCC does.
builds:
  native:
    x86_64:
      any: -O3 -march=native -fopenmp -ffast-math
    a64fx:
      any: -O3 -march=armv8.2-a+sve -fopenmp -ffast-math -ftree-vectorize -funroll-loops
      clang: >-
        -O3 -march=armv8.2-a+sve -fopenmp -ffast-math -ftree-vectorize -funroll-loops
        -mllvm -prefer-predicate-over-epilogue=predicate-dont-vectorize
    aarch64:
      any: -O3 -mcpu=native -fopenmp -ffast-math

  # native without -ffast-math and -funroll-loops, as SL builds v1, v3 and its prefetch ablation
  strict:
    x86_64:
      any: -O3 -march=native -fopenmp
    a64fx:
      any: -O3 -march=armv8.2-a+sve -fopenmp -ftree-vectorize
      clang: >-
        -O3 -march=armv8.2-a+sve -fopenmp -ftree-vectorize
        -mllvm -prefer-predicate-over-epilogue=predicate-dont-vectorize
    aarch64:
      any: -O3 -mcpu=native -fopenmp

  # native without the vectoriser: SR's SIMD ablation
  novec:
    x86_64:
      gcc: >-
        -O3 -march=native -fopenmp -ffast-math
        -fno-tree-vectorize -fno-tree-slp-vectorize -fno-tree-loop-vectorize
      clang: -O3 -march=native -fopenmp -ffast-math -fno-vectorize -fno-slp-vectorize
    a64fx:
      gcc: >-
        -O3 -march=armv8.2-a+sve -fopenmp -ffast-math -ftree-vectorize -funroll-loops
        -fno-tree-vectorize -fno-tree-slp-vectorize -fno-tree-loop-vectorize
      clang: >-
        -O3 -march=armv8.2-a+sve -fopenmp -ffast-math -ftree-vectorize -funroll-loops
        -fno-vectorize -fno-slp-vectorize
    aarch64:
      gcc: >-
        -O3 -mcpu=native -fopenmp -ffast-math
        -fno-tree-vectorize -fno-tree-slp-vectorize -fno-tree-loop-vectorize
      clang: -O3 -mcpu=native -fopenmp -ffast-math -fno-vectorize -fno-slp-vectorize

  portable:
    any:
      any: -O3 -fopenmp

  # SL's "scalar-only" build. Compilers still vectorise it.
  serial:
    any:
      any: -O3 -std=c11
