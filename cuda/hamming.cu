// Exact Hamming top-K. A block scans one span of codes for several queries and keeps only what beats each query's
// current K-th, so no array of distances exists anywhere. `merge` then joins the spans' lists.
//
// A key is a distance above a row, so ordering keys breaks ties as the CPU does. Compile with -DQUADS=n for codes of
// n x 128 bits. `group` is K rounded up to a power of two, and at least a warp. `span` is a power of two too.

typedef unsigned int u32;
typedef unsigned long long u64;

constexpr u32 THREADS = 256, WARP = 32, WHOLE_WARP = 0xffffffffu;
constexpr u32 SPAN_BITS = 20, ROW_BITS = 40;
constexpr u32 NO_KEY = 0xffffffffu;
constexpr u64 NO_WIDE_KEY = ~0ull;

// Codes that lie together in memory. Rows are numbered through all the chunks of a search, and no span lies in two.
struct Chunk {
    const uint4 *codes;
    u64 rows;
};

extern __shared__ uint4 shared_memory[];

template <typename Key>
__device__ __forceinline__ Key smaller(Key a, Key b) { return a < b ? a : b; }

// Sorts every bitonic run of `size` keys: even runs upwards, odd runs downwards. The caller adds the barriers around it.
template <typename Key>
__device__ void sort_bitonic_runs(Key *keys, u32 count, u32 size) {
    u32 stride = size / 2;
    for (; stride >= WARP; stride /= 2) {
        for (u32 pair = threadIdx.x; pair < count / 2; pair += THREADS) {
            u32 low = 2 * pair - (pair & (stride - 1));
            Key a = keys[low], b = keys[low + stride];
            if ((a > b) == !(low & size)) {
                keys[low] = b;
                keys[low + stride] = a;
            }
        }
        __syncthreads();
    }
    // The rest stays inside a warp, where registers are swapped with no barrier.
    for (u32 place = threadIdx.x; place < count; place += THREADS) {
        Key own = keys[place];
        for (u32 step = stride; step; step /= 2) {
            Key other = __shfl_xor_sync(WHOLE_WARP, own, step);
            bool keeps_smaller = !(place & step) == !(place & size);
            own = (own < other) == keeps_smaller ? own : other;
        }
        keys[place] = own;
    }
}

// From groups sorted up and down in turn: merge neighbours keeping the smaller half, until one group is left.
template <typename Key>
__device__ void keep_smallest(Key *keys, u32 count, u32 group) {
    for (count /= 2; count >= group; count /= 2) {
        for (u32 first = 0; first < count; first += THREADS) {
            u32 place = first + threadIdx.x, from = 2 * place - (place & (group - 1));
            Key kept = place < count ? smaller(keys[from], keys[from + group]) : 0;
            __syncthreads();
            if (place < count) keys[place] = kept;
        }
        __syncthreads();
        sort_bitonic_runs(keys, count, group);
        __syncthreads();
    }
}

// Leaves the smallest `group` of `used` keys at the front, in order.
__device__ void select_smallest(u32 *keys, u32 used, u32 group) {
    u32 count = group;
    while (count < used) count *= 2;
    for (u32 place = used + threadIdx.x; place < count; place += THREADS) keys[place] = NO_KEY;
    __syncthreads();
    for (u32 size = 2; size <= group; size *= 2) {
        sort_bitonic_runs(keys, count, size);
        // Up to a warp's size, each thread reads back only what it wrote.
        if (size >= WARP) __syncthreads();
    }
    keep_smallest(keys, count, group);
}

// Counting bits is four times as slow as other arithmetic. So words are first added in pairs, bit by bit, and only the
// carries are counted, which halves the counting.
__device__ __forceinline__ u32 distance_between(const uint4 *code, const uint4 *query) {
    u32 ones = 0, carries = 0;
    auto add = [&](u32 a, u32 b) {
        carries += __popc((a & b) | (ones & (a | b)));
        ones ^= a ^ b;
    };
#pragma unroll
    for (u32 i = 0; i < QUADS; i++) {
        const uint4 a = code[i], b = query[i];
        add(a.x ^ b.x, a.y ^ b.y);
        add(a.z ^ b.z, a.w ^ b.w);
    }
    return 2 * carries + __popc(ones);
}

// No code that is farther than a sample's K-th can be among the nearest. A sample of under K codes rules out none.
__device__ u32 limit_from(u64 kth_of_sample) {
    return kth_of_sample == NO_WIDE_KEY ? NO_KEY : ((u32)(kth_of_sample >> ROW_BITS) + 1) << SPAN_BITS;
}

// Grid: spans by batches of `batch` queries. Each query has `slots` keys of shared memory, at least 2 x group + THREADS.
// `sampled` is null, or holds [query][group] from a search of some of the same codes. Writes lists[query][span][group].
extern "C" __global__ void __launch_bounds__(THREADS)
scan(const Chunk *chunks, u32 span, const uint4 *queries, u32 query_count, u32 batch, u32 k, u32 group, u32 slots,
     const u64 *sampled, u64 *lists) {
    const u32 first_query = blockIdx.y * batch, own_queries = smaller(batch, query_count - first_query);
    uint4 *own = shared_memory;
    u32 *keys = (u32 *)(own + batch * QUADS), *used = keys + batch * slots, *limits = used + batch;
    for (u32 i = threadIdx.x; i < own_queries * QUADS; i += THREADS) own[i] = queries[(u64)first_query * QUADS + i];
    if (threadIdx.x < own_queries) {
        used[threadIdx.x] = 0;
        limits[threadIdx.x] = sampled ? limit_from(sampled[(u64)(first_query + threadIdx.x) * group + k - 1]) : NO_KEY;
    }
    __syncthreads();

    // Find the chunk in which this block's span lies.
    u64 first_row = 0, offset = (u64)blockIdx.x * span;
    for (; offset >= chunks->rows; chunks++) {
        offset -= (chunks->rows + span - 1) & ~(u64)(span - 1);
        first_row += chunks->rows;
    }
    first_row += offset;
    const u32 rows = (u32)smaller((u64)span, chunks->rows - offset);
    const uint4 *codes = chunks->codes + offset * QUADS;
    for (u32 tile = 0; tile < rows; tile += THREADS) {
        const u32 row = tile + threadIdx.x;
        bool filled = false;
        if (row < rows) {
            uint4 code[QUADS];
#pragma unroll
            for (u32 i = 0; i < QUADS; i++) code[i] = __ldg(codes + row * QUADS + i);
            for (u32 q = 0; q < own_queries; q++) {
                const u32 key = distance_between(code, own + q * QUADS) << SPAN_BITS | row;
                if (key < limits[q]) {
                    const u32 slot = atomicAdd(used + q, 1u);
                    keys[q * slots + slot] = key;
                    filled |= slot + 1 >= 2 * group;
                }
            }
        }
        if (!__syncthreads_or(filled)) continue;
        for (u32 q = 0; q < own_queries; q++) {
            if (used[q] < 2 * group) continue;
            select_smallest(keys + q * slots, used[q], group);
            if (threadIdx.x == 0) {
                used[q] = k;
                limits[q] = keys[q * slots + k - 1];
            }
        }
        __syncthreads();
    }

    for (u32 q = 0; q < own_queries; q++) {
        select_smallest(keys + q * slots, used[q], group);
        u64 *list = lists + ((u64)(first_query + q) * gridDim.x + blockIdx.x) * group;
        for (u32 place = threadIdx.x; place < group; place += THREADS) {
            const u32 key = keys[q * slots + place];
            const u64 wide = (u64)(key >> SPAN_BITS) << ROW_BITS | (first_row + (key & ((1u << SPAN_BITS) - 1)));
            list[place] = key == NO_KEY ? NO_WIDE_KEY : wide;
        }
    }
}

// Grid: sets of `fan_in` lists (a power of two) by queries. Writes merged[query][set][group].
extern "C" __global__ void __launch_bounds__(THREADS)
merge(const u64 *lists, u32 list_count, u32 fan_in, u32 group, u64 *merged) {
    u64 *keys = (u64 *)shared_memory;
    for (u32 place = threadIdx.x; place < fan_in * group; place += THREADS) {
        const u32 list = blockIdx.x * fan_in + place / group, within = place & (group - 1);
        const u32 from = place & group ? group - 1 - within : within;
        keys[place] = list < list_count ? lists[((u64)blockIdx.y * list_count + list) * group + from] : NO_WIDE_KEY;
    }
    __syncthreads();
    keep_smallest(keys, fan_in * group, group);
    for (u32 place = threadIdx.x; place < group; place += THREADS)
        merged[((u64)blockIdx.y * gridDim.x + blockIdx.x) * group + place] = keys[place];
}
