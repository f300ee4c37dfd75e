"""TLS to a camera, made here and handed to FFmpeg or the HTTP client as a plain connection on loopback.

FFmpeg's own check cannot accept one certificate as it is: it insists on a matching name, which cameras' self-signed
certificates seldom have. Its wheels also look for the machine's authorities only where Red Hat keeps them.
"""

import selectors
import socket
import ssl
import threading
from contextlib import suppress
from pathlib import Path
from urllib.parse import urlsplit

from facestream.errors import UnreadableError

BAD_ADDRESS = "its address has no valid host and port"
_USUAL_PORTS = {"rtsps": 322, "https": 443}
# More than a TLS record holds, so that nothing decrypted is left where a selector cannot see it.
_CHUNK_BYTES = 1 << 16
# OpenSSL's codes for a wrong host name and a wrong IP address. Their messages quote the host.
_WRONG_NAME = (62, 64)


def open_tunnel(address: str, certificate: Path | None, timeout: float) -> str:
    """Connect to an rtsps:// or https:// camera and check who it is.

    The rtsp:// or http:// address that is returned reaches it once.
    Raises UnreadableError, having sent nothing, if the camera is away or is not trusted.
    """
    scheme, _, after_scheme = address.partition("://")
    # urlsplit refuses some passwords that FFmpeg takes, such as one with a bracket.
    login, at, rest = after_scheme.rpartition("@")
    try:
        parts = urlsplit(f"//{rest}")
        camera = connect_trusted((parts.hostname or "", parts.port or _USUAL_PORTS[scheme]), certificate, timeout)
        listener = socket.create_server(("127.0.0.1", 0))
    except ssl.SSLCertVerificationError as error:
        fault = "it is for another name" if error.verify_code in _WRONG_NAME else error.verify_message
        raise UnreadableError(
            f"its certificate is not trusted ({fault}); name it as this camera's certificate in the settings",
            "camera_certificate",
        ) from None
    except ssl.SSLError as error:
        raise UnreadableError(f"TLS failed ({error.reason})", "camera_certificate") from None
    except OSError as error:
        raise UnreadableError(error.strerror or f"no answer in {timeout:g} s") from None
    except ValueError:
        raise UnreadableError(BAD_ADDRESS, "camera_address") from None
    listener.settimeout(timeout)
    entrance = f"{scheme.removesuffix('s')}://{login}{at}127.0.0.1:{listener.getsockname()[1]}"
    threading.Thread(target=_relay, args=(listener, camera), daemon=True).start()
    return entrance + rest.removeprefix(parts.netloc)


def trusting(certificate: Path | None) -> ssl.SSLContext:
    """Make a TLS context that trusts the certificates in a PEM file, or else the machine's authorities."""
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    # Python's own list leaves out the RSA key exchange, which is all that some cameras have.
    context.set_ciphers("DEFAULT")
    if certificate:
        context.load_verify_locations(certificate)
    else:
        context.load_default_certs()
    return context


def connect_trusted(place: tuple[str, int], certificate: Path | None, timeout: float) -> ssl.SSLSocket:
    """Connect by TLS to a host whose certificate passes the usual checks, or is itself in `certificate`."""
    context = trusting(certificate)

    def connect() -> ssl.SSLSocket:
        return context.wrap_socket(socket.create_connection(place, timeout), server_hostname=place[0])

    try:
        return connect()
    except ssl.SSLCertVerificationError:
        if certificate is None:
            raise
        # The very certificate that was named needs no right name or date. The handshake still proves its key.
        named = certificate.read_text(errors="replace")
        context.check_hostname = False
        context.verify_mode = ssl.CERT_NONE
        camera = connect()
        shown = ssl.DER_cert_to_PEM_cert(camera.getpeercert(binary_form=True) or b"")
        if "".join(shown.split()) in "".join(named.split()):
            return camera
        camera.close()
        raise


def _relay(listener: socket.socket, camera: ssl.SSLSocket) -> None:
    """Copy both ways until either end closes. The client then reports the loss."""
    with suppress(OSError), camera, selectors.DefaultSelector() as selector:
        with listener:
            client, _ = listener.accept()
        with client:
            camera.setblocking(False)
            selector.register(camera, selectors.EVENT_READ, (camera, client))
            selector.register(client, selectors.EVENT_READ, (client, camera))
            while True:
                for key, _ in selector.select():
                    source, target = key.data
                    # What came may be part of a record, or one of TLS's own.
                    with suppress(ssl.SSLWantReadError):
                        data = source.recv(_CHUNK_BYTES)
                        if not data:
                            return
                        target.sendall(data)
