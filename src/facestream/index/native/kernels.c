/* One scan for each instruction set. Each compares a block with the current K-th distance in
   registers and leaves them only for the rare block that beats it. */
#include "scan.h"

/* Bytes can count the bits of this many words before they overflow. */
#define WORDS_PER_BYTE_SUM 31

static inline size_t byte_sum_end(size_t word, size_t words) {
    return words - word < WORDS_PER_BYTE_SUM ? words : word + WORDS_PER_BYTE_SUM;
}

/* Memory cannot keep up with one query unless it is asked well ahead. Asking past the end is harmless. */
#define FETCH_AHEAD_BYTES 4096

static inline void fetch_ahead(const uint32_t *block, size_t words) {
    for (size_t word = 0; word < words; word++)
        __builtin_prefetch((const void *)((uintptr_t)(block + word * LANES) + FETCH_AHEAD_BYTES));
}

static inline uint32_t popcount(uint32_t x) {
    x -= (x >> 1) & 0x55555555u;
    x = (x & 0x33333333u) + ((x >> 2) & 0x33333333u);
    x = (x + (x >> 4)) & 0x0f0f0f0fu;
    x += x >> 8;
    return (x + (x >> 16)) & 0x3fu;
}

static void scan_portable(const uint32_t *blocks, size_t block_count, size_t words, const uint32_t *query,
                          int64_t row, TopK *top) {
    for (; block_count--; blocks += words * LANES, row += LANES) {
        uint32_t distances[LANES] = {0}, beaten = 0;
        for (size_t word = 0; word < words; word++)
            for (int lane = 0; lane < LANES; lane++)
                distances[lane] += popcount(blocks[word * LANES + lane] ^ query[word]);
        for (int lane = 0; lane < LANES; lane++) beaten |= distances[lane] < top->limit;
        if (beaten) offer_block(top, distances, row);
    }
}

#if defined(__x86_64__) && defined(__GNUC__)
#define HAS_X86_KERNELS
#include <immintrin.h>

#define AVX512 __attribute__((target("avx512f,avx512vpopcntdq")))
#define AVX2 __attribute__((target("avx2")))

AVX512 __attribute__((always_inline)) static inline void scan_avx512_words(
    const uint32_t *blocks, size_t block_count, size_t words, const uint32_t *restrict query, int64_t row, TopK *top) {
    __m512i limit = _mm512_set1_epi32((int)top->limit);
    const int fetches = top->fetches;
    for (; block_count--; blocks += words * LANES, row += LANES) {
        if (fetches) fetch_ahead(blocks, words);
        __m512i sum = _mm512_setzero_si512();
        for (size_t word = 0; word < words; word++) {
            __m512i plane = _mm512_loadu_si512(blocks + word * LANES);
            __m512i differing = _mm512_xor_si512(plane, _mm512_set1_epi32((int)query[word]));
            sum = _mm512_add_epi32(sum, _mm512_popcnt_epi32(differing));
        }
        if (__builtin_expect(_mm512_cmplt_epu32_mask(sum, limit) != 0, 0)) {
            uint32_t distances[LANES];
            _mm512_storeu_si512(distances, sum);
            offer_block(top, distances, row);
            limit = _mm512_set1_epi32((int)top->limit);
        }
    }
}

AVX512 static void scan_avx512(const uint32_t *blocks, size_t block_count, size_t words, const uint32_t *query,
                               int64_t row, TopK *top) {
    /* A constant length lets the compiler unroll the usual 256 and 512 bits. */
    if (words == 8) scan_avx512_words(blocks, block_count, 8, query, row, top);
    else if (words == 16) scan_avx512_words(blocks, block_count, 16, query, row, top);
    else scan_avx512_words(blocks, block_count, words, query, row, top);
}

AVX2 static inline __m256i distances_avx2(const uint32_t *lanes, size_t words, const uint32_t *query) {
    const __m256i bits_in_nibble =
        _mm256_broadcastsi128_si256(_mm_setr_epi8(0, 1, 1, 2, 1, 2, 2, 3, 1, 2, 2, 3, 2, 3, 3, 4));
    const __m256i nibble = _mm256_set1_epi8(0x0f);
    __m256i sum = _mm256_setzero_si256();
    for (size_t word = 0; word < words;) {
        __m256i bytes = _mm256_setzero_si256();
        for (size_t end = byte_sum_end(word, words); word < end; word++) {
            __m256i plane = _mm256_loadu_si256((const __m256i *)(lanes + word * LANES));
            __m256i differing = _mm256_xor_si256(plane, _mm256_set1_epi32((int)query[word]));
            __m256i low = _mm256_and_si256(differing, nibble);
            __m256i high = _mm256_and_si256(_mm256_srli_epi16(differing, 4), nibble);
            bytes = _mm256_add_epi8(bytes, _mm256_add_epi8(_mm256_shuffle_epi8(bits_in_nibble, low),
                                                           _mm256_shuffle_epi8(bits_in_nibble, high)));
        }
        __m256i pairs = _mm256_maddubs_epi16(bytes, _mm256_set1_epi8(1));
        sum = _mm256_add_epi32(sum, _mm256_madd_epi16(pairs, _mm256_set1_epi16(1)));
    }
    return sum;
}

AVX2 __attribute__((always_inline)) static inline void scan_avx2_words(
    const uint32_t *blocks, size_t block_count, size_t words, const uint32_t *restrict query, int64_t row, TopK *top) {
    for (; block_count--; blocks += words * LANES, row += LANES) {
        if (top->fetches) fetch_ahead(blocks, words);
        __m256i left = distances_avx2(blocks, words, query), right = distances_avx2(blocks + 8, words, query);
        __m256i limit = _mm256_set1_epi32((int)top->limit);
        if (_mm256_movemask_epi8(_mm256_cmpgt_epi32(limit, _mm256_min_epi32(left, right)))) {
            uint32_t distances[LANES];
            _mm256_storeu_si256((__m256i *)distances, left);
            _mm256_storeu_si256((__m256i *)(distances + 8), right);
            offer_block(top, distances, row);
        }
    }
}

AVX2 static void scan_avx2(const uint32_t *blocks, size_t block_count, size_t words, const uint32_t *query,
                           int64_t row, TopK *top) {
    if (words == 8) scan_avx2_words(blocks, block_count, 8, query, row, top);
    else if (words == 16) scan_avx2_words(blocks, block_count, 16, query, row, top);
    else scan_avx2_words(blocks, block_count, words, query, row, top);
}
#endif

#if defined(__aarch64__)
#include <arm_neon.h>

static inline uint32x4_t distances_neon(const uint32_t *lanes, size_t words, const uint32_t *query) {
    uint32x4_t sum = vdupq_n_u32(0);
    for (size_t word = 0; word < words;) {
        uint8x16_t bytes = vdupq_n_u8(0);
        for (size_t end = byte_sum_end(word, words); word < end; word++) {
            uint32x4_t differing = veorq_u32(vld1q_u32(lanes + word * LANES), vdupq_n_u32(query[word]));
            bytes = vaddq_u8(bytes, vcntq_u8(vreinterpretq_u8_u32(differing)));
        }
        sum = vpadalq_u16(sum, vpaddlq_u8(bytes));
    }
    return sum;
}

static void scan_neon(const uint32_t *blocks, size_t block_count, size_t words, const uint32_t *query, int64_t row,
                      TopK *top) {
    for (; block_count--; blocks += words * LANES, row += LANES) {
        uint32_t distances[LANES];
        if (top->fetches) fetch_ahead(blocks, words);
        uint32x4_t nearest = vdupq_n_u32(UINT32_MAX);
        for (int lane = 0; lane < LANES; lane += 4) {
            uint32x4_t four = distances_neon(blocks + lane, words, query);
            vst1q_u32(distances + lane, four);
            nearest = vminq_u32(nearest, four);
        }
        if (vminvq_u32(nearest) < top->limit) offer_block(top, distances, row);
    }
}
#endif

size_t available_kernels(Kernel kernels[MOST_KERNELS]) {
    size_t count = 0;
#if defined(HAS_X86_KERNELS)
    if (__builtin_cpu_supports("avx512vpopcntdq")) kernels[count++] = (Kernel){"avx512", scan_avx512};
    if (__builtin_cpu_supports("avx2")) kernels[count++] = (Kernel){"avx2", scan_avx2};
#elif defined(__aarch64__)
    kernels[count++] = (Kernel){"neon", scan_neon};
#endif
    kernels[count++] = (Kernel){"portable", scan_portable};
    return count;
}
