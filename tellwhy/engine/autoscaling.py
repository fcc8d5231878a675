"""Asking a cluster's autoscaler for GPUs. It does not tell its limits, so we ask and watch."""

import logging
import time
from typing import Any

from tellwhy.engine.nodes import gpu_count

logger = logging.getLogger(__name__)

_MOST_SECONDS = 20 * 60
_SECONDS_TO_REACT = 30  # an autoscaler looks every five
_SECONDS_TO_SETTLE = 8  # a refusal may count GPUs that an earlier demand has yet to give up


def grow_to(gpus: int, times: int = 1) -> None:
    """Return once the cluster has `gpus * times` GPUs, or shows no sign of getting more.

    The autoscaler grants `gpus` all or none, and does so as many `times` as its limits allow.
    """
    from ray.util.placement_group import placement_group, remove_placement_group

    if gpu_count() >= (total := gpus * times) or not _may_grow():
        return
    logger.info("Asking the autoscaler for %d GPU%s.", total, "s" * (total > 1))
    # Demands that, unlike `request_resources`, end with this job.
    demands = [placement_group([{"GPU": 1}] * gpus) for _ in range(times)]
    start = last_sign = now = time.monotonic()
    try:
        while now - start < _MOST_SECONDS and now - last_sign < _SECONDS_TO_REACT:
            time.sleep(1)
            state, now = _status().autoscaling_state, time.monotonic()
            refusals = " ".join(item.details for item in state.infeasible_gang_resource_requests)
            if state.pending_instance_requests or state.pending_instances:
                last_sign = now
            granted = gpus * sum(demand.id.hex() not in refusals for demand in demands)
            is_settled = now - last_sign >= _SECONDS_TO_SETTLE
            if gpu_count() >= (granted if is_settled else total):
                return
    finally:
        for demand in demands:
            remove_placement_group(demand)


def _may_grow() -> bool:
    """`ray up` and KubeRay give each node the id of its VM or pod."""
    return any(node.instance_id for node in _status().cluster_resource_state.node_states)


def _status() -> Any:
    from ray.core.generated.autoscaler_pb2 import GetClusterStatusReply
    from ray.experimental.internal_kv import internal_kv_get_gcs_client

    return GetClusterStatusReply.FromString(internal_kv_get_gcs_client().get_cluster_status())
