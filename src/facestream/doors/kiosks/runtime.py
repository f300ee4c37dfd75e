"""Finding onnxruntime-web, which runs the detector in a browser: in the models folder, the user's cache, or npm."""

import hashlib
import io
import os
import tarfile
from pathlib import Path

import httpx2
import platformdirs

from facestream.errors import FacestreamError
from facestream.saving import save_privately

VERSION = "1.31.1"
DIGESTS = {
    "ort.wasm.min.mjs": "c21d9c326d453a4a61398270c804d5979e118540597cb0c07f7b3d64e6098234",
    "ort-wasm-simd-threaded.mjs": "30ed0b5cd1182ede931fea448afb567d4dc705ec957af09f108a2be5f770dac3",
    "ort-wasm-simd-threaded.wasm": "4b884c203b0fa48d057be3332c65513ff85aa3c5bddd6946acc0fab7ecda001d",
}
"""The SHA-256 of each file that a browser needs, by its name in the package."""
_PACKAGE_SHA256 = "bdccdb9fbb9ab537247c0c734e9b1d2b1b338b4f2a09faa58f0dc1cfa27c312c"
_PACKAGE_BYTES = 34_586_352
_NPM = "https://registry.npmjs.org"
_TIMEOUT_SECONDS = 20


class RuntimeMissingError(FacestreamError):
    """A file of the runtime cannot be had, or is not the pinned one."""

    def __init__(self, message: str) -> None:
        super().__init__(message, "no_kiosk_runtime")


def load_runtime(models: Path | None) -> dict[str, bytes]:
    """Give the runtime's files by name, from the folder `models`. With none, download them once into the cache.

    Raises RuntimeMissingError.
    """
    if models is None:
        return fetch_runtime(platformdirs.user_cache_path("facestream") / f"onnxruntime-web-{VERSION}")
    # Whoever names a folder does not want the network used.
    files = _intact_files(models)
    if faults := [_fault_of(models / name) for name in DIGESTS if name not in files]:
        raise RuntimeMissingError(
            f"a kiosk needs onnxruntime-web {VERSION} in the models folder {models}, but {', '.join(faults)}. "
            "'facestream kiosk fetch DIR' fills a folder, on a machine with internet"
        )
    return files


def fetch_runtime(folder: Path) -> dict[str, bytes]:
    """Download the runtime into `folder`, unless it is there and intact, and give its files by name.

    Raises RuntimeMissingError, and OSError if the folder cannot be written.
    """
    files = _intact_files(folder)
    if files.keys() == DIGESTS.keys():
        return files
    folder.mkdir(parents=True, exist_ok=True)
    files = _unpacked(_download())
    for name, content in files.items():
        save_privately(content, folder / name, kind="runtime", overwrite=True)
        # It is no secret, and the server may run as another user.
        (folder / name).chmod(0o644)
    return files


def _intact_files(folder: Path) -> dict[str, bytes]:
    found = {name: (folder / name).read_bytes() for name in DIGESTS if (folder / name).is_file()}
    return {name: content for name, content in found.items() if _digest(content) == DIGESTS[name]}


def _fault_of(path: Path) -> str:
    return f"{path.name} is damaged or another version" if path.exists() else f"{path.name} is missing"


def _download() -> bytes:
    registry = os.environ.get("npm_config_registry") or os.environ.get("NPM_CONFIG_REGISTRY") or _NPM  # noqa: SIM112
    address = f"{registry.rstrip('/')}/onnxruntime-web/-/onnxruntime-web-{VERSION}.tgz"
    package = bytearray()
    # No error quotes the address, since a mirror's can hold a password.
    try:
        with httpx2.stream("GET", address, follow_redirects=True, timeout=_TIMEOUT_SECONDS) as reply:
            if not reply.is_success:
                raise _not_downloaded(f"it answered {reply.status_code}")
            for chunk in reply.iter_bytes():
                package += chunk
                if len(package) > _PACKAGE_BYTES:
                    break
    except (httpx2.InvalidURL, httpx2.UnsupportedProtocol):
        raise _not_downloaded("its address is not an http or https URL") from None
    except httpx2.HTTPError as error:
        raise _not_downloaded(f"it cannot be reached: {type(error).__name__}") from None
    if _digest(package) != _PACKAGE_SHA256:
        raise _not_downloaded(f"what it sent does not have the SHA-256 {_PACKAGE_SHA256}")
    return bytes(package)


def _not_downloaded(cause: str) -> RuntimeMissingError:
    return RuntimeMissingError(
        f"cannot download onnxruntime-web {VERSION} from npm's registry ({cause}). Name a mirror in the variable "
        "npm_config_registry, or run 'facestream kiosk fetch DIR' on another machine and pass --models DIR"
    )


def _unpacked(package: bytes) -> dict[str, bytes]:
    files = {}
    with tarfile.open(fileobj=io.BytesIO(package)) as archive:
        for name in DIGESTS:
            member = archive.extractfile(f"package/dist/{name}")
            assert member, "the package is pinned, so it has the file"
            files[name] = member.read()
    return files


def _digest(content: bytes | bytearray) -> str:
    return hashlib.sha256(content).hexdigest()
