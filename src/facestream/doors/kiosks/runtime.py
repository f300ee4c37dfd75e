"""onnxruntime-web, which runs the detector in a kiosk's browser."""

from facestream.errors import FacestreamError
from facestream.vision.npm import NpmPackage


class RuntimeMissingError(FacestreamError):
    """A file of the runtime cannot be had, or is not the pinned one."""

    def __init__(self, message: str) -> None:
        super().__init__(message, "no_kiosk_runtime")


RUNTIME = NpmPackage(
    name="onnxruntime-web",
    version="1.31.1",
    archive_sha256="bdccdb9fbb9ab537247c0c734e9b1d2b1b338b4f2a09faa58f0dc1cfa27c312c",
    archive_bytes=34_586_352,
    digests={
        "ort.wasm.min.mjs": "c21d9c326d453a4a61398270c804d5979e118540597cb0c07f7b3d64e6098234",
        "ort-wasm-simd-threaded.mjs": "30ed0b5cd1182ede931fea448afb567d4dc705ec957af09f108a2be5f770dac3",
        "ort-wasm-simd-threaded.wasm": "4b884c203b0fa48d057be3332c65513ff85aa3c5bddd6946acc0fab7ecda001d",
    },
    needed_by="a kiosk",
    fetch_command="facestream kiosk fetch DIR",
    error=RuntimeMissingError,
)
