"""A loopback HTTP server that tests start, and that remembers what it received."""

import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from wiretest.conversation.http import Request
from wiretest.wires import WIRES, answer_side_request
from wiretest.wires.drafts import Draft
from wiretest.wires.reader import Reader


class Server(ThreadingHTTPServer):
    """`respond(request)` returns a `Response`. Use it as a context manager."""

    request_queue_size = 128

    def __init__(self, respond):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.respond = respond
        self.received = []
        self.url = f"http://127.0.0.1:{self.server_port}"

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.005,), daemon=True).start()
        return self

    def __exit__(self, *exc_info):
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self):
        body = self.rfile.read(int(self.headers.get("content-length", 0)))
        headers = {name.lower(): value for name, value in self.headers.items()}
        request = Request(self.command, self.server.url + self.path, headers, body)
        self.server.received.append(request)
        response = self.server.respond(request)
        self.send_response(response.status)
        for name, value in response.headers.items():
            self.send_header(name, value)
        # A cut response promises more than it sends.
        self.send_header("content-length", str(len(response.body) + (response.ending == "cut")))
        self.end_headers()
        self.wfile.write(response.body)
        self.close_connection = self.close_connection or response.ending == "cut"

    do_GET = do_PUT = do_DELETE = do_POST

    def log_message(self, *args):
        pass


def stand_in(*calls, text="Done.", first_number=0):
    """A server that plays a model on any wire: it makes the calls, then answers their results with text.

    `first_number` changes every id, as a second recording would.
    """
    reader, lock = Reader(), threading.Lock()

    def respond(request):
        with lock:
            exchange = reader.add(request)
        if exchange.wire is None:
            return answer_side_request(request)
        number = first_number + exchange.index
        draft = Draft(number, [text]) if exchange.tool_results or not calls else Draft(number, calls)
        exchange.response = WIRES[exchange.wire].write_reply(exchange, draft)
        return exchange.response

    return Server(respond)
