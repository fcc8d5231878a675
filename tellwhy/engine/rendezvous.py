"""Torch's process group, with its store bound to the node's address.

Torch's own store listens on every interface, even when Ray is on loopback only.
"""

import os
import socket
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import timedelta
from typing import Any

LOOPBACK_INTERFACE = "lo" if sys.platform == "linux" else "lo0"
COLLECTIVE_TIMEOUT = timedelta(minutes=30)
_LONGEST_WAIT = timedelta(days=20)  # torch counts it in milliseconds, in 32 bits

_servers: list[Any] = []  # a store serves only while it is referenced
_stores: list[Any] = []


@dataclass(frozen=True)
class Ranks:
    rank: int = 0
    world_size: int = 1
    local_rank: int = 0
    local_world_size: int = 1

    def export(self) -> None:
        """Puts the ranks into the environment, where DeepSpeed reads them."""
        os.environ.update({name.upper(): str(value) for name, value in vars(self).items()})


def serve(host: str) -> tuple[str, int]:
    import torch.distributed as dist

    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    listener = socket.create_server((host, 0), family=family)
    port = listener.getsockname()[1]
    _servers.append(
        dist.TCPStore(
            host, port, is_master=True, wait_for_workers=False, master_listen_fd=listener.detach()
        )
    )
    return host, port


def join(host: str, port: int, backend: str, ranks: Ranks) -> None:
    import torch.distributed as dist

    ranks.export()
    os.environ.update(MASTER_ADDR=host, MASTER_PORT=str(port))
    _stores[:] = [store := dist.TCPStore(host, port, timeout=COLLECTIVE_TIMEOUT)]
    dist.init_process_group(
        backend,
        store=store,
        rank=ranks.rank,
        world_size=ranks.world_size,
        timeout=COLLECTIVE_TIMEOUT,
    )


@contextmanager
def group_of_one() -> Iterator[None]:
    """Sets variables that the caller should restore."""
    import torch.distributed as dist

    Ranks().export()
    os.environ["GLOO_SOCKET_IFNAME"] = LOOPBACK_INTERFACE
    hook = sys.excepthook
    dist.init_process_group("gloo", store=dist.HashStore(), rank=0, world_size=1)
    sys.excepthook = hook  # torch's would put "[rank0]:" before every later traceback
    try:
        yield
    finally:
        dist.destroy_process_group()


def wait_for_all() -> None:
    """A barrier in the store, where a worker may wait for hours while another generates text.

    A collective would time out. A worker that dies is noticed by Ray Train, which ends the rest.
    """
    import torch.distributed as dist

    if (workers := dist.get_world_size()) == 1:
        return
    [store] = _stores
    meeting, position = divmod(store.add("tellwhy/arrivals", 1) - 1, workers)
    if position == workers - 1:
        store.set(f"tellwhy/all arrived {meeting}", "")
    store.wait([f"tellwhy/all arrived {meeting}"], _LONGEST_WAIT)
