import numpy as np
from numpy.typing import NDArray

def kernels() -> tuple[str, ...]: ...
def search(
    kernel: str,
    segments: tuple[tuple[NDArray[np.uint32], int, int], ...],
    words: int,
    queries: NDArray[np.uint32],
    k: int,
    distances: NDArray[np.int32],
    rows: NDArray[np.int64],
    /,
) -> None: ...
