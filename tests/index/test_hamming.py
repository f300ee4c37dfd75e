import platform
import shutil
import subprocess
import sys
import threading
from pathlib import Path

import numpy as np
import pytest

from facestream.index import HammingIndex, _hamming
from facestream.index.days import DayIndex

NATIVE = Path(__file__).parents[2] / "src/facestream/index/native"
PARTS = ("topk", "kernels", "planes")
# bits, codes, k, and how many different codes there are: few of them force ties.
CASES = [
    (256, 1, 1, None),
    (256, 15, 64, None),
    (256, 17, 16, None),
    (256, 5000, 64, None),
    (256, 5000, 64, 3),
    (256, 1000, 1000, 50),
    (256, 70_001, 64, 500),
    (8, 3000, 100, None),
    (72, 999, 7, None),
    (128, 2049, 1, 2),
    (512, 513, 24, None),
    (504, 1500, 24, None),
    (2048, 300, 33, None),
]


def make(bits, count, kinds):
    random = np.random.default_rng(count)
    codes = random.integers(0, 256, (count, bits // 8), np.uint8)
    codes = codes[random.integers(0, kinds, count)] if kinds else codes
    extremes = [codes[:1], ~codes[:1], np.zeros_like(codes[:1]), np.full_like(codes[:1], 255)]
    return codes, np.vstack([*extremes, random.integers(0, 256, (12, bits // 8), np.uint8)])


def by_numpy(codes, queries, k):
    distances = np.bitwise_count(queries[:, None] ^ codes).sum(axis=2)
    rows = np.argsort(distances, axis=1, kind="stable")[:, :k]
    return np.take_along_axis(distances, rows, 1), rows


@pytest.mark.parametrize("kernel", _hamming.kernels())
@pytest.mark.parametrize("threads", [1, 3])
@pytest.mark.parametrize(("bits", "count", "k", "kinds"), CASES)
def test_every_kernel_agrees_with_numpy(kernel, threads, bits, count, k, kinds):
    codes, queries = make(bits, count, kinds)
    index = HammingIndex(bits, threads=threads)
    index.kernel = kernel
    for part in np.array_split(codes, 3):
        index.add(part)
    np.testing.assert_array_equal(index.search(queries, k), by_numpy(codes, queries, k))


@pytest.fixture(scope="module")
def neon_search(tmp_path_factory):
    if not (shutil.which("aarch64-linux-gnu-gcc") and shutil.which("qemu-aarch64")):
        pytest.skip("emulating NEON needs aarch64-linux-gnu-gcc and qemu-aarch64")
    program = tmp_path_factory.mktemp("neon") / "search"
    sources = [Path(__file__).with_name("search_driver.c"), *(NATIVE / f"{name}.c" for name in PARTS)]
    flags = ["-O3", "-std=c11", "-Wall", "-Werror", "-static", f"-I{NATIVE}"]
    subprocess.run(["aarch64-linux-gnu-gcc", *flags, *sources, "-o", program], check=True)
    return program


if platform.machine() == "x86_64":

    @pytest.mark.parametrize(("bits", "count", "k", "kinds"), CASES)
    def test_neon_agrees_with_numpy_under_emulation(neon_search, bits, count, k, kinds):
        codes, queries = make(bits, count, kinds)
        k = min(k, count)
        command = ["qemu-aarch64", neon_search, "neon", *map(str, (bits, count, len(queries), k))]
        printed = subprocess.run(command, input=codes.tobytes() + queries.tobytes(), capture_output=True, check=True)
        found = np.array(printed.stdout.split(), int).reshape(len(queries), k, 2).transpose(2, 0, 1)
        np.testing.assert_array_equal(found, by_numpy(codes, queries, k))


@pytest.mark.parametrize("kernel", _hamming.kernels())
def test_codes_that_keep_getting_nearer(kernel):
    codes = np.packbits(np.arange(256)[None] < np.repeat(np.arange(256, -1, -1), 9)[:, None], axis=1)
    index, query = HammingIndex(256), np.zeros((1, 32), np.uint8)
    index.kernel = kernel
    index.add(codes)
    np.testing.assert_array_equal(index.search(query, 20), by_numpy(codes, query, 20))


@pytest.mark.parametrize("threads", [1, 2, 5])
def test_many_queries_over_indexes_of_odd_sizes_with_blanked_rows(threads):
    codes, _ = make(64, 6000, 900)
    queries, _ = make(64, 600, None)
    indexes = []
    for part in np.split(codes, [1, 1, 700, 1212, 5000]):
        indexes.append(HammingIndex(64, threads=threads))
        indexes[-1].add(part)
        indexes[-1].blank(range(0, len(part), 37))
        part[::37] = 0
    np.testing.assert_array_equal(HammingIndex.search_together(indexes, queries, 9), by_numpy(codes, queries, 9))


def test_an_empty_index_and_no_queries():
    index = HammingIndex(256)
    assert index.search(np.zeros((2, 32), np.uint8), 5)[1].shape == (2, 0)
    index.add(np.zeros((9, 32), np.uint8))
    assert index.search(np.zeros((0, 32), np.uint8), 5)[1].shape == (0, 5)


def test_arrays_need_not_be_contiguous():
    codes, queries = make(512, 200, None)
    index = HammingIndex(256)
    index.add(codes[:, ::2])
    np.testing.assert_array_equal(index.search(queries[:, ::2], 5), by_numpy(codes[:, ::2], queries[:, ::2], 5))


@pytest.mark.parametrize(
    ("misuse", "message"),
    [
        (lambda: HammingIndex(12), "multiple of 8"),
        (lambda: HammingIndex(256, device="tpu"), "tpu"),
        (lambda: HammingIndex(256).add(np.zeros((1, 31), np.uint8)), r"\(n, 32\)"),
        (lambda: HammingIndex(256).add(np.zeros((1, 32))), "uint8"),
        (lambda: HammingIndex(256).search(np.zeros((1, 32), np.uint8), 0), "k must"),
    ],
)
def test_misuse_is_named(misuse, message):
    with pytest.raises(ValueError, match=message):
        misuse()


def test_python_runs_on_during_a_search():
    blocks, queries = np.zeros((128, _hamming.block_bytes(256)), np.uint8), np.zeros((256, 32), np.uint8)
    queries[:, ::2] = 255
    distances, rows = np.empty((256, 1), np.int32), np.empty((256, 1), np.int64)
    segments = tuple((blocks, 65536, n * 65536) for n in range(8))
    thread = threading.Thread(target=_hamming.search, args=("portable", segments, 256, queries, 1, distances, rows))
    idle, seen_inside = sys.getrefcount(blocks), False
    thread.start()
    while thread.is_alive():
        # The search holds references to the blocks only while it runs, which nobody could see if it kept the GIL.
        seen_inside |= sys.getrefcount(blocks) > idle
    assert seen_inside


def test_days_are_searched_together_and_dropped_whole():
    codes, queries = make(256, 300, None)
    index = DayIndex(256)
    for day in (7, 5, 6):
        rows = range((day - 5) * 100, (day - 4) * 100)
        index.add(day, [1000 + row for row in rows], codes[rows])
    np.testing.assert_array_equal(index.search(queries, 10)[1], by_numpy(codes, queries, 10)[1] + 1000)
    index.drop_days_before(6)
    np.testing.assert_array_equal(index.search(queries, 10)[1], by_numpy(codes[100:], queries, 10)[1] + 1100)
    index.remove({1150})
    distances, named = index.search(codes[150:151], 200)
    assert (1150 in named, distances.min() > 0) == (False, True)
