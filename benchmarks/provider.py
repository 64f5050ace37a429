"""A loopback stand-in for a provider. It runs in the benchmark's own process, so no contender pays for it."""

import threading
from collections import deque
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class Provider(ThreadingHTTPServer):
    """Gives `answers` in order. With none left, as during a replay, it answers 400."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.answers = deque()
        self.bytes_moved = 0
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def expect(self, answers):
        self.answers, self.bytes_moved = deque(answers), 0


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self):
        self.server.bytes_moved += len(self.rfile.read(int(self.headers["content-length"])))
        if not self.server.answers:
            self.send_error(400, "no request was expected")
            return
        content_type, chunks = self.server.answers.popleft()
        self.server.bytes_moved += sum(map(len, chunks))
        if len(chunks) == 1:
            framing, body = f"content-length: {len(chunks[0])}", chunks[0]
        else:
            framing = "transfer-encoding: chunked"
            body = b"".join(b"%x\r\n%b\r\n" % (len(chunk), chunk) for chunk in [*chunks, b""])
        self.wfile.write(f"HTTP/1.1 200 OK\r\ncontent-type: {content_type}\r\n{framing}\r\n\r\n".encode() + body)

    def log_message(self, *_):
        pass
