"""Where the console listens, who vouches for its users, and where its webhooks go."""

from pathlib import Path

from pydantic import Field, HttpUrl, SecretStr

from facestream.settings.cluster import Section
from facestream.settings.sso import SsoSettings


class Webhook(Section):
    url: HttpUrl = Field(repr=False)
    secret: SecretStr = Field(min_length=16)
    every_sighting: bool = True


class WebSettings(Section):
    host: str = Field("127.0.0.1", min_length=1)
    port: int = Field(8470, ge=0, le=65535)
    certificate: Path | None = None
    key: Path | None = None
    plain_http: bool = False
    webhooks: list[Webhook] = Field([])
    # Left out of any dump: it holds the client's secret.
    sso: SsoSettings | None = Field(None, exclude=True)
