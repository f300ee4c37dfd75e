"""An HTTP camera on loopback."""

import base64
import hashlib
import ssl
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import quote
from urllib.request import parse_http_list, parse_keqv_list

from cameras import PASSWORD

MULTIPART = "multipart/x-mixed-replace; boundary=frame"
BASIC = 'Basic realm="gate"'
DIGEST = 'Digest realm="gate, north", nonce="n0", qop="auth,auth-int", opaque=""'


def part(jpeg):
    return b"--frame\r\nContent-Type: image/jpeg\r\nContent-Length: %d\r\n\r\n%b\r\n" % (len(jpeg), jpeg)


class MjpegCamera(ThreadingHTTPServer):
    """Sends each of `chunks`, 20 a second, to a client that has met one of `challenges`, or to all if that is None.

    It then closes, unless it `stalls`. `logins` has the kind of each login that was sent, and whether it was right.
    """

    def __init__(self, chunks, *, challenges=None, status=200, headers=None, stalls=False, pem=None, chunked=False):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.chunks = chunks
        self.challenges = challenges
        self.status = status
        self.headers = headers or {"Content-Type": MULTIPART}
        self.stalls = stalls
        self.chunked = chunked
        self.scheme = "https" if pem else "http"
        self.logins = []
        self.hosts = []
        self.closing = threading.Event()
        if pem:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(pem)
            self.socket = context.wrap_socket(self.socket, server_side=True)

    def address(self, password=PASSWORD):
        return f"{self.scheme}://admin:{quote(password, safe='')}@127.0.0.1:{self.server_port}/video.cgi?size=2"

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.closing.set()
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        camera = self.server
        camera.hosts.append(self.headers["Host"])
        if camera.challenges is not None and not self._logs_in():
            # The reason repeats the password, which no message may pass on.
            self.send_response(401, f"Not {PASSWORD}")
            for challenge in camera.challenges:
                self.send_header("WWW-Authenticate", challenge)
            self.end_headers()
            return
        self.protocol_version = "HTTP/1.1" if camera.chunked else "HTTP/1.0"
        self.send_response(camera.status, PASSWORD)
        for name, value in camera.headers.items():
            self.send_header(name, value)
        if camera.chunked:
            self.send_header("Transfer-Encoding", "chunked")
        self.end_headers()
        with suppress(OSError):
            for chunk in camera.chunks:
                self.wfile.write(b"%x\r\n%b\r\n" % (len(chunk), chunk) if camera.chunked else chunk)
                if camera.closing.wait(0.05):
                    return
        if camera.stalls:
            camera.closing.wait()

    def _logs_in(self):
        kind, _, given = self.headers.get("Authorization", "").partition(" ")
        if not kind:
            return False
        is_right = base64.b64decode(given).decode() == f"admin:{PASSWORD}" if kind == "Basic" else self._digests(given)
        self.server.logins.append((kind, is_right))
        return is_right

    def _digests(self, given):
        fields = parse_keqv_list(parse_http_list(given))

        def digest(*words):
            algorithm = fields["algorithm"].replace("-", "")
            return hashlib.new(algorithm, ":".join(words).encode()).hexdigest()

        counted = [fields["nc"], fields["cnonce"], fields["qop"]] if "qop" in fields else []
        secret = digest(fields["username"], "gate, north", PASSWORD)
        return fields["response"] == digest(secret, "n0", *counted, digest("GET", self.path))

    def log_message(self, *_):
        pass
