"""What a server labels with, and its limits."""

from pydantic import NonNegativeFloat, PositiveInt

from tellwhy.data.io.yaml_files import Settings


class Serving(Settings):
    model: str | None = None
    task: str | None = None
    strict: bool | None = None  # whether an unread explanation is an error. For a table it is
    max_bytes: PositiveInt = 2**20  # in a request's body
    max_rows: PositiveInt = 1000  # in a request
    max_queue: PositiveInt = 256  # requests that are waiting or being labelled


class Deployment(Serving):
    """On Ray Serve. Each replica has the limits for itself."""

    replicas: PositiveInt = 1
    cpus: NonNegativeFloat = 1  # of each replica
    gpus: NonNegativeFloat = 0
