"""A webhook on loopback."""

import json
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from queue import SimpleQueue

SECRET = "T0P-5ecret"


@contextmanager
def webhook(*answers):
    """Gives its URL and a queue of what was posted. `answers` are its first statuses; None is no answer."""
    posted, waiting, ended = SimpleQueue(), list(answers), threading.Event()

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            posted.put(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
            if (status := waiting.pop(0) if waiting else 204) is None:
                ended.wait()
                return
            self.send_response(status)
            self.send_header("Location", "/elsewhere")
            self.send_header("Retry-After", "0.01")
            self.end_headers()

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}/hooks/{SECRET}", posted
        finally:
            ended.set()
            server.shutdown()
