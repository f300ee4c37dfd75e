from pathlib import Path

from setuptools import Extension, setup

NATIVE = Path("src/facestream/index/native")

setup(
    ext_modules=[
        Extension(
            "facestream.index._hamming",
            sources=sorted(map(str, NATIVE.glob("*.c"))),
            depends=sorted(map(str, NATIVE.glob("*.h"))),
            extra_compile_args=["-O3", "-std=c11"],
            py_limited_api=True,
        )
    ]
)
