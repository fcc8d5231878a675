"""An OpenAI-style server on loopback that stands in for an LLM, and knows the true labels.

    with simulated_teacher(texts, labels, accuracy=0.85) as server:
        tellwhy.train(run, folder, teacher={"model": "simulated", "url": server.url})

Its random mistakes are uniform over the other labels, whatever the row says. Its systematic ones
are given as `mistakes`: for a label, the one that it always says in its place.
"""

import json
import random
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

Request = dict[str, Any]  # its JSON body, with its `headers` added
Response = tuple[int, Any]  # a status, and a body that is sent as JSON unless it is text


@dataclass
class Server:
    url: str = ""
    requests: list[Request] = field(default_factory=list)


def completion(content: object, finish_reason: str = "stop", **message: object) -> Response:
    text = content if content is None or isinstance(content, str) else json.dumps(content)
    message = {"role": "assistant", "content": text, **message}
    return 200, {"choices": [{"index": 0, "finish_reason": finish_reason, "message": message}]}


@contextmanager
def chat_server(respond: Callable[[Request], Response]) -> Iterator[Server]:
    server = Server()

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self) -> None:
            request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            request["headers"] = {name.lower(): value for name, value in self.headers.items()}
            server.requests.append(request)
            is_known = self.path == "/v1/chat/completions"
            status, body = respond(request) if is_known else (404, {"error": "Not Found"})
            content = (body if isinstance(body, str) else json.dumps(body)).encode()
            self.send_response(status)
            self.send_header("Content-Type", "application/json")
            self.send_header("Content-Length", str(len(content)))
            self.send_header("Retry-After-Ms", "1")
            with suppress(ConnectionError):  # the client was killed
                self.end_headers()
                self.wfile.write(content)

        def log_message(self, *_: object) -> None:
            pass

    class Listener(ThreadingHTTPServer):
        request_queue_size = 64

    with Listener(("127.0.0.1", 0), Handler) as listener:
        server.url = f"http://127.0.0.1:{listener.server_port}/v1"
        threading.Thread(target=listener.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield server
        finally:
            listener.shutdown()


@contextmanager
def simulated_teacher(
    texts: Sequence[str],
    labels: Sequence[Any],
    accuracy: float = 0.85,
    seed: int = 0,
    mistakes: Mapping[Any, Any] | None = None,
) -> Iterator[Server]:
    """A row is known by the longest of `texts` in its message. Lists of labels are multi-label.

    It gives no explanations, as a made-up one would say nothing of what real ones are worth.
    """
    gold = sorted(zip(texts, labels, strict=True), key=lambda pair: -len(pair[0]))
    named = (each if isinstance(each, list) else [each] for each in labels)
    classes = sorted({label for each in named for label in each}, key=str)

    def respond(request: Request) -> Response:
        message = request["messages"][-1]["content"]
        if (found := next((pair for pair in gold if pair[0] in message), None)) is None:
            return completion(None, refusal="This row has no true label.")
        text, label = found
        chance = random.Random(f"{seed} {text}")
        if chance.random() >= accuracy:
            other = chance.choice([each for each in classes if each != label])
            label = sorted({*label} ^ {other}, key=str) if isinstance(label, list) else other
        label = mistakes.get(label, label) if mistakes else label
        return completion({"explanation": "", "label": label})

    with chat_server(respond) as server:
        yield server
