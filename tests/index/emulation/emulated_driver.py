"""As much of pycuda.driver as facestream uses, over the CPU shim. Device memory is host memory."""

import ctypes
import subprocess
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from types import SimpleNamespace

import numpy as np

HERE = Path(__file__).parent
device_attribute = SimpleNamespace(MULTIPROCESSOR_COUNT="processors")
processors = 4
_pushed = []


class Error(Exception):
    pass


@cache
def build(quads, architecture):
    """Stands in for the compiler: the same source, as a library for this processor."""
    with TemporaryDirectory() as folder:
        flags = ["-O2", "-std=c++17", "-shared", "-fPIC", "-fno-strict-aliasing"]
        options = ["-U_FORTIFY_SOURCE", f"-DQUADS={quads}", f"-I{HERE.parents[2] / 'cuda'}"]
        subprocess.run(["g++", *flags, *options, HERE / "shim.cpp", "-o", f"{folder}/shim.so"], check=True)
        return ctypes.CDLL(f"{folder}/shim.so")


def init():
    pass


class Device:
    def __init__(self, number):
        assert number == 0

    def retain_primary_context(self):
        return SimpleNamespace(push=lambda: _pushed.append(self), pop=_pushed.pop)

    def get_attribute(self, name):
        return globals()[name]

    def compute_capability(self):
        return 9, 0


class Allocation:
    def __init__(self, size):
        assert _pushed
        self._memory = np.empty(-(-size // 16), np.complex128)

    def __int__(self):
        return self._memory.ctypes.data


mem_alloc = Allocation


def memcpy_htod(address, array):
    assert _pushed and array.flags.c_contiguous
    ctypes.memmove(int(address), array.ctypes.data, array.nbytes)


def memcpy_dtoh(array, address):
    assert _pushed and array.flags.c_contiguous
    ctypes.memmove(array.ctypes.data, int(address), array.nbytes)


def memset_d8(address, value, count):
    assert _pushed
    ctypes.memset(address, value, count)


def module_from_buffer(library):
    def get_function(name):
        def launch(*arguments, block, grid, shared):
            assert _pushed and all(isinstance(argument, Allocation | np.unsignedinteger) for argument in arguments)
            packed = (ctypes.c_uint64 * len(arguments))(*map(int, arguments))
            if fault := library.launch(name.encode(), *grid, block[0], shared, packed):
                raise Error(["", "deadlock", "shared memory overrun"][fault])

        return launch

    return SimpleNamespace(get_function=get_function)
