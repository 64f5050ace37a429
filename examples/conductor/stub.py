"""A loopback stand-in for a Conductor server, on which every agent run ends as one given execution."""

import json
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


@contextmanager
def serving(execution):
    """Gives the URL of the API."""
    run = execution["workflowId"]
    ending = {key: execution.get(key) for key in ("status", "output", "reasonForIncompletion")}
    routes = {
        "/api/agent/start": {"executionId": run, "requiredWorkers": []},
        f"/api/agent/{run}/status": {**ending, "isComplete": True},
        f"/api/workflow/{run}": execution,
    }

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.rfile.read(int(self.headers.get("content-length", 0)))
            answer = routes.get(self.path.partition("?")[0])
            body = json.dumps(answer or {"message": "Not found"}).encode()
            self.send_response(200 if answer else 404)
            self.send_header("content-type", "application/json")
            self.send_header("content-length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

        do_POST = do_GET

        def log_message(self, *arguments):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}/api"
        finally:
            server.shutdown()
