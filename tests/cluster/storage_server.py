"""python storage_server.py PORT SECONDS: moto's S3 on loopback, which waits before each answer.

GET /sent/KEY tells how many bytes it has sent to the client with that access key.
"""

import re
import sys
import time
from collections import Counter

from moto.server import DomainDispatcherApplication, create_backend_app
from werkzeug.serving import run_simple

storage, sent = DomainDispatcherApplication(create_backend_app), Counter()


def answer(request, respond):
    if request["PATH_INFO"].startswith("/sent/"):
        respond("200 OK", [])
        return [b"%d" % sent[request["PATH_INFO"].removeprefix("/sent/")]]
    time.sleep(float(sys.argv[2]))
    body = list(storage(request, respond))
    if key := re.search(r"Credential=(\w+)", request.get("HTTP_AUTHORIZATION", "")):
        sent[key[1]] += sum(map(len, body))
    return body


run_simple("127.0.0.1", int(sys.argv[1]), answer, threaded=True)
