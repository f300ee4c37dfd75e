/* Runs one search without Python, for a processor that has to be emulated.
   search_driver KERNEL WORDS CODES QUERIES K < blocks, then queries */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "scan.h"

int main(int argc, char **argv) {
    Kernel kernels[MOST_KERNELS];
    available_kernels(kernels);
    if (argc != 6 || strcmp(kernels[0].name, argv[1])) return 2;
    size_t words = atol(argv[2]), count = atol(argv[3]), queries = atol(argv[4]), k = atol(argv[5]);
    size_t block_words = (count + LANES - 1) / LANES * LANES * words, total = block_words + queries * words;
    uint32_t *input = calloc(total, sizeof *input);
    int32_t *distances = calloc(queries * k, sizeof *distances);
    int64_t *rows = calloc(queries * k, sizeof *rows);
    if (fread(input, sizeof *input, total, stdin) != total) return 3;
    Segment segment = {input, count, 0};
    if (search(kernels[0].scan, &segment, 1, words, input + block_words, queries, k, distances, rows)) return 4;
    for (size_t i = 0; i < queries * k; i++) printf("%d %ld\n", distances[i], (long)rows[i]);
    return 0;
}
