/* Selection by counting: distances are small integers, so a histogram replaces a heap. */
#include <stdlib.h>

#include "scan.h"

/* Every query of a batch passes over one tile while it sits in the first-level cache. */
#define TILE_BYTES (16 * 1024)

static void drop_beaten(TopK *top) {
    size_t kept = 0, ties = top->k - top->under_limit;
    for (size_t i = 0; i < top->count; i++) {
        Candidate candidate = top->candidates[i];
        if (candidate.distance == top->limit && ties) {
            ties--;
        } else if (candidate.distance >= top->limit) {
            continue;
        }
        top->candidates[kept++] = candidate;
    }
    top->count = kept;
}

void offer_block(TopK *top, const uint32_t distances[LANES], int64_t first_row) {
    for (int lane = 0; lane < LANES && first_row + lane < top->end_row; lane++) {
        uint32_t distance = distances[lane];
        if (distance >= top->limit) continue;
        if (top->count == top->capacity) drop_beaten(top);
        top->candidates[top->count++] = (Candidate){first_row + lane, distance};
        top->histogram[distance]++;
        top->under_limit++;
        while (top->under_limit >= top->k) top->under_limit -= top->histogram[--top->limit];
    }
}

static void write_sorted(TopK *top, int32_t *distances, int64_t *rows) {
    drop_beaten(top);
    size_t *next = top->histogram, position = 0;
    for (uint32_t distance = 0; distance <= top->limit; distance++) {
        size_t count = next[distance];
        next[distance] = position;
        position += count;
    }
    for (size_t i = 0; i < top->count; i++) {
        Candidate candidate = top->candidates[i];
        size_t place = next[candidate.distance]++;
        distances[place] = (int32_t)candidate.distance;
        rows[place] = candidate.row;
    }
}

static void scan_segment(Scan *scan, Segment segment, size_t words, const uint32_t *queries, size_t query_count,
                         TopK *tops) {
    size_t block_words = words * LANES, block_count = (segment.count + LANES - 1) / LANES;
    size_t tile = TILE_BYTES / (block_words * sizeof(uint32_t));
    if (!tile) tile = 1;
    for (size_t q = 0; q < query_count; q++) tops[q].end_row = segment.first_row + (int64_t)segment.count;
    for (size_t block = 0; block < block_count; block += tile) {
        size_t length = block_count - block < tile ? block_count - block : tile;
        for (size_t q = 0; q < query_count; q++)
            scan(segment.blocks + block * block_words, length, words, queries + q * words,
                 segment.first_row + (int64_t)(block * LANES), &tops[q]);
    }
}

int search(Scan *scan, const Segment *segments, size_t segment_count, size_t words, const uint32_t *queries,
           size_t query_count, size_t k, int32_t *distances, int64_t *rows) {
    if (!query_count || !k) return 0;
    size_t bins = words * 32 + 2, capacity = 2 * k + LANES;
    TopK *tops = calloc(query_count, sizeof *tops);
    size_t *histograms = calloc(query_count, bins * sizeof *histograms);
    Candidate *candidates = calloc(query_count, capacity * sizeof *candidates);
    int allocated = tops && histograms && candidates;
    if (allocated) {
        for (size_t q = 0; q < query_count; q++)
            tops[q] = (TopK){.limit = (uint32_t)(bins - 1), .fetches = !q, .k = k, .capacity = capacity,
                             .histogram = histograms + q * bins, .candidates = candidates + q * capacity};
        for (size_t s = 0; s < segment_count; s++) scan_segment(scan, segments[s], words, queries, query_count, tops);
        for (size_t q = 0; q < query_count; q++) write_sorted(&tops[q], distances + q * k, rows + q * k);
    }
    free(tops);
    free(histograms);
    free(candidates);
    return allocated ? 0 : -1;
}
