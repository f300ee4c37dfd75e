"""Check the CUDA search against the CPU's on a real card, then time it beside PyTorch and the card's copy bandwidth.

    python benchmarks/gpu.py

It needs PyTorch and the extra `cuda`. With no network there, first run tools/build_gpu_wheels elsewhere, and then:

    pip install --no-index --no-deps --target /tmp/site .cache/gpu-wheels/*.whl
    python setup.py build_ext --inplace && PYTHONPATH=src:/tmp/site python benchmarks/gpu.py
"""

import sys
from functools import partial
from itertools import product

import numpy as np
import torch
from timing import random_codes, side_by_side

from facestream.index import HammingIndex
from facestream.index.days import DayIndex

SIZES, K, BATCH = (1_000_000, 6_000_000, 60_000_000), 64, 32
DAYS, SITE_BITS, SITE_K = 15, 512, 24
ROWS_AT_ONCE = 4_000_000


def both(codes):
    indexes = [HammingIndex(codes.shape[1] * 8, device) for device in ("cuda", "cpu")]
    for index, part in product(indexes, np.array_split(codes, 3)):
        index.add(part)
    return indexes


def agree(indexes, queries, k):
    if not np.array_equal(*(index.search(queries, k) for index in indexes)):
        sys.exit(f"the card and the CPU differ: {indexes[0].bits} bits, {len(indexes[0]):,} codes, k = {k}")


def check():
    for bits, count, ties in product((72, 256, 512, 2048), (1, 33, 2049, 70_001, (1 << 20) + 7), (False, True)):
        codes = random_codes(count, bits)
        indexes = both(codes[np.arange(count) % 5] if ties else codes)
        for k, queries in product((1, 33, 64, 1000), (1, 17, 300)):
            agree(indexes, np.vstack([codes[:1], random_codes(queries - 1, bits, seed=1)]), k)
    print("The card agrees with the CPU, ties included.")


def torch_top_k(signs, queries):
    """Bits as +1 and -1 in half precision, so that the tensor cores do the work."""
    own = torch.from_numpy(np.unpackbits(queries, axis=1)).cuda().half() * 2 - 1
    agreements = torch.cat([(own @ part.T).topk(K).values for part in signs], dim=1).topk(K).values
    return ((own.shape[1] - agreements) / 2).int().cpu().numpy()


def copy_bandwidth():
    source, target = (torch.empty(2 << 30, dtype=torch.uint8, device="cuda") for _ in range(2))
    (seconds,) = side_by_side(lambda: (target.copy_(source), torch.cuda.synchronize()))
    return 2 * source.numel() / seconds


def time_a_site(bandwidth):
    """As the writer searches: its codes are longer, and lie in a partition for each day."""
    print(f"{SITE_BITS} bits in {DAYS} days, queries, ms a query: the card, the CPU, reading the codes once")
    for size in SIZES[1:]:
        codes = random_codes(size, SITE_BITS)
        indexes = [DayIndex(SITE_BITS, device) for device in ("cuda", "cpu")]
        for index, (day, rows) in product(indexes, enumerate(np.array_split(np.arange(size), DAYS))):
            index.add(day, rows, codes[rows[0] : rows[-1] + 1])
        for count in (1, BATCH):
            queries = random_codes(count, SITE_BITS, seed=1)
            np.testing.assert_array_equal(*(index.search(queries, SITE_K) for index in indexes))
            seconds = side_by_side(*(partial(index.search, queries, SITE_K) for index in indexes))
            card, cpu, floor = (1e3 * value / count for value in (*seconds, codes.nbytes / bandwidth))
            print(f"{size:>11,} {count:3} {card:9.3f} {cpu:9.3f} {floor:9.3f}")


def main():
    bandwidth = copy_bandwidth()
    print(f"{torch.cuda.get_device_name()}: copies {bandwidth / 1e12:.2f} TB/s, read and written")
    check()
    print("codes, queries, ms a query: facestream, PyTorch, reading the codes once")
    for size in SIZES:
        codes = random_codes(size, 256)
        indexes = both(codes)
        parts = (codes[first : first + ROWS_AT_ONCE] for first in range(0, size, ROWS_AT_ONCE))
        signs = [torch.from_numpy(np.unpackbits(part, axis=1)).cuda().half() * 2 - 1 for part in parts]
        for count in (1, BATCH):
            queries = random_codes(count, 256, seed=1)
            agree(indexes, queries, K)
            np.testing.assert_array_equal(torch_top_k(signs, queries), indexes[0].search(queries, K)[0])
            seconds = side_by_side(partial(indexes[0].search, queries, K), partial(torch_top_k, signs, queries))
            own, theirs, floor = (1e3 * value / count for value in (*seconds, codes.nbytes / bandwidth))
            print(f"{size:>11,} {count:3} {own:9.3f} {theirs:9.3f} {floor:9.3f}")
        del indexes, signs
    time_a_site(bandwidth)


if __name__ == "__main__":
    main()
