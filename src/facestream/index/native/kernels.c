/* The scan of kernel.h, compiled for each instruction set. */
#include "scan.h"

#define UNROLLED _Pragma("GCC unroll 16")

#define SUM(a, b, c) ((a) ^ (b) ^ (c))
/* Going by the sum frees the register of the third input. It is also the majority of a, b and not sum. */
#define CARRY(a, b, sum) (((a) & (b)) | (((a) ^ (b)) & ~(sum)))

/* Whatever vectors every such processor has: NEON on ARM, and SSE2 on x86. */
#define NAMED(name) name##_portable
#define TARGET
#define VECTOR_BYTES 16
#include "kernel.h"

#if defined(__x86_64__)
#include <immintrin.h>

#define NAMED(name) name##_avx2
#define TARGET __attribute__((target("avx2")))
#define VECTOR_BYTES 32
#include "kernel.h"

/* One instruction gives any function of three bits, by its truth table. */
#define BY_TABLE(a, b, c, table) ((Vector)_mm512_ternarylogic_epi64((__m512i)(a), (__m512i)(b), (__m512i)(c), table))
#undef SUM
#undef CARRY
#define SUM(a, b, c) BY_TABLE(a, b, c, 0x96)
#define CARRY(a, b, sum) BY_TABLE(a, b, sum, 0xd4)

#define NAMED(name) name##_avx512
#define TARGET __attribute__((target("avx512f")))
#define VECTOR_BYTES 64
#include "kernel.h"
#endif

size_t available_kernels(Kernel kernels[MOST_KERNELS]) {
    size_t count = 0;
#if defined(__x86_64__)
    if (__builtin_cpu_supports("avx512f")) kernels[count++] = (Kernel){"avx512", scan_avx512};
    if (__builtin_cpu_supports("avx2")) kernels[count++] = (Kernel){"avx2", scan_avx2};
#elif defined(__aarch64__)
    kernels[count++] = (Kernel){"neon", scan_portable};
#endif
    kernels[count++] = (Kernel){"portable", scan_portable};
    return count;
}
