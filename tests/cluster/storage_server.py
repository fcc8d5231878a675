"""python storage_server.py PORT SECONDS: moto's S3 on loopback, which waits before each answer."""

import sys
import time

from moto.server import DomainDispatcherApplication, create_backend_app
from werkzeug.serving import run_simple

storage = DomainDispatcherApplication(create_backend_app)


def after_a_wait(request, respond):
    time.sleep(float(sys.argv[2]))
    return storage(request, respond)


run_simple("127.0.0.1", int(sys.argv[1]), after_a_wait, threaded=True)
