"""What the triggers that go over TCP have in common."""

import socket
import ssl
import struct
from pathlib import Path

from facestream.doors.triggers.contract import TriggerError
from facestream.errors import UsageError
from facestream.sources.cameras.tunnel import trusting


def tls_context(certificate: Path | None) -> ssl.SSLContext:
    """Trust this PEM file, or else the machine's authorities. Raises UsageError if it cannot be read."""
    try:
        return trusting(certificate)
    except OSError as error:
        raise UsageError(f"cannot read {certificate} as the PEM certificate of a door's trigger: {error}") from None


def discard_unsent_on_close(connection: socket.socket) -> None:
    """Otherwise the kernel goes on sending for minutes after a close, and opens the door when the network is back."""
    connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))


def failure_to_connect(error: Exception, whom: str) -> TriggerError:
    """Say why there is no connection to `whom`, such as "the broker", without quoting its address."""
    if isinstance(error, ssl.SSLCertVerificationError):
        return TriggerError(f"the certificate of {whom} is not trusted, or is for another name", "trigger_certificate")
    if isinstance(error, ssl.SSLError):
        return TriggerError(f"TLS to {whom} failed ({error.reason}); check the port", "trigger_certificate")
    if isinstance(error, OSError):
        return TriggerError(f"cannot reach {whom}: {error.strerror or 'no answer'}", "trigger_unreachable")
    return TriggerError(f"cannot reach {whom}: its host name is not valid", "trigger_unreachable")
