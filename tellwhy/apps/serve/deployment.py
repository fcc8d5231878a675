"""The app as a Ray Serve application."""

import gc
from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Any

from fastapi import FastAPI

from tellwhy.apps.serve.access import required_token
from tellwhy.apps.serve.app import create_app
from tellwhy.config.serving import Deployment
from tellwhy.data.io.yaml_files import validate
from tellwhy.engine.serving import application
from tellwhy.errors import TellwhyError


def deployment(args: Mapping[str, Any]) -> Any:
    """A Ray Serve application, for `serve.run` or as the import path `tellwhy:deployment`.

    The replicas need TELLWHY_TOKEN in their environment.

    Args:
        args: `model` or `task`, and any of `replicas`, `cpus`, `gpus`, `max_bytes`, `max_rows`
            and `max_queue`.

    Returns:
        The application. Nothing is loaded until it runs.

    Example:
        >>> import tellwhy
        >>> type(tellwhy.deployment({"task": "examples/loans.yaml", "replicas": 2})).__name__
        'Application'
    """
    given = {**args} | {key: _from_anywhere(args.get(key)) for key in ("model", "task")}
    settings = validate(Deployment, given, "the deployment's args")
    if not (settings.model or settings.task):
        raise TellwhyError("The deployment's args need a 'model' or a 'task'.")
    return application(partial(_replica_app, settings), settings)


def _from_anywhere(location: Any) -> Any:
    """Replicas have working folders of their own."""
    is_here = isinstance(location, str | Path) and Path(location).expanduser().exists()
    return str(Path(location).expanduser().absolute()) if is_here else location


def _replica_app(settings: Deployment) -> FastAPI:
    app = create_app(settings, required_token("Ray decides where a deployment listens"))
    gc.freeze()  # or each full collection stalls the replica to walk all that was loaded
    return app
