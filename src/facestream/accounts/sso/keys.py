"""What is made from the secret in a browser's cookie. The server keeps no copy of that secret."""

import base64
import hmac

from cryptography.fernet import Fernet


def derive(secret: str, purpose: str) -> bytes:
    """A key in URL-safe Base64, which tells nothing of the secret or of its keys for other purposes."""
    return base64.urlsafe_b64encode(hmac.digest(secret.encode(), purpose.encode(), "sha256"))


def seal(secret: str, text: str) -> str:
    """Encrypt a text, so that only a request with the same cookie can read it."""
    return _cipher(secret).encrypt(text.encode()).decode()


def unseal(secret: str, sealed: str) -> str:
    return _cipher(secret).decrypt(sealed).decode()


def _cipher(secret: str) -> Fernet:
    return Fernet(derive(secret, "sealing"))
