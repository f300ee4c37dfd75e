"""The CUDA search. With no card, its source is compiled for one, and run on the CPU under emulation."""

import sys
from types import SimpleNamespace

import emulated_driver
import numpy as np
import pytest
from filming import HALL_VISITS, visits
from test_hamming import by_numpy, make

from facestream import FacestreamError, Site
from facestream.index import HammingIndex, gpu
from facestream.index.days import DayIndex
from facestream.matching.shortlists import Shard

# bits, codes, k, and how many different codes there are: few of them force ties.
CASES = [
    (256, 1, 1, None),
    (256, 31, 64, None),
    (256, 257, 33, None),
    (256, 2048, 64, 3),
    (256, 2049, 65, None),
    (256, 7001, 64, 500),
    (256, 4500, 1000, 50),
    (256, 11_000, 1024, None),
    (200, 999, 7, None),
    (8, 3000, 100, None),
    (512, 5003, 32, None),
    (2048, 300, 129, None),
]


@pytest.fixture(autouse=True)
def _no_card_is_remembered():
    gpu.card.cache_clear()
    yield
    gpu.card.cache_clear()


@pytest.fixture
def emulation(monkeypatch):
    monkeypatch.setitem(sys.modules, "pycuda", SimpleNamespace(driver=emulated_driver))
    monkeypatch.setattr(gpu, "compile_kernels", emulated_driver.build)


def on_the_card(codes):
    index = HammingIndex(codes.shape[1] * 8, device="cuda")
    for part in np.array_split(codes, 3):
        index.add(part)
    return index


@pytest.mark.parametrize(("quads", "architecture"), [(2, 75), (2, 90), (4, 90), (16, 120)])
def test_the_kernels_compile(quads, architecture):
    cubin = gpu.compile_kernels(quads, architecture)
    assert (cubin[:4], b".text.scan" in cubin, b".text.merge" in cubin) == (b"\x7fELF", True, True)


def test_a_card_that_is_too_old_is_named():
    with pytest.raises(FacestreamError, match="sm_20"):
        gpu.compile_kernels(2, 20)


@pytest.mark.parametrize(("bits", "count", "k", "kinds"), CASES)
def test_emulation_agrees_with_numpy(emulation, bits, count, k, kinds):
    codes, queries = make(bits, count, kinds)
    queries = queries[: 3 if k > 500 else 5]
    np.testing.assert_array_equal(on_the_card(codes).search(queries, k), by_numpy(codes, queries, k))


def test_emulation_with_more_queries_than_a_block_or_a_launch_takes(emulation, monkeypatch):
    monkeypatch.setattr(gpu, "_QUERIES_A_LAUNCH", 19)
    codes, _ = make(256, 2100, 700)
    np.testing.assert_array_equal(on_the_card(codes).search(codes[:23], 5), by_numpy(codes, codes[:23], 5))


def test_emulation_across_chunks(emulation):
    codes, _ = make(256, (1 << 20) + 5, None)
    index = on_the_card(codes)
    index.blank([3, 1 << 20])
    codes[[3, 1 << 20]] = 0
    queries = codes[[3, -1]]
    np.testing.assert_array_equal(index.search(queries, 64), by_numpy(codes, queries, 64))


@pytest.mark.parametrize("sizes", [(9000, 0, 2049, 5), (3, 1, 9000, 2)])
@pytest.mark.parametrize("kinds", [None, 7])
def test_emulation_searches_days_together_after_a_sample(emulation, monkeypatch, sizes, kinds):
    """In the second case, the sample has fewer than k codes."""
    monkeypatch.setattr(gpu, "_SAMPLED_SPANS", 2)
    codes, queries = make(512, sum(sizes), kinds)
    days = DayIndex(512, "cuda")
    for day, rows in enumerate(np.split(np.arange(len(codes)), np.cumsum(sizes)[:-1])):
        days.add(day, rows, codes[rows])
    np.testing.assert_array_equal(days.search(queries[:5], 24), by_numpy(codes, queries[:5], 24))
    assert "lists of sample" in gpu.card()._scratch


def test_emulation_when_every_code_beats_the_last(emulation):
    codes = np.packbits(np.arange(256)[None] < np.repeat(np.arange(256, -1, -1), 9)[:, None], axis=1)
    query = np.zeros((1, 32), np.uint8)
    np.testing.assert_array_equal(on_the_card(codes).search(query, 20), by_numpy(codes, query, 20))


def test_emulation_at_the_limits(emulation):
    codes, queries = make(256, 2000, None)
    assert HammingIndex(256, device="cuda").search(queries, 5)[1].shape == (16, 0)
    assert on_the_card(codes).search(queries[:0], 5)[1].shape == (0, 5)
    with pytest.raises(ValueError, match="k is at most 1024"):
        on_the_card(codes).search(queries, 1025)


def test_run_and_a_shard_under_emulation_give_what_the_cpu_does(emulation, hall, models, tmp_path):
    with Site(tmp_path, models=models, device="cuda") as site:
        site.run(hall)
        assert visits(site) == HALL_VISITS
        store, on_cpu = site._opened.session.store, site.settings.model_copy(update={"device": "cpu"})
        codes = next(store.codes(site._opened.pinned.fit.space)).codes
        assert Shard(store, site.settings, 0, 2).search(codes) == Shard(store, on_cpu, 0, 2).search(codes)
    assert gpu.card()._kernels


def test_with_no_card_a_count_fails_before_it_begins(monkeypatch, hall, models, tmp_path):
    def no_device():
        raise emulated_driver.Error("cuInit failed: no CUDA-capable device is detected")

    monkeypatch.setitem(sys.modules, "pycuda", SimpleNamespace(driver=emulated_driver))
    monkeypatch.setattr(emulated_driver, "init", no_device)
    with Site(tmp_path, models=models, device="cuda") as site:
        with pytest.raises(FacestreamError, match=r"needs an NVIDIA GPU.*no CUDA-capable device"):
            site.run(hall)
        assert "NVIDIA" in site.doctor().problems[0].text
        assert site.report().people == []


def test_without_pycuda_the_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "pycuda", None)
    with pytest.raises(FacestreamError, match=r"\[cuda\]"):
        HammingIndex(256, device="cuda")
