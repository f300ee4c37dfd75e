/* Hamming top-K over codes stored in bit planes. This part knows nothing of Python.

   A block holds LANES codes. Its first plane has bit 0 of each code, its second bit 1, and so on. The planes after
   those have the binary digits of each code's number of zeros, Z.

   Let C be how many ones a code has where the query has zeros. Their distance is then Z + 2C + (ones in the query)
   - bits. If C is instead counted where the query has ones, it is bits + (ones in the query) - (Z + 2C). So a search
   only adds up planes, never more than half of them, and one instruction works on up to LANES codes. */
#ifndef FACESTREAM_SCAN_H
#define FACESTREAM_SCAN_H

#include <stddef.h>
#include <stdint.h>

#define LANES 512
#define PLANE_WORDS (LANES / 64)
#define MOST_BITS (1 << 24)
#define MOST_DIGITS 26
/* Planes are added this many at a time. */
#define GROUP 32

typedef struct {
    uint64_t words[PLANE_WORDS];
} Plane;

/* The digits of Z + 2C. Z has as many planes, so its last is always empty. */
static inline size_t digits_for(size_t bits) {
    size_t digits = 6;
    while (bits >> (digits - 1)) digits++;
    return digits;
}

static inline size_t planes_for(size_t bits) { return bits + digits_for(bits); }

typedef struct {
    int64_t row;
    uint32_t distance;
} Candidate;

/* One query, and its nearest k so far. Fewer than k candidates lie under `limit`, and only those under it can still
   enter: a later row loses a tie. */
typedef struct {
    uint32_t *offsets; /* of the planes to add, in bytes; the empty plane fills up the last group */
    size_t groups;
    int32_t base, sign;          /* a distance is base + sign * (Z + 2C) */
    uint64_t bound[MOST_DIGITS]; /* the digits of the sum at which distances cross `limit`, each filling a word */
    uint64_t beaten;             /* all ones if it is the sums under the bound that cannot enter */
    uintptr_t ahead;             /* its share of the next block */
    size_t fetches;              /* how many planes of that to fetch with each group */
    uint32_t limit;
    size_t k, under_limit, count, capacity;
    int64_t end_row; /* lanes from this row on are padding */
    size_t *histogram;
    Candidate *candidates;
} TopK;

typedef void Scan(const Plane *block, size_t bits, size_t digits, int64_t first_row, TopK *top);

typedef struct {
    const char *name;
    Scan *scan;
} Kernel;

typedef struct {
    const Plane *blocks;
    size_t count;
    int64_t first_row;
} Segment;

#define MOST_KERNELS 3

/* The kernels that this processor can run, fastest first. */
size_t available_kernels(Kernel kernels[MOST_KERNELS]);

/* Write `count` codes into the blocks, from row `first` on. */
void put_codes(Plane *blocks, size_t bits, size_t first, const uint8_t *codes, size_t count);

/* Consider the codes of the set bits of `lanes`. Digit d of their sums is in sums[d * stride]. */
void offer_lanes(TopK *top, uint64_t lanes, const uint64_t *sums, size_t stride, size_t digits, int64_t first_row);

/* Segments come in row order and hold at least k codes together. Returns -1 if memory ran out. */
int search(Scan *scan, const Segment *segments, size_t segment_count, size_t bits, const uint8_t *queries,
           size_t query_count, size_t k, int32_t *distances, int64_t *rows);

#endif
