"""Codes on a CUDA card, searched by the kernels of hamming.cu through PyCUDA."""

import threading
import weakref
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from importlib.resources import files
from typing import Any

import numpy as np
from numpy.typing import NDArray

from facestream.errors import FacestreamError, needs_extra
from facestream.records import Codes, Neighbours

MOST_BITS = 2048
MOST_K = 1024
# These three are the kernels' own.
_THREADS = 256
_WARP = 32
_ROW_BITS = 40
_CHUNK_CODES = 1 << 20
_QUAD_BYTES = 16
_SHARED_KEY_BYTES = 32 * 1024
_SHORTEST_SPAN = 2048
_LONGEST_SPAN = 16_384
_BLOCKS_A_PROCESSOR = 8
_QUERIES_A_LAUNCH = 256
_LIST_BYTES_A_LAUNCH = 256 << 20
_SAMPLED_SPANS = 64


def compile_kernels(quads: int, architecture: int) -> bytes:
    """Compile the search into a cubin, for an architecture such as 90. This needs no card.

    `quads` is the length of a code in units of 128 bits. Raises FacestreamError with the compiler's log if it fails.
    """
    with needs_extra("cuda"):
        from cuda.bindings import nvrtc
    source = (files("facestream.index") / "hamming.cu").read_bytes()
    _, program = nvrtc.nvrtcCreateProgram(source, b"hamming.cu", 0, [], [])
    try:
        options = [b"-DQUADS=%d" % quads, b"--gpu-architecture=sm_%d" % architecture]
        # Each of these calls returns its status first, and then any result.
        status = nvrtc.nvrtcCompileProgram(program, len(options), options)[0]
        if status != nvrtc.nvrtcResult.NVRTC_SUCCESS:
            log = bytearray(nvrtc.nvrtcGetProgramLogSize(program)[1])
            nvrtc.nvrtcGetProgramLog(program, log)
            raise FacestreamError(f"cannot compile the search for sm_{architecture}: {log.rstrip(bytes(1)).decode()}")
        cubin = bytearray(nvrtc.nvrtcGetCUBINSize(program)[1])
        nvrtc.nvrtcGetCUBIN(program, cubin)
        return bytes(cubin)
    finally:
        nvrtc.nvrtcDestroyProgram(program)


class Card:
    """The first card that CUDA_VISIBLE_DEVICES leaves, in the context that PyTorch and CuPy use too."""

    def __init__(self) -> None:
        try:
            with needs_extra("cuda"):
                from pycuda import driver
        except ImportError as error:
            raise FacestreamError(f"device 'cuda' needs an NVIDIA GPU and its driver: {error}") from None
        self.driver = driver
        self._lock = threading.RLock()
        self._kernels: dict[int, tuple[Any, Any]] = {}
        self._scratch: dict[str, tuple[int, Any]] = {}
        try:
            driver.init()
            self.device = driver.Device(0)
            self._context = self.device.retain_primary_context()
        except driver.Error as error:
            raise FacestreamError(f"device 'cuda' needs an NVIDIA GPU, and none is usable: {error}") from None
        self.processors: int = self.device.get_attribute(driver.device_attribute.MULTIPROCESSOR_COUNT)

    @contextmanager
    def in_use(self) -> Iterator[Any]:
        """Make the card's context current for the block, and yield the driver.

        A context belongs to one thread at a time, so other threads wait. The driver's errors become FacestreamError.
        """
        with self._lock:
            self._context.push()
            try:
                yield self.driver
            except self.driver.Error as error:
                raise FacestreamError(f"the GPU: {error}") from None
            finally:
                self._context.pop()

    def release(self, allocations: list[Any]) -> None:
        """Free memory on the card, by emptying the list that holds it while the context is current."""
        with self.in_use():
            allocations.clear()

    def kernels(self, quads: int) -> tuple[Any, Any]:
        """Return the `scan` and `merge` kernels for codes of this many quads, compiled at first use."""
        if quads not in self._kernels:
            major, minor = self.device.compute_capability()
            module = self.driver.module_from_buffer(compile_kernels(quads, 10 * major + minor))
            self._kernels[quads] = module.get_function("scan"), module.get_function("merge")
        return self._kernels[quads]

    def scratch(self, name: str, size: int) -> Any:
        """Return the buffer of this name on the card, grown to hold at least `size` bytes.

        It is kept between searches, because allocating takes longer than a small search.
        """
        capacity, buffer = self._scratch.get(name, (0, None))
        if capacity < size:
            buffer = self.driver.mem_alloc(2 * size)
            self._scratch[name] = 2 * size, buffer
        return buffer


@cache
def card() -> Card:
    """Return the process's one Card, opened at first use. Raises FacestreamError if none is usable."""
    return Card()


class GpuCodes:
    """The codes of a HammingIndex on the card, in chunks that never move.

    Each row is padded to whole quads, of 128 bits each.
    """

    def __init__(self, bits: int) -> None:
        if bits > MOST_BITS:
            raise ValueError(f"on device 'cuda', codes have at most {MOST_BITS} bits, not {bits}")
        self._card = card()
        self._quads = -(-bits // (8 * _QUAD_BYTES))
        self._row_bytes = self._quads * _QUAD_BYTES
        self._chunks: list[Any] = []
        # PyCUDA frees only from a thread in which the context is current, and the collector runs in any.
        weakref.finalize(self, self._card.release, self._chunks).atexit = False
        self.count = 0
        self.kernel = "cuda"
        with self._card.in_use():
            self._kernels = self._card.kernels(self._quads)

    def add(self, codes: Codes) -> None:
        """Append codes, allocating a new chunk whenever the last is full."""
        with self._card.in_use() as driver:
            while len(codes):
                if self.count == len(self._chunks) * _CHUNK_CODES:
                    self._chunks.append(driver.mem_alloc(_CHUNK_CODES * self._row_bytes))
                taken, codes = np.split(codes, [_CHUNK_CODES - self.count % _CHUNK_CODES])
                driver.memcpy_htod(self._address(self.count), self._padded(taken))
                self.count += len(taken)

    def blank(self, rows: Iterable[int]) -> None:
        """Overwrite these rows' codes with zeros."""
        with self._card.in_use() as driver:
            for row in rows:
                driver.memset_d8(self._address(int(row)), 0, self._row_bytes)

    def search(self, queries: Codes, k: int, following: Sequence["GpuCodes"] = ()) -> Neighbours:
        """Find each query's `k` nearest codes. Raises ValueError if `k` is over MOST_K.

        The codes of `following` are searched in the same launch, and their rows are numbered on from this one's.
        """
        if k > MOST_K:
            raise ValueError(f"on device 'cuda', k is at most {MOST_K}, not {k}")
        keys = np.zeros((len(queries), k), np.uint64)
        # An empty index is searched with a k of 0.
        if k:
            with self._card.in_use():
                chunks = [chunk for part in (self, *following) for chunk in part._filled_chunks()]
                search = _Search(self._card, self._kernels, chunks, k)
                for first in range(0, len(queries), search.most_queries):
                    launch = slice(first, first + search.most_queries)
                    keys[launch] = search.nearest_keys(self._padded(queries[launch]))[:, :k]
        distances = keys >> _ROW_BITS
        rows = keys & ((1 << _ROW_BITS) - 1)
        return distances.astype(np.int32), rows.astype(np.int64)

    def _filled_chunks(self) -> Iterator[tuple[int, int]]:
        """The address of each chunk that holds codes, and how many it holds."""
        for chunk, first in zip(self._chunks, range(0, self.count, _CHUNK_CODES), strict=False):
            yield int(chunk), min(self.count - first, _CHUNK_CODES)

    def _address(self, row: int) -> int:
        return int(self._chunks[row // _CHUNK_CODES]) + row % _CHUNK_CODES * self._row_bytes

    def _padded(self, codes: Codes) -> Codes:
        missing = self._row_bytes - codes.shape[1]
        return np.ascontiguousarray(np.pad(codes, ((0, 0), (0, missing))) if missing else codes)


class _Search:
    """One search of some chunks, while the card is in use. A key is a distance above a row.

    `scan` makes a list of the nearest keys in each span of codes, and `merge` joins the lists until one is left.
    """

    def __init__(self, card: Card, kernels: tuple[Any, Any], chunks: Sequence[tuple[int, int]], k: int) -> None:
        self._card = card
        self._scan, self._merge = kernels
        self._k = k
        self._group = _power_of_two(max(k, _WARP))
        self._slots = _power_of_two(2 * self._group + _THREADS)
        # Long spans need less sorting and merging, but there must be enough of them to fill the card evenly.
        codes = sum(rows for _, rows in chunks)
        even_share = _power_of_two(-(-codes // (card.processors * _BLOCKS_A_PROCESSOR)))
        self._span = min(max(even_share, _SHORTEST_SPAN), _LONGEST_SPAN)
        self._spans = sum(-(-rows // self._span) for _, rows in chunks)
        self._chunks = np.array(chunks, np.uint64)
        self.most_queries = min(max(_LIST_BYTES_A_LAUNCH // (8 * self._spans * self._group), 1), _QUERIES_A_LAUNCH)

    def nearest_keys(self, queries: Codes) -> NDArray[np.uint64]:
        """Return at least `k` keys for each of up to `most_queries` queries, lowest first."""
        driver = self._card.driver
        # Together, since a copy to the card costs about the same whatever its size.
        inputs = np.concatenate([self._chunks.ravel(), queries.view(np.uint64).ravel()])
        on_card = self._card.scratch("inputs", inputs.nbytes)
        driver.memcpy_htod(on_card, inputs)

        sampled = np.uint64(0)
        # With several queries, sorting takes longer than reading. A first look at a sample spares most of the sorting.
        if len(queries) > 1 and self._spans > 2 * _SAMPLED_SPANS:
            # A block for each query, since so few spans would not fill the card.
            sampled = self._nearest("sample", on_card, queries, _SHORTEST_SPAN, _SAMPLED_SPANS, 1, sampled)
        batch = min(len(queries), _SHARED_KEY_BYTES // (4 * self._slots))
        nearest = self._nearest("all", on_card, queries, self._span, self._spans, batch, sampled)
        keys = np.empty((len(queries), self._group), np.uint64)
        driver.memcpy_dtoh(keys, nearest)
        return keys

    def _nearest(self, name: str, inputs: Any, queries: Codes, span: int, spans: int, batch: int, sampled: Any) -> Any:
        """Scan the first `spans` spans, `batch` queries to a block. Returns a buffer with each query's list."""
        count, row_bytes = queries.shape
        group = self._group
        list_bytes = 8 * count * spans * group
        source = self._card.scratch(f"lists of {name}", list_bytes)
        target = self._card.scratch(f"merged lists of {name}", list_bytes)
        self._scan(
            inputs,
            np.uint32(span),
            np.uint64(int(inputs) + self._chunks.nbytes),
            *map(np.uint32, (count, batch, self._k, group, self._slots)),
            sampled,
            source,
            block=(_THREADS, 1, 1),
            grid=(spans, -(-count // batch)),
            shared=batch * (row_bytes + 4 * self._slots + 8),
        )
        lists = spans
        while lists > 1:
            fan_in = min(_power_of_two(lists), _SHARED_KEY_BYTES // (8 * group))
            sets = -(-lists // fan_in)
            sizes = map(np.uint32, (lists, fan_in, group))
            self._merge(source, *sizes, target, block=(_THREADS, 1, 1), grid=(sets, count), shared=8 * fan_in * group)
            # What this round wrote, the next reads.
            source, target = target, source
            lists = sets
        return source


def _power_of_two(least: int) -> int:
    """The lowest power of two that is `least` or more."""
    return 1 << (least - 1).bit_length()
