# Selects the compiled copy of a kernel, by instruction set and variant (number types, reduction).

cdef extern from "dispatch.h" nogil:
    """
    #include "simd/detect.h"
    #include "types.h"

    typedef int Lanes(void);
    KERNEL_TABLE(Multiply, csr32) KERNEL_TABLE(Multiply, csr64)
    KERNEL_TABLE(const CsrChecks, csr_checks32) KERNEL_TABLE(const CsrChecks, csr_checks64)
    KERNEL_TABLE(const ScatterKernels, scatter32) KERNEL_TABLE(const ScatterKernels, scatter64)
    KERNEL_TABLE(Multiply, sddmm32) KERNEL_TABLE(Multiply, sddmm64)
    KERNEL_TABLE(Multiply, scatter_winners32) KERNEL_TABLE(Multiply, scatter_winners64)
    KERNEL_TABLE(Multiply, transposed_spmv32) KERNEL_TABLE(Multiply, transposed_spmv64)
    KERNEL_TABLE(Pack, pack) KERNEL_TABLE(Lanes, lanes)

    #define LIST_TYPE(type) [TAG_##type] = {#type, sizeof(type)},
    static const struct NumberType { const char *name; int size; }
        number_types[] = {FOR_EACH_TYPE(LIST_TYPE)};
    enum { TYPE_COUNT = sizeof number_types / sizeof *number_types };

    #define LIST_VARIANT(a, x, y, reduction) {TAG_##a, TAG_##x, TAG_##y, REDUCE_##reduction},
    static const struct Variant { int a, x, y; Reduction reduction; }
        variants[] = {FOR_EACH_VARIANT(LIST_VARIANT)};

    #define LIST_ISA(isa) {#isa, cpu_runs_##isa},
    static const struct Isa { const char *name; bool (*cpu_runs)(void); }
        isas[] = {FOR_EACH_ISA(LIST_ISA)};
    enum { ISA_COUNT = sizeof isas / sizeof *isas };

    #ifdef __clang__
    #define COMPILER __VERSION__
    #else
    #define COMPILER "GCC " __VERSION__
    #endif
    """
    ctypedef int Lanes() noexcept nogil
    Multiply **csr32_table
    Multiply **csr64_table
    const CsrChecks **csr_checks32_table
    const CsrChecks **csr_checks64_table
    const ScatterKernels **scatter32_table
    const ScatterKernels **scatter64_table
    Multiply **sddmm32_table
    Multiply **sddmm64_table
    Multiply **scatter_winners32_table
    Multiply **scatter_winners64_table
    Multiply **transposed_spmv32_table
    Multiply **transposed_spmv64_table
    Pack **pack_table
    Lanes **lanes_table

    struct NumberType:
        const char *name
        int size
    struct Variant:  # the tags of the stored types
        int a, x, y
        Reduction reduction
    struct Isa:
        const char *name
        bint (*cpu_runs)() noexcept nogil
    const NumberType *number_types
    const Variant *variants
    const Isa *isas
    enum: TYPE_COUNT, VARIANT_COUNT, ISA_COUNT, TAG_complex64

    const char *COMPILER
    const char *FLAGS
    bint cpu_runs_sve()

compiler = COMPILER.decode()
isa_flags = dict([line.split(":", 1) for line in FLAGS.decode().splitlines()])
isa_numbers = {isas[i].name.decode(): i for i in range(<int>ISA_COUNT) if isas[i].cpu_runs()}
sve_left_out = cpu_runs_sve() and "sve" not in isa_numbers

cdef int chosen_isa = 0
cdef int avx2 = isa_numbers.get("avx2", -1), avx512 = isa_numbers.get("avx512", -1)
# Types go by name, since bfloat16 is not NumPy's own, and its package may not be installed.
cdef list type_names = [number_types[tag].name.decode() for tag in range(<int>TYPE_COUNT)]
# What a caller without that package may view bfloat16 as.
BFLOAT16_BITS = np.dtype([("bfloat16", np.uint16)])
cdef dict tags = {BFLOAT16_BITS: type_names.index("bfloat16")}
cdef dict reductions = {"sum": SUM, "mean": MEAN, "max": MAX, "min": MIN}
REDUCTIONS = tuple(reductions)


cdef int tag_of(array) except -2:
    """Returns the tag of the array's type, or -1 if no kernel knows that type."""
    dtype = array.dtype
    tag = tags.get(dtype, -1)
    if tag == -1 and dtype.isnative and (name := dtype.name) in type_names:
        if dtype.itemsize == number_types[<int>type_names.index(name)].size:
            tag = tags[dtype] = type_names.index(name)
    return tag


cdef int find_variant(int a, int x, int y, Reduction reduce=SUM) noexcept:
    """Returns the variant for these type tags, or -1 if there is none."""
    cdef Reduction kernel = SUM if reduce in (SUM, MEAN) else MAX
    cdef int v
    for v in range(<int>VARIANT_COUNT):
        if variants[v].a == a and variants[v].x == x and variants[v].y == y:
            if variants[v].reduction == kernel:
                return v
    return -1


cdef int variant_of(int a) noexcept:
    """Returns the plain product for values of that type, which comes first; or else -1."""
    cdef int v
    for v in range(<int>VARIANT_COUNT):
        if variants[v].a == a:
            return v
    return -1


cdef int packing_variant(int variant) noexcept:
    """Returns the first variant with the same type of X. Only that has `pack` and `lanes`."""
    cdef int v = 0
    while variants[v].x != variants[variant].x:
        v += 1
    return v


# The types that A's values may have.
KERNEL_TYPES = tuple(
    [np.dtype(name) for tag, name in enumerate(type_names) if variant_of(tag) >= 0]
)


cdef inline int compilation(int isa, int variant) noexcept nogil:
    return isa * VARIANT_COUNT + variant


cdef int narrow_isa(int isa) noexcept:
    """Intel's cores slow down for AVX-512, so AVX2 takes the rows of X that fit its vectors."""
    return avx2 if isa == avx512 else isa


def use_isa(name):
    """Matrices stored from now on are multiplied with this instruction set."""
    global chosen_isa
    chosen_isa = isa_numbers[name]


def current_isa():
    return isas[chosen_isa].name.decode()


def vector_bytes():
    cdef int float32 = type_names.index("float32")
    return 4 * lanes_table[compilation(chosen_isa, find_variant(float32, float32, float32))]()
