"""A webhook's receiver, which checks signatures as the manual says."""

import json
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer

from manual import block_with

SECRET = "sixteen or more letters"


def from_the_manual(function):
    exec(block_with(f"def {function}("), names := {})
    return names[function]


IS_GENUINE = from_the_manual("is_genuine")


@contextmanager
def receiving(statuses):
    """Answers with `statuses` in turn and then with 200. Yields its address, and each status with its body."""
    received = []

    class Receiver(BaseHTTPRequestHandler):
        def do_POST(self):
            body = self.rfile.read(int(self.headers["Content-Length"]))
            is_genuine = IS_GENUINE(self.headers, body, SECRET.encode())
            status = statuses.pop(0) if statuses else 200
            received.append(
                (
                    status if is_genuine and not IS_GENUINE(self.headers, body + b" ", SECRET.encode()) else "forged",
                    json.loads(body),
                )
            )
            self.send_response(status)
            self.send_header("Location", "/elsewhere")
            self.end_headers()

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Receiver) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/hook?key=hidden", received
        server.shutdown()


def taken(received):
    return [event for status, body in received if status == 200 for event in body["events"]]
