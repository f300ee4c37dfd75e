"""A small OpenID Connect provider on loopback, for the answers that a real one cannot be made to give."""

import base64
import hashlib
import json
import secrets
import ssl
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

from joserfc import jwt
from joserfc.jwk import ECKey, KeySet

CLIENT_SECRET = "the secret of the hall's client, and long enough to sign with"
CONSOLE = "http://hall.test"


def query_of(url):
    return dict(parse_qsl(urlsplit(url).query))


class FakeProvider(ThreadingHTTPServer):
    """It takes each code and each refresh token once. A test changes its attributes to make it misbehave."""

    def __init__(self, certificate=None):
        super().__init__(("127.0.0.1", 0), _Handler)
        if certificate:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(certificate.with_key)
            self.socket = context.wrap_socket(self.socket, server_side=True)
        self.issuer = f"{'https' if certificate else 'http'}://127.0.0.1:{self.server_port}"
        self.metadata = {
            "issuer": self.issuer,
            "authorization_endpoint": f"{self.issuer}/authorize",
            "token_endpoint": f"{self.issuer}/token",
            "jwks_uri": f"{self.issuer}/keys",
            "end_session_endpoint": f"{self.issuer}/logout",
            "authorization_response_iss_parameter_supported": True,
        }
        self.rotate_key()
        self.claims = {"sub": "1", "preferred_username": "officer", "groups": ["/officers"]}
        self.left_out = []
        self.refresh_tokens = set()
        self.refreshes = 0
        self.is_down = False
        self.asked = threading.Event()
        self.may_answer = threading.Event()
        self.may_answer.set()
        self._codes = {}
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()

    def __exit__(self, *exception):
        self.may_answer.set()
        self.shutdown()
        self.server_close()

    def settings(self, **changes):
        client = {"client_id": "hall", "client_secret": CLIENT_SECRET, "console_url": CONSOLE}
        roles = {"viewer": ["/staff"], "officer": ["/officers"], "admin": ["/admins"]}
        return {"issuer": self.issuer, **client, "roles": roles} | changes

    def rotate_key(self):
        self.key = ECKey.generate_key("P-256", auto_kid=True)

    def sign(self, claims):
        return jwt.encode({"alg": "ES256", "kid": self.key.kid}, claims, self.key)

    def authorize(self, url):
        """What a browser that was sent to `url` brings back, once its user has logged in."""
        code = secrets.token_hex()
        self._codes[code] = query_of(url)
        return {"code": code, "state": self._codes[code]["state"], "iss": self.issuer}

    def answer(self, path, form):
        self.asked.set()
        self.may_answer.wait()
        if self.is_down:
            return 503, {}
        if path == "/keys":
            return 200, KeySet([self.key]).as_dict(private=False)
        if path != "/token":
            return 200, self.metadata
        if form["grant_type"] == "refresh_token":
            self.refreshes += 1
            if form["refresh_token"] in self.refresh_tokens:
                self.refresh_tokens.remove(form["refresh_token"])
                return 200, self._tokens()
        elif asked := self._codes.pop(form["code"], None):
            challenge = base64.urlsafe_b64encode(hashlib.sha256(form["code_verifier"].encode()).digest())
            if challenge.decode().rstrip("=") == asked["code_challenge"]:
                return 200, self._tokens(nonce=asked["nonce"])
        return 400, {"error": "invalid_grant"}

    def _tokens(self, **more):
        now = int(time.time())
        claims = {"iss": self.issuer, "aud": "hall", "iat": now, "exp": now + 3600, **more} | self.claims
        self.id_token = self.sign({name: value for name, value in claims.items() if value is not None})
        self.refresh_tokens.add(refresh_token := secrets.token_hex())
        tokens = {"access_token": "unused", "id_token": self.id_token, "refresh_token": refresh_token}
        return {name: token for name, token in tokens.items() if name not in self.left_out}


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        form = dict(parse_qsl(self.rfile.read(int(self.headers.get("Content-Length", 0))).decode()))
        status, body = self.server.answer(self.path, form)
        self.send_response(status)
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())

    def do_POST(self):
        self.do_GET()

    def log_message(self, *_):
        pass
