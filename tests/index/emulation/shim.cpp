// Runs hamming.cu on the CPU. Each CUDA thread is a fibre that runs until it must wait. Their order is shuffled at
// every turn and shared memory starts as rubbish, so a missing barrier gives wrong answers.
#include <setjmp.h>
#include <ucontext.h>

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <functional>
#include <numeric>
#include <random>
#include <utility>
#include <vector>

#define __global__
#define __device__
#define __shared__
#define __forceinline__ inline
#define __launch_bounds__(threads)

struct alignas(16) uint4 { unsigned x, y, z, w; };
static struct { unsigned x, y; } threadIdx, blockIdx, gridDim;

namespace shim {
constexpr unsigned LANES = 32, MOST_THREADS = 1024, STACK_BYTES = 64 << 10, SHARED_BYTES = 48 << 10;
enum Fault { NONE, DEADLOCK, SHARED_OVERRUN };

struct Barrier { unsigned arrived, passed; bool any, outcome; };
struct Fibre { jmp_buf place; ucontext_t start; Barrier *awaited; unsigned since; bool started, ended; };

static Fibre fibres[MOST_THREADS];
static Barrier block_barrier, warp_barriers[MOST_THREADS / LANES];
static uint64_t offered[2][MOST_THREADS];
static unsigned threads;
static jmp_buf scheduler;
static std::function<void()> body;

static bool wait(Barrier &barrier, unsigned expected, bool vote) {
    Fibre &own = fibres[threadIdx.x];
    own.awaited = &barrier;
    own.since = barrier.passed;
    barrier.any |= vote;
    if (++barrier.arrived == expected) barrier = {0, barrier.passed + 1, false, barrier.any};
    if (!_setjmp(own.place)) _longjmp(scheduler, 1);
    return barrier.outcome;
}

static void enter() {
    body();
    fibres[threadIdx.x].ended = true;
    _longjmp(scheduler, 1);
}

// Switching by longjmp, since swapcontext makes a system call.
__attribute__((noinline)) static void resume(Fibre &fibre) {
    if (_setjmp(scheduler)) return;
    if (std::exchange(fibre.started, true)) _longjmp(fibre.place, 1);
    setcontext(&fibre.start);
}

static bool run_block() {
    static std::vector<char> stacks(MOST_THREADS * STACK_BYTES);
    static std::minstd_rand random;
    block_barrier = {};
    std::fill(std::begin(warp_barriers), std::end(warp_barriers), Barrier{});
    for (unsigned n = 0; n < threads; n++) {
        Fibre &fibre = fibres[n] = {};
        getcontext(&fibre.start);
        fibre.start.uc_stack.ss_sp = &stacks[n * STACK_BYTES];
        fibre.start.uc_stack.ss_size = STACK_BYTES;
        makecontext(&fibre.start, enter, 0);
    }
    std::vector<unsigned> warps(threads / LANES);
    std::iota(warps.begin(), warps.end(), 0);
    for (unsigned left = threads; left;) {
        bool moved = false;
        std::shuffle(warps.begin(), warps.end(), random);
        // A warp runs as far as it can before the next one starts, which is the worst that a card could do.
        for (unsigned warp : warps)
            for (bool running = true; std::exchange(running, false);)
                for (unsigned lane = 0, turn = random(); lane < LANES; lane++) {
                    Fibre &fibre = fibres[threadIdx.x = warp * LANES + (lane ^ turn % LANES)];
                    if (fibre.ended || (fibre.awaited && fibre.awaited->passed == fibre.since)) continue;
                    resume(fibre);
                    left -= fibre.ended;
                    moved = running = true;
                }
        if (!moved) return false;
    }
    return true;
}
}  // namespace shim

static void __syncthreads() { shim::wait(shim::block_barrier, shim::threads, false); }
static int __syncthreads_or(int vote) { return shim::wait(shim::block_barrier, shim::threads, vote); }
static int __popc(unsigned word) { return __builtin_popcount(word); }
static uint4 __ldg(const uint4 *address) { return *address; }
static unsigned atomicAdd(unsigned *address, unsigned value) { return std::exchange(*address, *address + value); }

template <typename Value>
static Value __shfl_xor_sync(unsigned, Value value, unsigned lanes) {
    shim::Barrier &warp = shim::warp_barriers[threadIdx.x / shim::LANES];
    uint64_t *offered = shim::offered[warp.passed % 2];
    offered[threadIdx.x] = value;
    shim::wait(warp, shim::LANES, false);
    return (Value)offered[threadIdx.x ^ lanes];
}

#include "hamming.cu"

uint4 shared_memory[2 * shim::SHARED_BYTES / sizeof(uint4)];

template <typename... Parameters, size_t... Places>
static void call(void (*kernel)(Parameters...), const uint64_t *arguments, std::index_sequence<Places...>) {
    kernel((Parameters)arguments[Places]...);
}

template <typename... Parameters>
static std::function<void()> bound(void (*kernel)(Parameters...), const uint64_t *arguments) {
    return [=] { call(kernel, arguments, std::index_sequence_for<Parameters...>()); };
}

extern "C" int launch(const char *name, unsigned across, unsigned down, unsigned threads, unsigned shared_bytes,
                      const uint64_t *arguments) {
    if (shared_bytes > shim::SHARED_BYTES) return shim::SHARED_OVERRUN;
    shim::body = strcmp(name, "scan") ? bound(merge, arguments) : bound(scan, arguments);
    shim::threads = threads;
    gridDim = {across, down};
    char *bytes = (char *)shared_memory;
    for (blockIdx.y = 0; blockIdx.y < down; blockIdx.y++)
        for (blockIdx.x = 0; blockIdx.x < across; blockIdx.x++) {
            memset(bytes, 1, sizeof shared_memory);
            if (!shim::run_block()) return shim::DEADLOCK;
            if (std::any_of(bytes + shared_bytes, bytes + sizeof shared_memory, [](char byte) { return byte != 1; }))
                return shim::SHARED_OVERRUN;
        }
    return shim::NONE;
}
