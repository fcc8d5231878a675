"""The cluster's nodes, and whether each can see what a job needs."""

import re
import secrets
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

from tellwhy.data.storage.places import Place, is_folder
from tellwhy.errors import TellwhyError

_MEND = "Use a folder that is mounted on every node, or a URI such as s3://."
_JOB_FOLDER = re.compile(r"^/.*/runtime_resources/working_dir_files/[^/]+/?")


def alive() -> list[dict[str, Any]]:
    import ray

    return [node for node in ray.nodes() if node["Alive"]]


def worker_nodes() -> list[dict[str, Any]]:
    return [node for node in alive() if node["Resources"].get("CPU")]


def gpu_count() -> int:
    return int(sum(node["Resources"].get("GPU", 0) for node in alive()))


def on_node(node_id: str) -> dict[str, Any]:
    """Options for a light task or actor."""
    return {
        "num_cpus": 0,
        "label_selector": {"ray.io/node-id": node_id},
        "scheduling_strategy": "DEFAULT",  # not in the placement group of a search's trial
    }


def on_this_node() -> dict[str, Any]:
    import ray

    return on_node(ray.get_runtime_context().get_node_id())


def on_worker_nodes() -> dict[str, str] | None:
    """A label selector that keeps tasks which take no CPU off a head that offers none."""
    import ray

    here = ray.get_runtime_context().get_node_id()
    is_worker = any(node["NodeID"] == here for node in worker_nodes())
    return None if is_worker else {"ray.io/node-id": f"!{here}"}


def refuse_if_it_would_vanish(output: str | Path) -> None:
    """Ray unpacks a job's working folder in a place of its own, and deletes it after the job."""
    if _JOB_FOLDER.match(Place.at(output).path):
        raise TellwhyError(
            f"{output} is inside the job's working folder, which Ray deletes when the job ends. "
            + _MEND
        )


def as_submitted(content: Any) -> Any:
    """Makes the paths in a job's working folder relative, so that they outlast the job."""
    if isinstance(content, dict):
        return {key: as_submitted(value) for key, value in content.items()}
    if isinstance(content, list):
        return list(map(as_submitted, content))
    return _JOB_FOLDER.sub("./", content) if isinstance(content, str) else content


def require_shared(folder: Place | None, models: Iterable[str] = ()) -> None:
    """Refuse a folder to write, or a model's folder, that some node cannot see."""
    if not (nodes := _other_worker_nodes()):
        return
    folders = [Place.at(name) for name in models if is_folder(name)]
    # A file of a new name, as each node may have a folder of its own at the same path.
    probes = [folder / f".probe-{secrets.token_hex(8)}"] if folder else []
    for probe in probes:
        probe.write(b"")
    try:
        unseen = _on_each(nodes, _first_unseen, probes + folders)
    finally:
        for probe in probes:
            probe.remove()
    for node, place in zip(nodes, unseen, strict=True):
        if place:
            raise TellwhyError(
                f"The node {node['NodeManagerAddress']} cannot see "
                f"{place.parent if place in probes else place}. {_MEND}"
            )


def all_can(*actions: Callable[[], object]) -> bool:
    """Whether these, which use files, work on every other node that runs workers."""
    return all(_on_each(_other_worker_nodes(), _all_work, actions))


def _other_worker_nodes() -> list[dict[str, Any]]:
    import ray

    here = ray.get_runtime_context().get_node_id()
    return [node for node in worker_nodes() if node["NodeID"] != here]


def _on_each(nodes: list[dict[str, Any]], function: Callable[[Any], Any], given: Any) -> list[Any]:
    import ray

    task = ray.remote(function)
    return ray.get([task.options(**on_node(node["NodeID"])).remote(given) for node in nodes])


def _all_work(actions: Iterable[Callable[[], object]]) -> bool:
    try:
        for action in actions:
            action()
    except (OSError, TellwhyError):
        return False
    return True


def _first_unseen(places: list[Place]) -> Place | None:
    def is_seen(place: Place) -> bool:
        with suppress(OSError, TellwhyError):
            return place.exists()
        return False

    return next((place for place in places if not is_seen(place)), None)
