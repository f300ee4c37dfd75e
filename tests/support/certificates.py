"""Certificates for servers on loopback."""

import subprocess
from pathlib import Path
from typing import NamedTuple


class Certificate(NamedTuple):
    public: Path
    with_key: Path


def make_certificate(path, subject, names=None, signer=None):
    """Self-signed, unless a `signer` is given. `names` is as in "IP:127.0.0.1"."""
    key = path.with_suffix(".key")
    command = ["openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes"]
    command += ["-subj", subject, "-keyout", key, "-out", path]
    if names:
        command += ["-addext", f"subjectAltName={names}"]
    if signer:
        command += ["-CA", signer.public, "-CAkey", signer.with_key]
    subprocess.run(command, check=True, capture_output=True)
    key.write_text(path.read_text() + key.read_text())
    return Certificate(path, key)
