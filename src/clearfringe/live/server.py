"""Serving the live page on this machine's loopback address."""

import json
import secrets
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from clearfringe.live.view import LivePage

_LAST_WORD_SECONDS = 3.0  # a browser asks about once a second from a hidden tab, and one request may be lost


@contextmanager
def serving(page: LivePage) -> Iterator[str]:
    """Serve the page, and yield its address. That holds a secret, so other users and web sites cannot guess it.

    If a browser has opened the page, the server stays until that has the last state, or for a few seconds.
    """
    root, opened, told_all = f"/{secrets.token_urlsafe(12)}/", threading.Event(), threading.Event()

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self) -> None:
            if self.path == root:
                opened.set()
                self._send("text/html; charset=utf-8", page.html())
            elif self.path == f"{root}state":
                state = page.state()
                self._send("application/json", json.dumps(state))
                if state["outcome"]:
                    told_all.set()
            else:
                self.send_error(HTTPStatus.NOT_FOUND)

        def _send(self, kind: str, text: str) -> None:
            with suppress(ConnectionError):
                self.send_response(HTTPStatus.OK)
                self.send_header("Content-Type", kind)
                self.send_header("Cache-Control", "no-store")
                self.end_headers()
                self.wfile.write(text.encode())

        def log_message(self, format: str, *arguments: object) -> None:
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}{root}"
        except Exception as error:
            page.abandon(str(error))
            raise
        finally:
            if opened.is_set():
                told_all.wait(_LAST_WORD_SECONDS)
            server.shutdown()
