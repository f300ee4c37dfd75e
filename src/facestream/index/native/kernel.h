/* The scan of one block, written once. kernels.c includes it for each instruction set, after defining:

   NAMED(name)            that name, made unique to the instruction set
   TARGET                 the attribute that lets a function use it
   VECTOR_BYTES           the width of its registers
   SUM(a, b, c)           the sum of a full adder, for every bit of three vectors
   CARRY(a, b, sum)       its carry, given two of its inputs and that sum */

#define Vector NAMED(Vector)
typedef uint64_t Vector __attribute__((vector_size(VECTOR_BYTES), aligned(8), may_alias));
#define INLINE TARGET __attribute__((always_inline)) static inline

/* Add the first `count` of `terms` to `digit`, and leave the count / 2 carries in their place.
   The digit comes in last, so that the adders before it need not wait for one another. */
INLINE void NAMED(add_to_digit)(Vector *digit, Vector terms[GROUP], size_t count) {
    Vector queue[GROUP];
    size_t end = count;
    UNROLLED for (size_t i = 0; i < count; i++) queue[i] = terms[i];
    UNROLLED for (size_t i = 0; i < count / 2; i++) {
        int is_last = i == count / 2 - 1;
        Vector a = queue[3 * i], b = queue[3 * i + 1], c = is_last ? *digit : queue[3 * i + 2];
        Vector sum = SUM(c, a, b);
        terms[i] = CARRY(a, b, sum);
        *(is_last ? digit : &queue[end++]) = sum;
    }
}

/* Add 16 planes to digits 1 to 4 of the sums, and return what that carries into digit 5. */
INLINE Vector NAMED(add_planes)(Vector *sums, const char *column, const uint32_t *offsets) {
    Vector terms[GROUP];
    UNROLLED for (size_t i = 0; i < 16; i++) terms[i] = *(const Vector *)(column + offsets[i]);
    NAMED(add_to_digit)(&sums[1], terms, 16);
    NAMED(add_to_digit)(&sums[2], terms, 8);
    NAMED(add_to_digit)(&sums[3], terms, 4);
    NAMED(add_to_digit)(&sums[4], terms, 2);
    return terms[0];
}

INLINE void NAMED(scan_digits)(const Plane *block, size_t bits, size_t digits, int64_t first_row, TopK *top) {
    enum { WORDS = VECTOR_BYTES / 8 };
    for (size_t word = 0; word < PLANE_WORDS; word += WORDS) {
        Vector sums[MOST_DIGITS];
        UNROLLED for (size_t d = 0; d < digits; d++) sums[d] = *(const Vector *)&block[bits + d].words[word];

        const char *column = (const char *)&block->words[word];
        uintptr_t ahead = top->ahead;
        const uint32_t *offsets = top->offsets;
        for (size_t group = top->groups; group--; offsets += GROUP) {
            /* A few at a time, which measures faster than all at once. */
            size_t fetches = word ? 0 : top->fetches;
            for (; fetches--; ahead += sizeof(Plane)) __builtin_prefetch((const void *)ahead);
            Vector one = NAMED(add_planes)(sums, column, offsets);
            Vector other = NAMED(add_planes)(sums, column, offsets + 16);
            sums[5] = SUM(sums[5], one, other);
            Vector carry = CARRY(one, other, sums[5]);
            UNROLLED for (size_t d = 6; d < digits; d++) {
                sums[d] ^= carry;
                carry &= ~sums[d];
            }
        }

        /* Subtracting the bound borrows beyond the top digit where a sum is under it. */
        const Vector nothing = {0};
        Vector under = nothing;
        UNROLLED for (size_t d = 0; d < digits; d++) under = CARRY(under, nothing | top->bound[d], sums[d]);
        Vector entering = under ^ top->beaten;
        uint64_t any = 0;
        UNROLLED for (size_t i = 0; i < WORDS; i++) any |= entering[i];
        if (__builtin_expect(any != 0, 0)) {
            /* A copy, or the sums could never stay in registers. */
            Vector found[MOST_DIGITS];
            UNROLLED for (size_t d = 0; d < digits; d++) found[d] = sums[d];
            for (size_t i = 0; i < WORDS; i++) {
                int64_t row = first_row + (int64_t)(word + i) * 64;
                if (entering[i]) offer_lanes(top, entering[i], (const uint64_t *)found + i, WORDS, digits, row);
            }
        }
    }
}

TARGET static void NAMED(scan)(const Plane *block, size_t bits, size_t digits, int64_t first_row, TopK *top) {
    /* A constant lets the compiler keep the sums of the usual 256 and 512 bits in registers. */
    if (digits == 10) NAMED(scan_digits)(block, bits, 10, first_row, top);
    else if (digits == 11) NAMED(scan_digits)(block, bits, 11, first_row, top);
    else NAMED(scan_digits)(block, bits, digits, first_row, top);
}

#undef Vector
#undef INLINE
#undef NAMED
#undef TARGET
#undef VECTOR_BYTES
