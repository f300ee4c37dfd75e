/* Runs one search without Python, for a processor that has to be emulated.
   search_driver KERNEL BITS CODES QUERIES K < codes, then queries */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "scan.h"

int main(int argc, char **argv) {
    Kernel kernels[MOST_KERNELS];
    available_kernels(kernels);
    if (argc != 6 || strcmp(kernels[0].name, argv[1])) return 2;
    size_t bits = atol(argv[2]), count = atol(argv[3]), queries = atol(argv[4]), k = atol(argv[5]);
    size_t total = (count + queries) * bits / 8;
    uint8_t *input = calloc(total, sizeof *input);
    Plane *blocks = calloc((count / LANES + 1) * planes_for(bits), sizeof *blocks);
    int32_t *distances = calloc(queries * k, sizeof *distances);
    int64_t *rows = calloc(queries * k, sizeof *rows);
    if (fread(input, sizeof *input, total, stdin) != total) return 3;
    put_codes(blocks, bits, 0, input, count);
    Segment segment = {blocks, count, 0};
    if (search(kernels[0].scan, &segment, 1, bits, input + count * bits / 8, queries, k, distances, rows)) return 4;
    for (size_t i = 0; i < queries * k; i++) printf("%d %ld\n", distances[i], (long)rows[i]);
    return 0;
}
