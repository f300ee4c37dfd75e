import numpy as np
from numpy.typing import NDArray

def kernels() -> tuple[str, ...]: ...
def block_bytes(bits: int, /) -> int: ...
def put(blocks: NDArray[np.uint8], bits: int, first: int, codes: NDArray[np.uint8], /) -> None: ...
def search(
    kernel: str,
    segments: tuple[tuple[NDArray[np.uint8], int, int], ...],
    bits: int,
    queries: NDArray[np.uint8],
    k: int,
    distances: NDArray[np.int32],
    rows: NDArray[np.int64],
    /,
) -> None: ...
