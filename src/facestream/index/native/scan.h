/* Hamming top-K over codes stored in blocks. This part knows nothing of Python. */
#ifndef FACESTREAM_SCAN_H
#define FACESTREAM_SCAN_H

#include <stddef.h>
#include <stdint.h>

/* A block holds LANES codes as planes: word 0 of each code, then word 1 of each, and so on.
   One vector register then works on many codes, with no sum across its lanes. */
#define LANES 16

typedef struct {
    int64_t row;
    uint32_t distance;
} Candidate;

/* The nearest k so far. Fewer than k candidates lie under `limit`, and only those under it can
   still enter: a later row loses a tie. */
typedef struct {
    uint32_t limit;
    int fetches; /* the first query of a batch brings each tile into the cache */
    size_t k, under_limit, count, capacity;
    int64_t end_row; /* lanes from this row on are padding */
    size_t *histogram;
    Candidate *candidates;
} TopK;

typedef void Scan(const uint32_t *blocks, size_t block_count, size_t words, const uint32_t *query,
                  int64_t first_row, TopK *top);

typedef struct {
    const char *name;
    Scan *scan;
} Kernel;

typedef struct {
    const uint32_t *blocks;
    size_t count;
    int64_t first_row;
} Segment;

#define MOST_KERNELS 3

/* The kernels that this processor can run, fastest first. */
size_t available_kernels(Kernel kernels[MOST_KERNELS]);

void offer_block(TopK *top, const uint32_t distances[LANES], int64_t first_row);

/* Segments come in row order and hold at least k codes together. Returns -1 if memory ran out. */
int search(Scan *scan, const Segment *segments, size_t segment_count, size_t words, const uint32_t *queries,
           size_t query_count, size_t k, int32_t *distances, int64_t *rows);

#endif
