"""Replicas of an ASGI app, on Ray Serve."""

from collections.abc import Callable
from typing import Any

from tellwhy.config.serving import Deployment

_RETRY_SECONDS = 1


def application(build: Callable[[], Any], settings: Deployment) -> Any:
    """Each replica calls `build` once, so the model is loaded where it runs."""
    from ray import serve

    class Tellwhy:
        def __serve_build_asgi_app__(self) -> Any:
            return build()

    return serve.deployment(
        serve.ingress()(Tellwhy),
        num_replicas=settings.replicas,
        ray_actor_options={"num_cpus": settings.cpus, "num_gpus": settings.gpus},
        # More than the app's queue holds, so that the app refuses the excess and answers /health.
        max_ongoing_requests=2 * settings.max_queue + 8,
        max_queued_requests=settings.max_queue,
        backpressure_config={"status_code": 429, "retry_after_s": _RETRY_SECONDS},
        logging_config={"enable_access_log": False},
    ).bind()
