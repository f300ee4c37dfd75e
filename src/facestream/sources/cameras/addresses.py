"""Cameras' addresses. They hold passwords, so no message ever contains one."""

import re
from collections.abc import Sequence
from pathlib import Path
from urllib.parse import quote, unquote, unquote_to_bytes

from pydantic import SecretStr

from facestream.errors import UsageError
from facestream.settings import Settings
from facestream.sources.cameras.tunnel import trusting

_SCHEMES = ("rtsp://", "rtsps://", "http://", "https://")
# No camera serves its MJPEG under these names.
_RECORDINGS = (".mp4", ".m4v", ".mov", ".mkv", ".webm", ".ts", ".dav", ".m3u8")
# The login runs to the last "@", since people leave that and "/" in a password as they are.
_PARTS = re.compile(r"(?P<scheme>\w+)://(?:(?P<login>.*)@)?(?P<rest>.*)", re.DOTALL)
_ENCODED_LOGIN = re.compile(r"([^@/?#%\s]|%[0-9a-fA-F]{2})*")


def is_camera_address(source: object) -> bool:
    """Whether a source is a live camera's address, by RTSP or by HTTP."""
    return isinstance(source, str) and source.strip().lower().startswith(_SCHEMES)


def is_http(address: str) -> bool:
    scheme, _, _ = _parts(address)
    return scheme.lower() in ("http", "https")


def is_encrypted(address: str) -> bool:
    """Whether a camera's address is an rtsps:// or https:// one."""
    scheme, _, _ = _parts(address)
    return scheme.lower() in ("rtsps", "https")


def without_address(error: Exception, address: str) -> Exception:
    """Return an error that is safe to show.

    That is the error itself, unless its text shares any word with the address. Then only its type and traceback are
    passed on.
    """
    words = set(re.findall(r"\w+", f"{address} {unquote(address)}"))
    if words.isdisjoint(re.findall(r"\w+", f"{error} {error!r}")):
        return error
    hidden = RuntimeError(f"{type(error).__name__}, whose text is left out as it may quote a camera's address")
    return hidden.with_traceback(error.__traceback__)


def camera_at(address: str) -> str:
    """Name a camera by its address's host, port and path. Raises UsageError if those might hold a password.

    The query is left out with the login: some cameras take their password there, or in the path.
    """
    _, login, rest = _parts(address)
    safe = re.fullmatch(r"([\w.\[\]:-]+(?:/[\w./-]*)?)(?:\?.*)?", rest)
    # With an "@" in the query, what looks like the host is the end of a password.
    if not safe or re.search(r"[?&]\w+=", login) or re.search(r"(?i)passw|pwd", safe[1]):
        raise UsageError("an address gives no safe name for its camera; pass --camera")
    return safe[1].rstrip("/")


def for_ffmpeg(address: str, username: str | None = None, password: str | None = None) -> str:
    """Return the address with its login percent-encoded. A `username` or `password` replaces that in it.

    A login that is not valid in an address is taken as it is written, with any "%" in it.
    """
    scheme, login, rest = _parts(address)
    if login and not _ENCODED_LOGIN.fullmatch(login):
        login = ":".join(quote(part, safe="") for part in login.split(":", 1))
    user, _, secret = login.partition(":")
    if username is not None:
        user = quote(username, safe="")
    if password is not None:
        secret = quote(password, safe="")
    credentials = f"{user}:{secret}@" if user or secret else ""
    return f"{scheme.lower()}://{credentials}{rest}"


def split_login(address: str) -> tuple[str, tuple[bytes, bytes] | None]:
    """Split what `for_ffmpeg` gave into the address with no login, and the name and password if it has them."""
    scheme, login, rest = _parts(address)
    user, _, secret = login.partition(":")
    return f"{scheme}://{rest}", (unquote_to_bytes(user), unquote_to_bytes(secret)) if login else None


def cameras_of(settings: Settings, sources: Sequence[object] | None, name: str | None) -> dict[str, str]:
    """Return each camera's address by name: those among `sources` or, if that is None, those in the settings.

    `name` names the stream among the sources, or picks one camera of the settings. Raises UsageError if two streams
    would share a name, if the settings have no such camera, or if a camera's address or certificate cannot be used.
    """
    cameras = _in_settings(settings, name) if sources is None else _among(sources, name)
    for camera, address in cameras.items():
        _refuse_recording(camera, address)
        if certificate := settings.certificate_of(camera):
            _check_certificate(camera, address, certificate)
    return cameras


def _among(sources: Sequence[object], name: str | None) -> dict[str, str]:
    addresses = [str(source) for source in sources if is_camera_address(source)]
    cameras = {name or camera_at(address): for_ffmpeg(address) for address in addresses}
    if len(cameras) < len(addresses):
        raise UsageError("two streams would be the same camera; name them under [[cameras]] in the settings")
    return cameras


def _in_settings(settings: Settings, name: str | None) -> dict[str, str]:
    cameras = {
        camera.name: for_ffmpeg(camera.address.get_secret_value(), camera.username, _revealed(camera.password))
        for camera in settings.cameras
        if camera.address and name in (None, camera.name)
    }
    if not cameras:
        wanted = f"a camera named {name!r}" if name else "cameras"
        raise UsageError(f"give a SOURCE, or a settings file with {wanted} under [[cameras]], each with its address")
    return cameras


def _refuse_recording(camera: str, address: str) -> None:
    """Taken for a camera, a file on a web server would be tried for ever."""
    _, _, rest = _parts(address)
    _, _, path = rest.partition("?")[0].partition("/")
    if is_http(address) and path.lower().endswith(_RECORDINGS):
        raise UsageError(
            f"the address of {camera!r} is a video file or a playlist, and over HTTP only MJPEG cameras are followed; "
            "download the video, or give the camera's RTSP or MJPEG address"
        )


def _check_certificate(camera: str, address: str, certificate: Path) -> None:
    if not is_encrypted(address):
        raise UsageError(f"camera {camera!r} has a certificate, so its address must begin with rtsps:// or https://")
    try:
        trusting(certificate)
    except OSError as error:
        raise UsageError(f"cannot read {certificate} as a PEM certificate of camera {camera!r}: {error}") from None


def _revealed(secret: SecretStr | None) -> str | None:
    return None if secret is None else secret.get_secret_value()


def _parts(address: str) -> tuple[str, str, str]:
    """Split an address into its scheme, its login (empty if it has none), and the rest."""
    found = _PARTS.fullmatch(address.strip())
    assert found
    return found["scheme"], found["login"] or "", found["rest"]
