/* Turning codes into bit planes, 64 codes at a time. */
#include <string.h>

#include "scan.h"

/* Swap the off-diagonal halves, then the quarters within each, and so on down to single bits. */
static void transpose(uint64_t square[64]) {
    uint64_t low = 0xffffffffu;
#pragma GCC unroll 6
    for (size_t size = 32; size; size /= 2) {
        for (size_t first = 0; first < 64; first += 2 * size) {
            for (size_t i = first; i < first + size; i++) {
                uint64_t differing = ((square[i] >> size) ^ square[i + size]) & low;
                square[i] ^= differing << size;
                square[i + size] ^= differing;
            }
        }
        low ^= low << (size / 2);
    }
}

/* Write bit p of values[lane] into plane p, for the first `count` planes and the set bits of `lanes`. */
static void put_values(Plane *planes, size_t count, size_t word, uint64_t lanes, uint64_t values[64]) {
    transpose(values);
    for (size_t p = 0; p < count; p++) planes[p].words[word] = (planes[p].words[word] & ~lanes) | values[p];
}

static uint64_t little_endian(const uint8_t *bytes, size_t count) {
    uint64_t value = 0;
    if (count == 8 && __BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__) memcpy(&value, bytes, 8);
    else while (count--) value = value << 8 | bytes[count];
    return value;
}

void put_codes(Plane *blocks, size_t bits, size_t first, const uint8_t *codes, size_t count) {
    size_t width = bits / 8;
    while (count) {
        Plane *block = blocks + first / LANES * planes_for(bits);
        size_t word = first % LANES / 64, lane = first % 64;
        size_t taken = count < 64 - lane ? count : 64 - lane;
        uint64_t lanes = ~(uint64_t)0 >> (64 - taken) << lane;
        uint64_t zeros[64] = {0};
        for (size_t byte = 0; byte < width; byte += 8) {
            size_t bytes = width - byte < 8 ? width - byte : 8;
            uint64_t values[64] = {0};
            for (size_t i = 0; i < taken; i++) {
                values[lane + i] = little_endian(codes + i * width + byte, bytes);
                zeros[lane + i] += bytes * 8 - (size_t)__builtin_popcountll(values[lane + i]);
            }
            put_values(block + byte * 8, bytes * 8, word, lanes, values);
        }
        put_values(block + bits, digits_for(bits), word, lanes, zeros);
        first += taken;
        codes += taken * width;
        count -= taken;
    }
}
