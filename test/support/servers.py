"""A loopback HTTP server that plays a reviewer, well or badly."""

import json
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Event, Semaphore, Thread

PATIENCE_S = 60


def judgment(verdict="allow", reason="It is clear.", missing=(), alternative=None):
    return json.dumps({"reason": reason, "verdict": verdict, "missing": missing, "alternative": alternative})


def completion(content=None, finish_reason="stop", **message):
    message = {"role": "assistant", "content": judgment() if content is None else content, **message}
    choice = {"index": 0, "finish_reason": finish_reason, "message": message}
    return {"model": "chat-1.2", "choices": [choice], "usage": {"total_tokens": 70}}


def system_one(request, hazard=0.01, enough=0.99, pick=None):
    """Answers every question. A choice goes to `pick`, or else to the first on offer."""
    answers = {}
    for name, question in request["questions"].items():
        if question["type"] == "noul":
            answers[name] = {"type": "noul", "noul": hazard if name.endswith("hazard") else enough}
        else:
            choice = pick or next(iter(question["criteria"]))
            chances = {each: float(each == choice) for each in question["criteria"]}
            answers[name] = {"type": "choice", "choice": choice, "confidence": 0.5, "probabilities": chances}
    return {"model": "jev-9", "answers": answers, "usage": {"input_tokens": 30, "output_tokens": 3}}


def hang(handler):
    handler.server.released.wait(PATIENCE_S * 2)


def drip(handler):
    """Never idle for long enough to trip a read timeout."""
    handler.begin(200, 10**6)
    while not handler.server.released.wait(0.02):
        handler.wfile.write(b" ")


def flood(handler):
    handler.begin(200, 10**9)
    while not handler.server.released.is_set():
        handler.wfile.write(b" " * 65536)


def cut_short(handler):
    handler.begin(200, 1000)
    handler.wfile.write(b"{")


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["content-length"])))
        self.server.requests.append(request)
        self.server.headers.append(str(self.headers))
        self.server.arrivals.release()
        reply = self.server.reply(request)
        with suppress(ConnectionError):
            if callable(reply):
                reply(self)
                return
            status, body = reply if isinstance(reply, tuple) else (200, reply)
            body = body if isinstance(body, bytes) else json.dumps(body).encode()
            self.begin(status, len(body))
            self.wfile.write(body)

    def begin(self, status, length):
        self.send_response(status)
        self.send_header("content-type", "application/json")
        self.send_header("content-length", str(length))
        self.send_header("location", f"{self.server.url}/elsewhere")
        self.end_headers()

    def log_message(self, *_):
        pass


class ReviewerServer(ThreadingHTTPServer):
    """`reply(request)` gives a body, a (status, body), or a function that takes over the connection."""

    def __init__(self, reply):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.reply, self.requests, self.headers = reply, [], []
        self.released, self.arrivals = Event(), Semaphore(0)
        self.url = f"http://127.0.0.1:{self.server_port}"
        Thread(target=self.serve_forever, args=(0.005,), daemon=True).start()

    def __exit__(self, *_):
        self.released.set()
        self.shutdown()
        self.server_close()

    def as_s1(self, **settings):
        return {"kind": "system_one", "base_url": self.url, "model": "jev", **settings}

    def as_s2(self, **settings):
        return {"kind": "openai", "base_url": self.url, "model": "chat", "may": "approve", **settings}
