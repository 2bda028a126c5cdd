"""An incoming webhook on loopback."""

import json
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer
from types import SimpleNamespace

PATH = "/services/T0/secret?thread=1"


@contextmanager
def incoming_webhook():
    """Answers with `statuses`, in turn, and then with 200. `texts` are the messages that it took."""
    seen = SimpleNamespace(statuses=[], paths=[], texts=[], bodies=[])

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            status = seen.statuses.pop(0) if seen.statuses else 200
            seen.paths.append(self.path)
            seen.bodies.append(body)
            seen.texts += [body["text"]] if status == 200 else []
            self.send_response(status)
            self.send_header("Location", f"{seen.origin}/elsewhere")
            # Some receivers say so of a plain "ok", which must not make ACR post again.
            self.send_header("Content-Type", "application/json")
            self.end_headers()
            self.wfile.write(b"ok")

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as listener:
        seen.origin = f"http://127.0.0.1:{listener.server_port}"
        seen.url = seen.origin + PATH
        thread = threading.Thread(target=listener.serve_forever, args=(0.02,))
        thread.start()
        try:
            yield seen
        finally:
            listener.shutdown()
            thread.join()
