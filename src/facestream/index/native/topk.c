/* Selection by counting: distances are small integers, so a histogram replaces a heap. */
#include <stdlib.h>
#include <string.h>

#include "scan.h"

/* The lists of planes of any more would not stay in the second-level cache. */
#define QUERIES_AT_ONCE 256

/* Work out the sum that a code must stay under, or reach, for its distance to be under the limit. */
static void set_bound(TopK *top) {
    int64_t bound = top->sign > 0 ? (int64_t)top->limit - top->base : top->base - (int64_t)top->limit + 1;
    for (size_t d = 0; d < MOST_DIGITS; d++) top->bound[d] = -(uint64_t)(bound >> d & 1);
}

/* List the planes at which the query has its rarer value. */
static void choose_planes(TopK *top, const uint8_t *query, size_t bits) {
    size_t ones = 0, count = 0;
    for (size_t byte = 0; byte < bits / 8; byte++) ones += (size_t)__builtin_popcount(query[byte]);
    int rarer = ones <= bits / 2;
    for (size_t bit = 0; bit < bits; bit++)
        if ((query[bit / 8] >> bit % 8 & 1) == rarer) top->offsets[count++] = (uint32_t)(bit * sizeof(Plane));
    while (count % GROUP) top->offsets[count++] = (uint32_t)((planes_for(bits) - 1) * sizeof(Plane));
    top->groups = count / GROUP;
    top->sign = rarer ? -1 : 1;
    top->base = (int32_t)ones - top->sign * (int32_t)bits;
    top->beaten = rarer ? ~(uint64_t)0 : 0;
    set_bound(top);
}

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

void offer_lanes(TopK *top, uint64_t lanes, const uint64_t *sums, size_t stride, size_t digits, int64_t first_row) {
    for (; lanes; lanes &= lanes - 1) {
        int lane = __builtin_ctzll(lanes);
        if (first_row + lane >= top->end_row) break;
        int32_t sum = 0;
        for (size_t d = 0; d < digits; d++) sum |= (int32_t)(sums[d * stride] >> lane & 1) << d;
        uint32_t distance = (uint32_t)(top->base + top->sign * sum);
        if (distance >= top->limit) continue;
        if (top->count == top->capacity) drop_beaten(top);
        top->candidates[top->count++] = (Candidate){first_row + lane, distance};
        top->histogram[distance]++;
        top->under_limit++;
        while (top->under_limit >= top->k) top->under_limit -= top->histogram[--top->limit];
    }
    set_bound(top);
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

/* Every query of a batch passes over one block while it sits in the cache. Memory cannot keep up unless it is asked
   ahead, so each also fetches a share of the next block. Asking past the end is harmless. */
static void scan_segment(Scan *scan, Segment segment, size_t bits, size_t query_count, TopK *tops) {
    size_t digits = digits_for(bits), planes = planes_for(bits);
    size_t share = (planes + query_count - 1) / query_count;
    const Plane *block = segment.blocks;
    int64_t end_row = segment.first_row + (int64_t)segment.count;
    for (size_t q = 0; q < query_count; q++) {
        tops[q].end_row = end_row;
        tops[q].fetches = tops[q].groups ? (share + tops[q].groups - 1) / tops[q].groups : 0;
    }
    for (int64_t row = segment.first_row; row < end_row; row += LANES, block += planes) {
        uintptr_t next = (uintptr_t)(block + planes);
        for (size_t q = 0; q < query_count; q++) {
            tops[q].ahead = next + q * share * sizeof(Plane);
            scan(block, bits, digits, row, &tops[q]);
        }
    }
}

int search(Scan *scan, const Segment *segments, size_t segment_count, size_t bits, const uint8_t *queries,
           size_t query_count, size_t k, int32_t *distances, int64_t *rows) {
    if (!query_count || !k) return 0;
    size_t bins = bits + 2, capacity = 2 * k + 16, most_offsets = bits / 2 + GROUP;
    size_t at_once = query_count < QUERIES_AT_ONCE ? query_count : QUERIES_AT_ONCE;
    TopK *tops = calloc(at_once, sizeof *tops);
    uint32_t *offsets = calloc(at_once, most_offsets * sizeof *offsets);
    size_t *histograms = calloc(at_once, bins * sizeof *histograms);
    Candidate *candidates = calloc(at_once, capacity * sizeof *candidates);
    int allocated = tops && offsets && histograms && candidates;
    for (size_t first = 0; allocated && first < query_count; first += at_once) {
        size_t count = query_count - first < at_once ? query_count - first : at_once;
        memset(histograms, 0, count * bins * sizeof *histograms);
        for (size_t q = 0; q < count; q++) {
            tops[q] = (TopK){.limit = (uint32_t)(bins - 1), .k = k, .capacity = capacity,
                             .offsets = offsets + q * most_offsets, .histogram = histograms + q * bins,
                             .candidates = candidates + q * capacity};
            choose_planes(&tops[q], queries + (first + q) * (bits / 8), bits);
        }
        for (size_t s = 0; s < segment_count; s++) scan_segment(scan, segments[s], bits, count, tops);
        for (size_t q = 0; q < count; q++) write_sorted(&tops[q], distances + (first + q) * k, rows + (first + q) * k);
    }
    free(tops);
    free(offsets);
    free(histograms);
    free(candidates);
    return allocated ? 0 : -1;
}
